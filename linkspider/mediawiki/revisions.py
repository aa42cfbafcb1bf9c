"""A page's history."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from linkspider.mediawiki.api import Api, Json

_MOST_LISTED = 50_000
_BLANKED = 0.1  # of the size of the revision before
_TEXTS_KEPT = 32


class Revision(NamedTuple):
    id: int
    parent: int
    user: str
    time: float
    size: int
    comment: str
    is_readable: bool


class PageHistory:
    def __init__(self, api: Api, title: str) -> None:
        self._api = api
        self._wanted = {
            "titles": title,
            "prop": "revisions",
            "rvprop": "ids|user|timestamp|size|comment|sha1",
        }
        self._all: list[Revision] | None = None
        self._texts: dict[int, str | None] = {}

    async def by(self, user: str, most: int) -> list[Revision]:
        """Newest first."""
        return _revisions_in(await self._api.first(**self._wanted, rvuser=user, rvlimit=most))

    async def all(self) -> list[Revision]:
        """Oldest first."""
        if self._all is None:
            newest_first: list[Revision] = []
            async for part in self._api.query(**self._wanted, rvlimit="max"):
                newest_first += _revisions_in(part)
                if len(newest_first) >= _MOST_LISTED:
                    break
            self._all = newest_first[::-1]
        return self._all

    async def text_of(self, revision: int) -> str | None:
        """None if it is hidden or gone."""
        if revision not in self._texts:
            part = await self._api.first(revids=revision, prop="revisions", rvprop="content", rvslots="main")
            found = [each for page in part.get("pages", ()) for each in page.get("revisions", ())]
            if len(self._texts) >= _TEXTS_KEPT:
                del self._texts[next(iter(self._texts))]
            self._texts[revision] = (
                found[0].get("slots", {}).get("main", {}).get("content") if found else None
            )
        return self._texts[revision]

    async def first_where(self, holds: Callable[[str], bool], after: int = 0) -> Revision | None:
        """By bisection, for what holds of the newest revision."""
        listed = await self.all()
        start = next((n + 1 for n, each in enumerate(listed) if each.id == after), 0)
        revisions = _telling(listed[start:])
        low, high = 0, len(revisions) - 1
        while low < high:
            middle = (low + high) // 2
            if holds(await self.text_of(revisions[middle].id) or ""):
                high = middle
            else:
                low = middle + 1
        return revisions[low] if revisions else None


def _telling(revisions: Sequence[Revision]) -> list[Revision]:
    """Without those that are hidden, or that blanked the page until the next one restored it."""
    readable = [each for each in revisions if each.is_readable]
    return [
        each
        for n, each in enumerate(readable)
        if not (
            0 < n < len(readable) - 1
            and each.size < _BLANKED * min(readable[n - 1].size, readable[n + 1].size)
        )
    ]


def _revisions_in(part: Json) -> list[Revision]:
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
