"""Follows links that have moved once more, and reads where they lead."""

from collections.abc import Callable, Iterable

from linkspider.crawl.checking import Checking
from linkspider.judge.moves import confirm_move
from linkspider.judge.outcome import Outcome
from linkspider.judge.policy import Policy
from linkspider.judge.steps import Steps
from linkspider.judge.traps import Source


class MoveCheck(Checking):
    def __init__(self, policy: Policy, clock: Callable[[], float], links: Iterable[str]) -> None:
        super().__init__(policy, clock)
        for url in links:
            self.add(url, Source())

    def check(self, url: str, source: Source, hops: int) -> Steps[Outcome]:
        outcome = yield from confirm_move(url, self.policy)
        self.record(url, outcome)
        return outcome
