"""Listing and reading pages."""

from collections.abc import AsyncIterator, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from linkspider.mediawiki.api import WikiApiClient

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
