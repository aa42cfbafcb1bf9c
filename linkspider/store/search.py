"""Finds links in the history. No search reads more than a stretch of it, however large it is."""

from typing import NamedTuple
from urllib.parse import quote

from sqlalchemy import ColumnElement, literal_column, or_, select

from linkspider.core.history.health import HealthState
from linkspider.store.database import Database
from linkspider.store.schema import history

_MAX_INDEX_ENTRIES_SCANNED = 150_000  # in the index alone
_MAX_ROWS_SCANNED = 30_000
_URL_SAFE_CHARS = "%/:?&=+,;@!$()*[]"
MAX_CHAR = "\U0010ffff"
_FOLDER_URL_PATTERN = "https://____________.folder.invalid/%"


class SearchQuery(NamedTuple):
    words: str = ""  # how the URL starts, or else any part of it
    host: str = ""
    state: HealthState | None = None

    @property
    def is_prefix(self) -> bool:
        return self.words.startswith(("http://", "https://"))

    @property
    def host_prefixes(self) -> list[str]:
        return [f"{scheme}://{self.host}{end}" for scheme in ("http", "https") for end in "/:"]


class SearchResults(NamedTuple):
    urls: list[str]
    next_cursor: str | None  # where to go on, unless that was all


def search_links(database: Database, wanted: SearchQuery, after: str, most: int) -> SearchResults:
    url, found = history.c.url, list[str]()
    indexed, scanned = _build_conditions(database, wanted)
    stretch = _MAX_ROWS_SCANNED if wanted.state is HealthState.ALIVE else _MAX_INDEX_ENTRIES_SCANNED
    with database.transaction() as connection:
        for start in (each for each in _url_prefixes(wanted) if each + MAX_CHAR > after):
            rest = select(url).where(url > after if after >= start else url >= start, *indexed).order_by(url)
            end = connection.scalar(rest.where(url < start + MAX_CHAR).offset(stretch).limit(1))
            within = rest.where(url <= end if end else url < start + MAX_CHAR, *scanned)
            found += connection.scalars(within.limit(most + 1 - len(found)))
            if len(found) > most:
                return SearchResults(found[:most], found[most - 1])
            if end:
                return SearchResults(found, end)
    return SearchResults(found, None)


def url_contains(database: Database, url: ColumnElement[str], words: str) -> ColumnElement[bool]:
    """As they were typed, or as a browser would send them in a path or a query."""
    spellings = {words, *(quote(words, safe) for safe in (_URL_SAFE_CHARS, _URL_SAFE_CHARS + "'"))}
    return or_(*(database.backend.contains(url, each) for each in spellings))


def _url_prefixes(wanted: SearchQuery) -> list[str]:
    start = wanted.words if wanted.is_prefix else ""
    shared = (
        max(each, start, key=len)
        for each in wanted.host_prefixes
        if each.startswith(start) or start.startswith(each)
    )
    return list(shared) if wanted.host else [start]


def _build_conditions(
    database: Database, wanted: SearchQuery
) -> tuple[list[ColumnElement[bool]], list[ColumnElement[bool]]]:
    """Those that an index answers, and those that take a look at each URL."""
    indexed, scanned = [], []
    if wanted.words and not wanted.is_prefix:
        scanned.append(url_contains(database, history.c.url, wanted.words))
    if wanted.state is HealthState.ALIVE:
        scanned.append(history.c.state == wanted.state)
    elif wanted.state:
        # The index leaves out the living, and is used only if the query says so in the same words.
        indexed += [history.c.state == wanted.state, history.c.state != literal_column("'alive'")]
    return indexed, [*scanned, history.c.url.not_like(_FOLDER_URL_PATTERN)]
