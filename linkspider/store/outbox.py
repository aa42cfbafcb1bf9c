"""Keeps a report's mails as files, with a log of those that a mail server has accepted."""

import os
import re
import time
from email import policy
from email.message import EmailMessage
from email.parser import BytesParser
from hashlib import sha256
from pathlib import Path

MAIL_FOLDER = "mail"
MAILER = "linkspider"


class Outbox:
    """The mail folder of one report, with one .eml file for each recipient."""

    def __init__(self, report_folder: Path) -> None:
        self.folder = report_folder / MAIL_FOLDER
        # Each line has a Message-ID and the time of sending, in seconds since 1970.
        self._sent_log = self.folder / "sent.txt"

    def add(self, address: str, mail: EmailMessage) -> None:
        """Write a mail to a file that is named after its recipient."""
        name = re.sub(r"[^\w@.+-]", "_", address)[:100]
        if name != address:
            name += f"-{sha256(address.encode()).hexdigest()[:8]}"
        self.folder.mkdir(exist_ok=True)
        (self.folder / f"{name}.eml").write_bytes(mail.as_bytes())

    def mails(self) -> list[Path]:
        """Return the mail files that linkspider wrote. Any other file is neither sent nor deleted."""
        return [
            path for path in sorted(self.folder.glob("*.eml")) if _read_headers(path)["X-Mailer"] == MAILER
        ]

    def unsent(self) -> list[Path]:
        sent = self.sent_times()
        return [path for path in self.mails() if _read_headers(path)["Message-ID"].strip() not in sent]

    def sent_times(self) -> dict[str, float]:
        """Return the time when a mail server accepted each mail, by Message-ID."""
        log = self._sent_log.read_text("utf-8") if self._sent_log.is_file() else ""
        return {message_id: float(at) for message_id, at in re.findall(r"(<\S+>) (\d+)\s", log)}

    def mark_sent(self, mail: EmailMessage) -> None:
        """Log that a server accepted the mail, and sync the log so that a crash does not send it again."""
        with self._sent_log.open("a", encoding="utf-8") as file:
            print(mail["Message-ID"].strip(), int(time.time()), file=file, flush=True)
            os.fsync(file.fileno())

    def clear(self) -> None:
        """Delete linkspider's mails and the log of sent ones."""
        for path in (*self.mails(), self._sent_log):
            path.unlink(missing_ok=True)


def read_mail(path: Path) -> EmailMessage:
    return BytesParser(policy=policy.default).parsebytes(path.read_bytes())


def _read_headers(path: Path) -> EmailMessage:
    return BytesParser(policy=policy.default).parsebytes(path.read_bytes(), headersonly=True)
