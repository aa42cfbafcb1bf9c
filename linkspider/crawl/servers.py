"""What the run has learnt about each server, and when it gives up on one."""

from dataclasses import dataclass, field

from linkspider.judge.outcome import CONNECT_ERRORS, Reason
from linkspider.judge.steps import Fetch, FetchResult

_MAX_UNREACHABLE_URLS = 3
_MAX_DENIED_PAUSES = 3


@dataclass(slots=True)
class ServerState:
    onsite: bool
    has_responded: bool = False
    waited: float = 0
    denied_pauses: int = 0
    unreachable: set[str] = field(default_factory=set)
    give_up_result: FetchResult | None = None  # stands in for every further answer

    def observe(self, ask: Fetch, answer: FetchResult) -> None:
        if answer.status is not None:
            self.has_responded = True
            # A large site may ask for many short pauses, and the run is there to check it.
            if self.onsite and answer.is_success:
                self.waited = self.denied_pauses = 0
        elif answer.error in CONNECT_ERRORS and ask.delay and not (self.has_responded or self.onsite):
            self.unreachable.add(ask.url)
            if len(self.unreachable) >= _MAX_UNREACHABLE_URLS:
                self.give_up_result = FetchResult("", error=answer.error, detail=answer.detail, final=True)

    def record_denied_pause(self) -> None:
        self.denied_pauses += 1
        if not self.onsite or self.denied_pauses >= _MAX_DENIED_PAUSES:
            self.give_up_result = FetchResult("", error=Reason.RATE_LIMITED, final=True)
