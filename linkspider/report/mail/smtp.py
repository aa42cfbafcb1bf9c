"""Sends a report's mails over SMTP. A mail that is rejected does not stop the others."""

import smtplib
import socket
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import EmailMessage
from pathlib import Path
from urllib.parse import unquote, urlsplit

from linkspider.config import Config
from linkspider.config.values import SMTP_PORTS
from linkspider.core.text import collapse_whitespace, truncate
from linkspider.errors import LinkspiderError
from linkspider.net.tls import tls_context
from linkspider.store.outbox import Outbox, read_mail

_MIN_SMTP_TIMEOUT = 10
_MAX_ATTEMPTS_PER_MAIL = 2  # servers close the connection after a number of mails or rejections


@dataclass
class DeliveryResult:
    """How many of a report's mails exist, are still unsent and were just sent, and any errors."""

    written: int
    unsent: int
    sent_now: int = 0
    errors: list[str] = field(default_factory=list)


def send_mails(report_folder: Path, config: Config, send: bool = True) -> DeliveryResult:
    """Send the report's unsent mails. If `send` is false or `smtp` is not set, only count them."""
    outbox = Outbox(report_folder)
    try:
        unsent = outbox.unsent()
        delivery = DeliveryResult(len(outbox.mails()), len(unsent))
        if send and config.smtp and unsent:
            _send_all(unsent, outbox, _SmtpClient(config.smtp.get_secret_value(), config), delivery)
    except OSError as error:
        raise LinkspiderError(f"cannot use the mails in {outbox.folder}: {error.strerror}") from None
    return delivery


class _ServerUnusableError(Exception):
    """Connecting or logging in to the mail server failed, so no further mail can be sent."""


class _SmtpClient:
    """An SMTP connection that opens on first use, and reopens if the server has closed it."""

    def __init__(self, url: str, config: Config) -> None:
        self._url = urlsplit(url)
        self._config = config
        self._host, self._port = self._url.hostname or "", self._url.port or SMTP_PORTS[self._url.scheme]
        self._session: smtplib.SMTP | None = None

    def send(self, mail: EmailMessage) -> str | None:
        """Send a mail. Return None on success, or a message that says why the server did not accept it."""
        if self._config.mail_from:
            mail.replace_header("From", self._config.mail_from)
        for _ in range(_MAX_ATTEMPTS_PER_MAIL):
            reused = self._session is not None
            self._session = self._session or self._connect()
            try:
                self._session.send_message(mail)
            except OSError as error:
                cause = _describe_error(error)
                if self._session.sock is None:
                    self._session = None
                # Retry only if the server closed a reused connection. After a timeout the mail may have
                # arrived, and it must not arrive twice.
                if self._session or not reused or isinstance(error.__context__, TimeoutError):
                    break
            else:
                return None
        return f"{mail['To']}: {cause}"

    def close(self) -> None:
        if self._session:
            with suppress(OSError):
                self._session.quit()

    def _connect(self) -> smtplib.SMTP:
        timeout = max(self._config.timeout, _MIN_SMTP_TIMEOUT)
        try:
            if self._url.scheme == "smtps":
                context = tls_context(self._config.ca_file)
                session: smtplib.SMTP = smtplib.SMTP_SSL(
                    self._host, self._port, timeout=timeout, context=context
                )
            else:
                session = smtplib.SMTP(self._host, self._port, timeout=timeout)
            if self._url.scheme == "smtp+starttls":
                session.starttls(context=tls_context(self._config.ca_file))
            if self._url.username:
                session.login(unquote(self._url.username), unquote(self._url.password or ""))
        except (OSError, UnicodeError) as error:
            raise _ServerUnusableError(
                f"mail server {self._host}:{self._port}: {_describe_error(error)}"
            ) from None
        return session


def _send_all(unsent: list[Path], outbox: Outbox, client: _SmtpClient, delivery: DeliveryResult) -> None:
    try:
        for mail in map(read_mail, unsent):
            if error_message := client.send(mail):
                delivery.errors.append(error_message)
            else:
                outbox.mark_sent(mail)
                delivery.sent_now += 1
                delivery.unsent -= 1
    except _ServerUnusableError as error:
        delivery.errors.append(str(error))
    finally:
        client.close()


def _describe_error(error: Exception) -> str:
    match error:
        case smtplib.SMTPAuthenticationError():
            return f"the login was refused ({error.smtp_code})"
        case smtplib.SMTPRecipientsRefused():
            return f"the recipient was refused ({_format_reply(*next(iter(error.recipients.values())))})"
        case smtplib.SMTPSenderRefused():
            return (
                f"the sender {error.sender} was refused ({_format_reply(error.smtp_code, error.smtp_error)})"
            )
        case smtplib.SMTPResponseException():
            return f"the server answered {_format_reply(error.smtp_code, error.smtp_error)}"
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message}); see the setting ca_file"
        case socket.gaierror():
            return "its name could not be found"
        case UnicodeError():  # The exception's own message could quote the password.
            return "the host and the login must be in ASCII"
    return getattr(error, "strerror", None) or str(error)


def _format_reply(code: int, text: bytes | str) -> str:
    if isinstance(text, bytes):
        text = text.decode(errors="replace")
    return truncate(collapse_whitespace(f"{code} {text}"), 200)
