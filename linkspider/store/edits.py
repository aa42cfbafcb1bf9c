"""What a run did, or would do, to each article."""

from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import select

from linkspider.store.database import Database
from linkspider.store.schema import edits


class EditStatus(StrEnum):
    PROPOSED = "proposed"  # in a dry run
    EDITED = "edited"
    POSTED = "posted"  # only on the talk page
    SKIPPED = "skipped"


class Edit(NamedTuple):
    title: str
    url: str
    fate: EditStatus
    summary: str
    notes: list[str]  # what was left alone, and why
    pieces: list[tuple[str, str, str]]  # each with the text before it, the old text and the new
    diff: str = ""
    revision: int | None = None


def save_edit(database: Database, run_id: int, edit: Edit) -> None:
    """In a pass that goes on, a page may come up again. That it was written to must not be forgotten."""
    this = select(edits.c.fate).filter_by(run_id=run_id, title=edit.title)
    with database.transaction() as connection:
        if edit.diff or connection.scalar(this) not in (EditStatus.EDITED, EditStatus.POSTED):
            connection.execute(database.upsert(edits), {"run_id": run_id, **edit._asdict()})


def load_edits(database: Database, run_id: int) -> list[Edit]:
    query = select(*(edits.c[name] for name in Edit._fields)).where(edits.c.run_id == run_id)
    with database.transaction() as connection:
        rows = connection.execute(query.order_by(edits.c.title))
        return [Edit._make(row)._replace(fate=EditStatus(row.fate)) for row in rows]
