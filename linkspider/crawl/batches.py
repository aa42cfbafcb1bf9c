"""Checks links one batch after another, and follows none. Nothing of a batch is kept past the next."""

from collections.abc import Callable, Iterable

from linkspider.crawl.memory import Memory
from linkspider.crawl.remembering import Remembering
from linkspider.crawl.runner import Runner
from linkspider.judge.check import check
from linkspider.judge.outcome import Outcome, Reason
from linkspider.judge.policy import Policy
from linkspider.judge.steps import Steps
from linkspider.judge.traps import Source


class BatchScan(Remembering):
    def __init__(self, policy: Policy, clock: Callable[[], float], memory: Memory) -> None:
        super().__init__(policy, clock, memory)
        self._clock = clock

    def check(self, url: str, source: Source, hops: int) -> Steps[Outcome]:
        outcome = (yield from check(url, self.policy, hops)).outcome
        self.record(url, outcome)
        return outcome

    def begin(self, links: Iterable[str], scan: bool) -> None:
        """A server that was given up in one batch gets another chance in the next."""
        budget, self.runner = self.runner.budget, Runner(self.policy, self.check, self._clock)
        self.runner.budget = budget
        self.policy.suspects.clear()
        for url in links:
            if reason := self.policy.refusal(url):
                self.settle(url, Outcome(reason))
            elif scan:
                self._queue(url, Source())
            else:
                known = self._memory.recall(url)
                self.settle(
                    url, known.outcome._replace(recalled=True) if known else Outcome(Reason.NOT_SCANNED)
                )

    def check_again(self, url: str) -> None:
        if self.policy.refusal(url) is None:
            self.runner.done.pop(url, None)
            self._queue(url, Source(), even_if_not_due=True)

    def finish(self) -> None:
        if not self.failure:
            self._fail_if_network_is_down(dict(self.runner.done))
