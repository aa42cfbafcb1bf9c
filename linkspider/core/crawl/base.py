"""The base class of all crawls, and the interface through which a spider drives them."""

from collections import Counter
from collections.abc import Callable

from linkspider.core.checks.outcome import Outcome, Verdict
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.steps import FetchResult, Steps
from linkspider.core.checks.traps import Referrer
from linkspider.core.crawl.results import RequestLogEntry, ResultBatch
from linkspider.core.crawl.runner import CheckRunner, InFlightRequest


class BaseCrawl:
    """Accepts URLs, runs a check for each, and collects the results.

    The spider calls `next_request` and `handle_response` while `has_work` is true, and passes `take_results`
    to the pipelines. A subclass adds the URLs and implements `check`.
    """

    def __init__(self, policy: CrawlPolicy, clock: Callable[[], float]) -> None:
        self.policy = policy
        self.runner = CheckRunner(policy, self.check, clock)
        self.counts: Counter[Verdict] = Counter()
        self.halted = False
        self._results = ResultBatch()

    def check(self, url: str, source: Referrer, hops: int) -> Steps[Outcome]:
        """Check one URL, record its outcome and return it.

        `source` is the page that links to the URL, and `hops` the number of redirects that led to it.
        """
        raise NotImplementedError

    @property
    def has_work(self) -> bool:
        return not self.halted and self.runner.has_work

    @property
    def pending(self) -> int:
        """The number of URLs that are queued or being checked."""
        return len(self.runner.queued) + len(self.runner.running)

    @property
    def totals(self) -> Counter[Verdict]:
        """The verdict counts of the whole run. Unlike `counts`, they include other workers' URLs."""
        return self.counts

    def next_wake(self) -> float | None:
        """Return the clock time at which the next delayed request is due, or None if there is none."""
        return self.runner.next_wake()

    def add(self, url: str, source: Referrer) -> None:
        """Queue a URL that has not been seen yet, or record why it is skipped."""
        if self.runner.has_seen(url):
            return
        if reason := self.policy.skip_reason(url):
            self.set_outcome(url, Outcome(reason))
        else:
            self.runner.add(url, source)

    def next_request(self) -> InFlightRequest | None:
        """Return a request that may be sent now, or None."""
        return None if self.halted else self.runner.next_request()

    def handle_response(self, in_flight: InFlightRequest, result: FetchResult, latency: float) -> None:
        """Pass the result of a request to the check that is waiting for it."""
        # A halt aborts the requests in flight, and those errors say nothing about their links.
        if not self.halted:
            self.runner.handle_response(in_flight, result, latency)

    def record_request(self, request: RequestLogEntry) -> None:
        self._results.requests.append(request)

    def record(self, url: str, outcome: Outcome) -> None:
        """Count an outcome and add it to the next result batch, without marking the URL as done."""
        self.counts[outcome.verdict] += 1
        self._results.outcomes.append((url, outcome))

    def set_outcome(self, url: str, outcome: Outcome) -> None:
        """Record an outcome and mark the URL as done, without running a check for it."""
        self.runner.queued.pop(url, None)
        self.runner.done[url] = outcome
        self.record(url, outcome)

    def take_results(self) -> ResultBatch:
        """Return the results collected since the last call, and start a new batch."""
        results, self._results = self._results, ResultBatch()
        return results
