"""Holds the fragments of links against the anchors of the pages that were read."""

from collections.abc import Callable, Mapping
from functools import lru_cache

from linkspider.judge.anchors import Anchors, anchor_fault, anchor_named
from linkspider.judge.outcome import Outcome, Reason, Verdict
from linkspider.store.findings import StoredPage

_PAGES_CACHED = 4096
_REFRESHES_FOLLOWED = 5


class AnchorJudge:
    def __init__(
        self,
        outcomes: Mapping[str, Outcome],
        pages: Mapping[str, StoredPage],
        anchors_of: Callable[[StoredPage], Anchors],
    ) -> None:
        self._outcomes = outcomes
        self._pages = pages
        self._anchors_at = lru_cache(_PAGES_CACHED)(lambda url: anchors_of(pages[url]))

    def fault(self, url: str, fragment: str) -> tuple[str, Outcome] | None:
        """The URL and the outcome of the anchor's own record, if it needs one."""
        name = anchor_named(fragment)
        outcome = self._outcomes.get(url)
        page = self._page_behind(url)
        if name is None or outcome is None or page is None:
            return None
        reason = self._fault_on(page, name)
        return (f"{url}#{name}", Outcome(reason, outcome.status, outcome.method, outcome.final_url)) if reason else None

    def _fault_on(self, page: StoredPage, name: str) -> Reason | None:
        """A page that refreshes to another is a redirect on a host that has none."""
        for _ in range(_REFRESHES_FOLLOWED):
            reason = anchor_fault(name, page.url, self._anchors_at(page.url))
            if reason is None or page.refresh in (None, page.url):
                break
            following = self._page_behind(page.refresh or "")
            if following is None:
                return None
            page = following
        return reason

    def _page_behind(self, url: str) -> StoredPage | None:
        outcome = self._outcomes.get(url)
        if outcome is None or outcome.verdict is not Verdict.OK or not outcome.keeps_fragment:
            return None
        page = self._pages.get(outcome.final_url or url)
        return page if page and page.kind == "html" else None
