"""Tracks who has been notified of which finding, so that nobody is mailed about it twice.

A mail's notifications count as sent only once a mail server has accepted it.
"""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import delete, select

from linkspider.store.database import Database
from linkspider.store.outbox import Outbox
from linkspider.store.schema import letters, told


class Notification(NamedTuple):
    """One finding, a link on a page, as reported to one mail address."""

    address: str
    url: str
    page: str  # empty for a link in a template, which is one finding however many pages show it


class PendingMail(NamedTuple):
    """A mail that was written to a report folder and not yet sent. `tellings` are its notifications."""

    message_id: str
    tellings: list[Notification]


def load_notified(database: Database, site: str) -> dict[Notification, float]:
    """Return the site's sent notifications, each with the time when it was sent."""
    query = select(told.c.address, told.c.url, told.c.page, told.c.at).where(told.c.site == site)
    with database.transaction() as connection:
        return {Notification._make(row[:3]): row.at for row in connection.execute(query)}


def load_pending_mail_ids(database: Database, site: str) -> list[str]:
    """Return the Message-IDs of the site's mails that were written and not yet sent."""
    with database.transaction() as connection:
        return list(connection.scalars(select(letters.c.message_id).where(letters.c.site == site)))


def replace_pending_mails(
    database: Database, site: str, folder: Path, mails: Collection[PendingMail], now: float
) -> None:
    """Replace the pending mails of a report folder with those of its new report."""
    shared = {"site": site, "folder": str(folder.resolve()), "written_at": now}
    with database.transaction() as connection:
        connection.execute(delete(letters).where(letters.c.folder == shared["folder"]))
        if mails:
            # A mail that keeps its Message-ID may be pending in another folder.
            connection.execute(database.upsert(letters), [shared | mail._asdict() for mail in mails])


def record_sent_mails(database: Database, folder: Path, site: str | None = None) -> None:
    """Mark as sent the pending mails that the outbox in `folder` lists as accepted.

    With `site`, also check its other folders that have pending mails, since `linkspider mail` may have sent
    them without access to the database.
    """
    with database.transaction() as connection:
        other_folders = connection.scalars(
            select(letters.c.folder).where(letters.c.site == site).distinct()
        ).all()
    for report_folder in {folder.resolve(), *map(Path, other_folders)}:
        for message_id, sent_at in Outbox(report_folder).sent_times().items():
            _mark_notified(database, message_id, sent_at)


def _mark_notified(database: Database, message_id: str, sent_at: float) -> None:
    """Move a pending mail's notifications to the table of sent ones."""
    is_this_mail = letters.c.message_id == message_id
    with database.exclusive_transaction() as connection:
        if mail := connection.execute(select(letters.c.site, letters.c.tellings).where(is_this_mail)).first():
            rows = [
                {"site": mail.site, "at": sent_at, **Notification._make(notification)._asdict()}
                for notification in mail.tellings
            ]
            connection.execute(database.upsert(told), rows)
            connection.execute(delete(letters).where(is_this_mail))
