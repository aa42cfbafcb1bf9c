"""The mails of a report as files, and the note of which ones a server has taken."""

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
    def __init__(self, report_folder: Path) -> None:
        self.folder = report_folder / MAIL_FOLDER
        self._sent_log = self.folder / "sent.txt"  # a line each: the Message-ID, and seconds since 1970

    def add(self, address: str, mail: EmailMessage) -> None:
        name = re.sub(r"[^\w@.+-]", "_", address)[:100]
        if name != address:
            name += f"-{sha256(address.encode()).hexdigest()[:8]}"
        self.folder.mkdir(exist_ok=True)
        (self.folder / f"{name}.eml").write_bytes(mail.as_bytes())

    def mails(self) -> list[Path]:
        """Only ours: someone else's file in the folder is neither sent nor deleted."""
        return [
            path for path in sorted(self.folder.glob("*.eml")) if _read_headers(path)["X-Mailer"] == MAILER
        ]

    def unsent(self) -> list[Path]:
        sent = self.sent_times()
        return [path for path in self.mails() if _read_headers(path)["Message-ID"].strip() not in sent]

    def sent_times(self) -> dict[str, float]:
        """When a server took each mail, by Message-ID."""
        notes = self._sent_log.read_text("utf-8") if self._sent_log.is_file() else ""
        return {message_id: float(at) for message_id, at in re.findall(r"(<\S+>) (\d+)\s", notes)}

    def mark_sent(self, mail: EmailMessage) -> None:
        with self._sent_log.open("a", encoding="utf-8") as file:
            print(mail["Message-ID"].strip(), int(time.time()), file=file, flush=True)
            os.fsync(file.fileno())

    def clear(self) -> None:
        for path in (*self.mails(), self._sent_log):
            path.unlink(missing_ok=True)


def read_mail(path: Path) -> EmailMessage:
    return BytesParser(policy=policy.default).parsebytes(path.read_bytes())


def _read_headers(path: Path) -> EmailMessage:
    return BytesParser(policy=policy.default).parsebytes(path.read_bytes(), headersonly=True)
