"""A site's broken links over its runs, from which comes what is new and what was mended."""

from typing import NamedTuple


class BrokenLink(NamedTuple):
    """A broken link of one site, from the run that found it to the one that found it mended."""

    url: str
    reason: str
    pages: list[str]  # the first few that hold it
    first_seen: float
    first_run: int
    mended_run: int | None = None
    works: bool = False  # once mended: the link works again, as against being gone from the pages
