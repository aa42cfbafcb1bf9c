"""Checks a list of links again, and follows none.

Follows links that have moved once more, and reads where they lead.
"""

from collections.abc import Callable, Iterable

from linkspider.core import urls
from linkspider.core.checks.anchors import MAX_META_REFRESHES, AnchorChecker, PageAnchors
from linkspider.core.checks.link_check import check_link
from linkspider.core.checks.moves import confirm_move
from linkspider.core.checks.outcome import Outcome, Reason
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.steps import Steps
from linkspider.core.checks.traps import Referrer
from linkspider.core.crawl.base import BaseCrawl
from linkspider.core.extract.document import Document


class RecheckCrawl(BaseCrawl):
    def __init__(self, policy: CrawlPolicy, clock: Callable[[], float], links: Iterable[str]) -> None:
        super().__init__(policy, clock)
        self._anchors: dict[str, PageAnchors] = {}
        self._anchor_checker = AnchorChecker(self.runner.done, self._anchors.get)
        for link in links:
            self.add(_split_fragment(link)[0], Referrer(depth=0))

    def check(self, url: str, source: Referrer, hops: int) -> Steps[Outcome]:
        result = yield from check_link(url, self.policy, hops)
        if result.document and result.document.kind == "html":
            self._save_anchors(result.document_url, result.document, source.depth)
        self.record(url, result.outcome)
        return result.outcome

    def get_outcome(self, link: str) -> Outcome:
        url, fragment = _split_fragment(link)
        fault = self._anchor_checker.find_error(url, fragment)
        return fault[1] if fault else self.runner.done.get(url, Outcome(Reason.NOT_CHECKED))

    def _save_anchors(self, url: str, document: Document, refreshes: int) -> None:
        self._anchors[url] = PageAnchors(
            document.anchors, document.script_anchors, document.scripted, document.refresh
        )
        if document.refresh and refreshes < MAX_META_REFRESHES:
            self.add(document.refresh, Referrer(url, refreshes + 1))


def _split_fragment(link: str) -> tuple[str, str]:
    url, _, fragment = link.partition("#") if urls.is_valid(link) else (link, "", "")
    return url, fragment


class MoveCheckCrawl(BaseCrawl):
    def __init__(self, policy: CrawlPolicy, clock: Callable[[], float], links: Iterable[str]) -> None:
        super().__init__(policy, clock)
        for url in links:
            self.add(url, Referrer())

    def check(self, url: str, source: Referrer, hops: int) -> Steps[Outcome]:
        outcome = yield from confirm_move(url, self.policy)
        self.record(url, outcome)
        return outcome
