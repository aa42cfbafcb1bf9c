"""What the run has learnt about each server, and when it gives up on one."""

from dataclasses import dataclass, field

from linkspider.judge.outcome import CANNOT_CONNECT, Reason
from linkspider.judge.steps import Answer, Ask

_URLS_THAT_PROVE_A_SERVER_DOWN = 3
_REFUSALS_THAT_CLOSE_THE_SITE = 3


@dataclass(slots=True)
class Server:
    onsite: bool
    has_answered: bool = False
    waited: float = 0
    refusals: int = 0
    unreachable: set[str] = field(default_factory=set)
    given_up: Answer | None = None  # stands in for every further answer

    def observe(self, ask: Ask, answer: Answer) -> None:
        if answer.status is not None:
            self.has_answered = True
            # A large site may ask for many short pauses, and the run is there to check it.
            if self.onsite and answer.is_success:
                self.waited = self.refusals = 0
        elif answer.fault in CANNOT_CONNECT and ask.after and not (self.has_answered or self.onsite):
            self.unreachable.add(ask.url)
            if len(self.unreachable) >= _URLS_THAT_PROVE_A_SERVER_DOWN:
                self.given_up = Answer("", fault=answer.fault, detail=answer.detail, final=True)

    def refuse_to_wait(self) -> None:
        self.refusals += 1
        if not self.onsite or self.refusals >= _REFUSALS_THAT_CLOSE_THE_SITE:
            self.given_up = Answer("", fault=Reason.RATE_LIMITED, final=True)
