"""Finds links in the history. No search reads more than a stretch of it, however large it is."""

from typing import NamedTuple
from urllib.parse import quote

from sqlalchemy import ColumnElement, literal_column, or_, select

from linkspider.history.health import State
from linkspider.store.database import Database
from linkspider.store.schema import history

_URLS_SEARCHED = 150_000  # in the index alone
_ROWS_SEARCHED = 30_000
_KEPT_IN_URLS = "%/:?&=+,;@!$()*[]"
LAST = "\U0010ffff"
_FILES_OF_FOLDERS = "https://____________.folder.invalid/%"


class Wanted(NamedTuple):
    words: str = ""  # how the URL starts, or else any part of it
    host: str = ""
    state: State | None = None

    @property
    def is_start(self) -> bool:
        return self.words.startswith(("http://", "https://"))

    @property
    def starts_of_host(self) -> list[str]:
        return [f"{scheme}://{self.host}{end}" for scheme in ("http", "https") for end in "/:"]


class Found(NamedTuple):
    urls: list[str]
    rest_after: str | None  # where to go on, unless that was all


def search_links(database: Database, wanted: Wanted, after: str, most: int) -> Found:
    url, found = history.c.url, list[str]()
    indexed, scanned = _conditions(database, wanted)
    stretch = _ROWS_SEARCHED if wanted.state is State.ALIVE else _URLS_SEARCHED
    with database.transaction() as connection:
        for start in (each for each in _starts(wanted) if each + LAST > after):
            rest = select(url).where(url > after if after >= start else url >= start, *indexed).order_by(url)
            end = connection.scalar(rest.where(url < start + LAST).offset(stretch).limit(1))
            within = rest.where(url <= end if end else url < start + LAST, *scanned)
            found += connection.scalars(within.limit(most + 1 - len(found)))
            if len(found) > most:
                return Found(found[:most], found[most - 1])
            if end:
                return Found(found, end)
    return Found(found, None)


def has_words(database: Database, url: ColumnElement[str], words: str) -> ColumnElement[bool]:
    """As they were typed, or as a browser would send them in a path or a query."""
    spellings = {words, *(quote(words, safe) for safe in (_KEPT_IN_URLS, _KEPT_IN_URLS + "'"))}
    return or_(*(database.backend.contains(url, each) for each in spellings))


def _starts(wanted: Wanted) -> list[str]:
    start = wanted.words if wanted.is_start else ""
    shared = (
        max(each, start, key=len)
        for each in wanted.starts_of_host
        if each.startswith(start) or start.startswith(each)
    )
    return list(shared) if wanted.host else [start]


def _conditions(
    database: Database, wanted: Wanted
) -> tuple[list[ColumnElement[bool]], list[ColumnElement[bool]]]:
    """Those that an index answers, and those that take a look at each URL."""
    indexed, scanned = [], []
    if wanted.words and not wanted.is_start:
        scanned.append(has_words(database, history.c.url, wanted.words))
    if wanted.state is State.ALIVE:
        scanned.append(history.c.state == wanted.state)
    elif wanted.state:
        # The index leaves out the living, and is used only if the query says so in the same words.
        indexed += [history.c.state == wanted.state, history.c.state != literal_column("'alive'")]
    return indexed, [*scanned, history.c.url.not_like(_FILES_OF_FOLDERS)]
