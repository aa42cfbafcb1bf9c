"""What is kept about each wiki: its stored settings, its off switch, and where its pass stands."""

from typing import Any, NamedTuple

from sqlalchemy import delete, select

from linkspider.store.database import Database
from linkspider.store.schema import paywalls, wiki_links, wikis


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
