"""Which findings each mail holds, and which of them a mail server has accepted."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from linkspider.store.database import Database
from linkspider.store.outbox import Outbox
from linkspider.store.schema import letters, told


class Notification(NamedTuple):
    address: str
    url: str
    page: str  # empty for a link in a template, which is one finding however many pages show it


class PendingMail(NamedTuple):
    message_id: str
    tellings: list[Notification]


def load_notified(database: Database, site: str) -> dict[Notification, float]:
    query = select(told.c.address, told.c.url, told.c.page, told.c.at).where(told.c.site == site)
    with database.transaction() as connection:
        return {Notification._make(row[:3]): row.at for row in connection.execute(query)}


def replace_pending_mails(
    database: Database, site: str, folder: Path, written: Collection[PendingMail], now: float
) -> None:
    place = {"site": site, "folder": str(folder.resolve()), "written_at": now}
    with database.transaction() as connection:
        connection.execute(delete(letters).where(letters.c.folder == place["folder"]))
        if written:
            connection.execute(insert(letters), [place | letter._asdict() for letter in written])


def record_sent_mails(database: Database, folder: Path, site: str | None = None) -> None:
    """Reads the notes of acceptance in `folder`, and in the site's other folders that have mails waiting.

    `linkspider mail` may have sent them with no database at hand.
    """
    with database.transaction() as connection:
        others = connection.scalars(select(letters.c.folder).where(letters.c.site == site).distinct()).all()
    for place in {folder.resolve(), *map(Path, others)}:
        for message_id, at in Outbox(place).sent_times().items():
            _mark_notified(database, message_id, at)


def _mark_notified(database: Database, message_id: str, at: float) -> None:
    this = letters.c.message_id == message_id
    with database.exclusive_transaction() as connection:
        if letter := connection.execute(select(letters.c.site, letters.c.tellings).where(this)).first():
            rows = [
                {"site": letter.site, "at": at, **Notification._make(each)._asdict()}
                for each in letter.tellings
            ]
            connection.execute(database.upsert(told), rows)
            connection.execute(delete(letters).where(this))
