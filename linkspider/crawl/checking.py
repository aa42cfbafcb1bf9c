"""What every run does: take URLs in, have them checked, and gather what was found."""

from collections import Counter
from collections.abc import Callable

from linkspider.crawl.runner import Runner, Ticket
from linkspider.items import Findings, RequestSent
from linkspider.judge.outcome import Outcome, Verdict
from linkspider.judge.policy import Policy
from linkspider.judge.steps import Answer, Steps
from linkspider.judge.traps import Source


class Checking:
    """A subclass says which URLs there are, and what to make of each result."""

    def __init__(self, policy: Policy, clock: Callable[[], float]) -> None:
        self.policy = policy
        self.runner = Runner(policy, self.check, clock)
        self.counts: Counter[Verdict] = Counter()
        self.halted = False
        self._findings = Findings()

    def check(self, url: str, source: Source, hops: int) -> Steps[Outcome]:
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

    def add(self, url: str, source: Source) -> None:
        if self.runner.knows(url):
            return
        if reason := self.policy.refusal(url):
            self.settle(url, Outcome(reason))
        else:
            self.runner.add(url, source)

    def take(self) -> Ticket | None:
        return None if self.halted else self.runner.take()

    def deliver(self, ticket: Ticket, answer: Answer, latency: float) -> None:
        # After a halt, requests are cut off, which says nothing about their links.
        if not self.halted:
            self.runner.deliver(ticket, answer, latency)

    def note_request(self, request: RequestSent) -> None:
        self._findings.requests.append(request)

    def record(self, url: str, outcome: Outcome) -> None:
        self.counts[outcome.verdict] += 1
        self._findings.outcomes.append((url, outcome))

    def settle(self, url: str, outcome: Outcome) -> None:
        """Gives a URL its outcome without a check of its own."""
        self.runner.queued.pop(url, None)
        self.runner.done[url] = outcome
        self.record(url, outcome)

    def take_findings(self) -> Findings:
        findings, self._findings = self._findings, Findings()
        return findings
