"""Listing and reading pages.

A page's history.
"""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from linkspider.wiki.api.client import Json, WikiApiClient

_MAX_TITLES_PER_REQUEST = 50


class WikiPage(NamedTuple):
    title: str
    namespace: int
    text: str
    revision_id: int
    start_timestamp: str


def batch_titles(titles: Iterable[str]) -> Iterator[str]:
    rest = iter(titles)
    while some := list(islice(rest, _MAX_TITLES_PER_REQUEST)):
        yield "|".join(some)


async def list_titles(api: WikiApiClient, namespace: int, last: str, most: int) -> list[str]:
    """In the wiki's alphabetical order, without redirects. `last` is a full title, or empty."""
    start = {"apfrom": last.partition(":")[2] if namespace else last} if last else {}
    limit = most + 1 if most < 500 else "max"
    titles: list[str] = []
    async for part in api.query(
        list="allpages", apnamespace=namespace, apfilterredir="nonredirects", aplimit=limit, **start
    ):
        titles += [page["title"] for page in part["allpages"] if page["title"] != last]
        if len(titles) >= most:
            break
    return titles[:most]


async def resolve_titles(api: WikiApiClient, titles: Iterable[str]) -> tuple[list[str], list[str]]:
    """The pages that typed titles stand for, through redirects; and the titles with no page."""
    found, missing = set[str](), set[str]()
    for some in batch_titles(titles):
        part = await api.query_once(titles=some, redirects=1)
        missing |= {entry["title"] for entry in part.get("interwiki", ())}
        for page in part.get("pages", ()):
            (found if "pageid" in page else missing).add(page["title"])
    return sorted(found), sorted(missing)


async def fetch_pages(api: WikiApiClient, titles: Iterable[str]) -> AsyncIterator[WikiPage]:
    """Those that exist and are wikitext, in any order."""
    wanted = {"prop": "revisions", "rvprop": "ids|content", "rvslots": "main"}
    for some in batch_titles(titles):
        async for part in api.query(titles=some, **wanted):
            for page in part.get("pages", ()):
                for revision in page.get("revisions", ()):
                    slot = revision["slots"]["main"]
                    if slot.get("contentmodel") == "wikitext" and "content" in slot:
                        yield WikiPage(
                            page["title"],
                            page["ns"],
                            slot["content"],
                            revision["revid"],
                            part["curtimestamp"],
                        )


async def fetch_page(api: WikiApiClient, title: str) -> WikiPage | None:
    return next(iter([page async for page in fetch_pages(api, [title])]), None)


_MAX_REVISIONS = 50_000
_BLANKING_RATIO = 0.1  # of the size of the revision before
_MAX_CACHED_TEXTS = 32


class Revision(NamedTuple):
    id: int
    parent_id: int
    user: str
    time: float
    size: int
    comment: str
    is_readable: bool


class PageHistory:
    def __init__(self, api: WikiApiClient, title: str) -> None:
        self._api = api
        self._params = {
            "titles": title,
            "prop": "revisions",
            "rvprop": "ids|user|timestamp|size|comment|sha1",
        }
        self._revisions: list[Revision] | None = None
        self._text_cache: dict[int, str | None] = {}

    async def revisions_by_user(self, user: str, most: int) -> list[Revision]:
        """Newest first."""
        return _parse_revisions(await self._api.query_once(**self._params, rvuser=user, rvlimit=most))

    async def all_revisions(self) -> list[Revision]:
        """Oldest first."""
        if self._revisions is None:
            newest_first: list[Revision] = []
            async for part in self._api.query(**self._params, rvlimit="max"):
                newest_first += _parse_revisions(part)
                if len(newest_first) >= _MAX_REVISIONS:
                    break
            self._revisions = newest_first[::-1]
        return self._revisions

    async def fetch_text(self, revision: int) -> str | None:
        """None if it is hidden or gone."""
        if revision not in self._text_cache:
            part = await self._api.query_once(
                revids=revision, prop="revisions", rvprop="content", rvslots="main"
            )
            found = [each for page in part.get("pages", ()) for each in page.get("revisions", ())]
            if len(self._text_cache) >= _MAX_CACHED_TEXTS:
                del self._text_cache[next(iter(self._text_cache))]
            self._text_cache[revision] = (
                found[0].get("slots", {}).get("main", {}).get("content") if found else None
            )
        return self._text_cache[revision]

    async def find_first_revision(self, holds: Callable[[str], bool], after: int = 0) -> Revision | None:
        """By bisection, for what holds of the newest revision."""
        listed = await self.all_revisions()
        start = next((n + 1 for n, each in enumerate(listed) if each.id == after), 0)
        revisions = _drop_hidden_and_blanked(listed[start:])
        low, high = 0, len(revisions) - 1
        while low < high:
            middle = (low + high) // 2
            if holds(await self.fetch_text(revisions[middle].id) or ""):
                high = middle
            else:
                low = middle + 1
        return revisions[low] if revisions else None


def _drop_hidden_and_blanked(revisions: Sequence[Revision]) -> list[Revision]:
    """Without those that are hidden, or that blanked the page until the next one restored it."""
    readable = [each for each in revisions if each.is_readable]
    return [
        each
        for n, each in enumerate(readable)
        if not (
            0 < n < len(readable) - 1
            and each.size < _BLANKING_RATIO * min(readable[n - 1].size, readable[n + 1].size)
        )
    ]


def _parse_revisions(part: Json) -> list[Revision]:
    return [
        Revision(
            each["revid"],
            each.get("parentid", 0),
            each.get("user", "a hidden user"),
            datetime.fromisoformat(each["timestamp"]).timestamp(),
            each.get("size", 0),
            each.get("comment", ""),
            is_readable="sha1hidden" not in each,
        )
        for page in part.get("pages", ())
        for each in page.get("revisions", ())
    ]
