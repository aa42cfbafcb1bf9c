"""The record of a site's broken links across runs, which shows what is new and what was fixed."""

from typing import NamedTuple

MAX_STORED_PAGES = 20
UNKNOWN_RUN = 0  # the `first_run` of a link that may have been broken before any run got to see it


class BrokenLink(NamedTuple):
    """A broken link of one site, from the run that found it to the run that found it fixed."""

    url: str
    reason: str
    pages: list[str]  # the first few pages that contain it
    first_seen: float
    first_run: int
    mended_run: int | None = None  # the run that found it fixed
    works: bool = False  # once fixed: True if the URL works again, False if it was removed
