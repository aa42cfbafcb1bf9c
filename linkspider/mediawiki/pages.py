"""Listing and reading pages."""

from collections.abc import AsyncIterator, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from linkspider.mediawiki.api import Api

_TITLES_PER_CALL = 50


class Page(NamedTuple):
    title: str
    namespace: int
    text: str
    revision: int
    read_at: str


def in_calls(titles: Iterable[str]) -> Iterator[str]:
    rest = iter(titles)
    while some := list(islice(rest, _TITLES_PER_CALL)):
        yield "|".join(some)


async def titles_after(api: Api, namespace: int, last: str, most: int) -> list[str]:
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


async def real_titles(api: Api, titles: Iterable[str]) -> tuple[list[str], list[str]]:
    """The pages that typed titles stand for, through redirects; and the titles with no page."""
    found, missing = set[str](), set[str]()
    for some in in_calls(titles):
        part = await api.first(titles=some, redirects=1)
        missing |= {entry["title"] for entry in part.get("interwiki", ())}
        for page in part.get("pages", ()):
            (found if "pageid" in page else missing).add(page["title"])
    return sorted(found), sorted(missing)


async def read_pages(api: Api, titles: Iterable[str]) -> AsyncIterator[Page]:
    """Those that exist and are wikitext, in any order."""
    wanted = {"prop": "revisions", "rvprop": "ids|content", "rvslots": "main"}
    for some in in_calls(titles):
        async for part in api.query(titles=some, **wanted):
            for page in part.get("pages", ()):
                for revision in page.get("revisions", ()):
                    slot = revision["slots"]["main"]
                    if slot.get("contentmodel") == "wikitext" and "content" in slot:
                        yield Page(
                            page["title"],
                            page["ns"],
                            slot["content"],
                            revision["revid"],
                            part["curtimestamp"],
                        )


async def read_page(api: Api, title: str) -> Page | None:
    return next(iter([page async for page in read_pages(api, [title])]), None)
