"""A real mail server on loopback."""

import socket
from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult


class Inbox:
    def __init__(self):
        self.received = []
        self.refuses = set()
        self.hangs_up_after = set()  # recipients whose mail is taken, but not confirmed
        self.mails_per_connection = None
        self.on_mail = lambda: None  # called before a mail is confirmed
        self.quits = 0
        self.port = None

    async def handle_MAIL(self, server, session, envelope, address, options):
        if getattr(session, "mail_count", 0) == self.mails_per_connection:
            server.transport.abort()
        session.mail_count = getattr(session, "mail_count", 0) + 1
        envelope.mail_from = address
        return "250 OK"

    async def handle_QUIT(self, server, session, envelope):
        self.quits += 1
        return "221 Bye"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refuses:
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.received.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        self.on_mail()
        if self.hangs_up_after.intersection(envelope.rcpt_tos):
            server.transport.abort()
        return "250 OK"

    @property
    def recipients(self):
        return sorted(address for addresses, _ in self.received for address in addresses)


def accepting(user, password):
    def authenticate(server, session, envelope, mechanism, login):
        return AuthResult(
            success=(login.login, login.password) == (user.encode(), password.encode()), handled=False
        )

    return authenticate


@contextmanager
def mail_server(**options):
    inbox = Inbox()
    with socket.create_server(("127.0.0.1", 0)) as trial:
        inbox.port = trial.getsockname()[1]
    controller = Controller(inbox, "127.0.0.1", inbox.port, **options)
    controller.start()
    try:
        yield inbox
    finally:
        controller.stop()
