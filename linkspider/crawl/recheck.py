"""Checks a list of links again, and follows none."""

from collections.abc import Callable, Iterable

from linkspider import urls
from linkspider.crawl.checking import Checking
from linkspider.extract.document import Document
from linkspider.judge.anchors import REFRESHES_FOLLOWED, AnchorJudge, Anchors
from linkspider.judge.check import check
from linkspider.judge.outcome import Outcome, Reason
from linkspider.judge.policy import Policy
from linkspider.judge.steps import Steps
from linkspider.judge.traps import Source


class Recheck(Checking):
    def __init__(self, policy: Policy, clock: Callable[[], float], links: Iterable[str]) -> None:
        super().__init__(policy, clock)
        self._anchors: dict[str, Anchors] = {}
        self._judge = AnchorJudge(self.runner.done, self._anchors.get)
        for link in links:
            self.add(_split(link)[0], Source(depth=0))

    def check(self, url: str, source: Source, hops: int) -> Steps[Outcome]:
        result = yield from check(url, self.policy, hops)
        if result.document and result.document.kind == "html":
            self._keep_anchors(result.document_url, result.document, source.depth)
        self.record(url, result.outcome)
        return result.outcome

    def outcome_of(self, link: str) -> Outcome:
        url, fragment = _split(link)
        fault = self._judge.fault(url, fragment)
        return fault[1] if fault else self.runner.done.get(url, Outcome(Reason.NOT_CHECKED))

    def _keep_anchors(self, url: str, document: Document, refreshes: int) -> None:
        self._anchors[url] = Anchors(
            document.anchors, document.script_anchors, document.scripted, document.refresh
        )
        if document.refresh and refreshes < REFRESHES_FOLLOWED:
            self.add(document.refresh, Source(url, refreshes + 1))


def _split(link: str) -> tuple[str, str]:
    url, _, fragment = link.partition("#") if urls.is_valid(link) else (link, "", "")
    return url, fragment
