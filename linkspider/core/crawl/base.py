"""What every run does: take URLs in, have them checked, and gather what was found."""

from collections import Counter
from collections.abc import Callable

from linkspider.core.checks.outcome import Outcome, Verdict
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.steps import FetchResult, Steps
from linkspider.core.checks.traps import Referrer
from linkspider.core.crawl.results import RequestLogEntry, ResultBatch
from linkspider.core.crawl.runner import CheckRunner, InFlightRequest


class BaseCrawl:
    """A subclass says which URLs there are, and what to make of each result."""

    def __init__(self, policy: CrawlPolicy, clock: Callable[[], float]) -> None:
        self.policy = policy
        self.runner = CheckRunner(policy, self.check, clock)
        self.counts: Counter[Verdict] = Counter()
        self.halted = False
        self._results = ResultBatch()

    def check(self, url: str, source: Referrer, hops: int) -> Steps[Outcome]:
        raise NotImplementedError

    @property
    def has_work(self) -> bool:
        return not self.halted and self.runner.has_work

    @property
    def pending(self) -> int:
        return len(self.runner.queued) + len(self.runner.running)

    @property
    def totals(self) -> Counter[Verdict]:
        """Of the whole run, which others may share."""
        return self.counts

    def next_wake(self) -> float | None:
        return self.runner.next_wake()

    def add(self, url: str, source: Referrer) -> None:
        if self.runner.has_seen(url):
            return
        if reason := self.policy.skip_reason(url):
            self.set_outcome(url, Outcome(reason))
        else:
            self.runner.add(url, source)

    def next_request(self) -> InFlightRequest | None:
        return None if self.halted else self.runner.next_request()

    def handle_response(self, ticket: InFlightRequest, answer: FetchResult, latency: float) -> None:
        # After a halt, requests are cut off, which says nothing about their links.
        if not self.halted:
            self.runner.handle_response(ticket, answer, latency)

    def record_request(self, request: RequestLogEntry) -> None:
        self._results.requests.append(request)

    def record(self, url: str, outcome: Outcome) -> None:
        self.counts[outcome.verdict] += 1
        self._results.outcomes.append((url, outcome))

    def set_outcome(self, url: str, outcome: Outcome) -> None:
        """Gives a URL its outcome without a check of its own."""
        self.runner.queued.pop(url, None)
        self.runner.done[url] = outcome
        self.record(url, outcome)

    def take_results(self) -> ResultBatch:
        findings, self._results = self._results, ResultBatch()
        return findings
