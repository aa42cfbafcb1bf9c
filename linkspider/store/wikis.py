"""What is kept about each wiki: its stored settings, its off switch, and where its pass stands.

What a run did, or would do, to each article.
"""

from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import delete, select

from linkspider.store.database import Database
from linkspider.store.schema import edits, paywalls, wiki_links, wikis


class WikiCursor(NamedTuple):
    run_id: int
    kind: str  # a pass goes on only from one of its own kind: a dry run has made no edits
    namespace: int
    title: str  # the last that is done


class StoredWiki(NamedTuple):
    options: dict[str, Any]
    is_on: bool
    cursor: WikiCursor | None
    intent: dict[str, Any] | None  # the edit that was under way
    profile: dict[str, Any] | None = None
    citations: list[dict[str, Any]] | None = None


class WikiStore:
    def __init__(self, database: Database, site: str) -> None:
        self._database = database
        self._site = site

    def load(self) -> StoredWiki:
        with self._database.transaction() as connection:
            row = connection.execute(select(wikis).where(wikis.c.site == self._site)).first()
        if row is None:
            return StoredWiki({}, True, None, None)
        cursor = WikiCursor._make(row.cursor) if row.cursor else None
        return StoredWiki(row.options, row.is_on, cursor, row.intent, row.profile, row.citations)

    def update(self, **columns: object) -> None:
        """Only these columns: the bot moves its cursor while a person turns the switch."""
        row = {"site": self._site, "options": {}, "is_on": True} | columns
        new = self._database.backend.insert(wikis).values(row)
        with self._database.transaction() as connection:
            connection.execute(new.on_conflict_do_update(index_elements=[wikis.c.site], set_=columns))

    def paywalls(self) -> set[str]:
        with self._database.transaction() as connection:
            return set(connection.scalars(select(paywalls.c.host).where(paywalls.c.site == self._site)))

    def add_paywall(self, host: str) -> None:
        new = self._database.backend.insert(paywalls).values(site=self._site, host=host)
        with self._database.transaction() as connection:
            connection.execute(new.on_conflict_do_nothing())

    def remove_paywall(self, host: str) -> bool:
        this = delete(paywalls).where(paywalls.c.site == self._site, paywalls.c.host == host)
        with self._database.transaction() as connection:
            return connection.execute(this).rowcount > 0

    def load_link_times(self, title: str, url: str) -> dict[str, Any]:
        """When it `entered` the article, and when it was `posted` about."""
        key = {"site": self._site, "title": title, "url": url}
        with self._database.transaction() as connection:
            row = connection.execute(select(wiki_links).filter_by(**key)).mappings().first()
        return dict(row) if row else key | {"entered": None, "posted": None}

    def record_link_times(self, title: str, url: str, **times: float) -> None:
        row = self.load_link_times(title, url) | times
        with self._database.transaction() as connection:
            connection.execute(self._database.upsert(wiki_links), row)


def list_wikis(database: Database) -> list[str]:
    with database.transaction() as connection:
        return list(connection.scalars(select(wikis.c.site).order_by(wikis.c.site)))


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
