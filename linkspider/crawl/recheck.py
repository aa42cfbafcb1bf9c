"""Checks a list of links again, and follows none."""

from collections.abc import Callable, Iterable

from linkspider import urls
from linkspider.crawl.checking import BaseCrawl
from linkspider.extract.document import Document
from linkspider.judge.anchors import MAX_META_REFRESHES, AnchorChecker, PageAnchors
from linkspider.judge.check import check_link
from linkspider.judge.outcome import Outcome, Reason
from linkspider.judge.policy import CrawlPolicy
from linkspider.judge.steps import Steps
from linkspider.judge.traps import Referrer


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
