"""What the spiders hand to the item pipelines."""

from dataclasses import dataclass, field
from typing import NamedTuple

from linkspider.extract.document import Document
from linkspider.judge.freshness import Validators
from linkspider.judge.outcome import Outcome


@dataclass(frozen=True, slots=True)
class PageRead:
    url: str
    document: Document
    depth: int
    followed: bool  # if not, only its anchors matter
    validators: Validators | None = None


class RequestSent(NamedTuple):
    at: float
    method: str
    url: str
    outcome: str


@dataclass(slots=True)
class Findings:
    """What was settled since the last item. What came of one response is never split between two."""

    pages: list[PageRead] = field(default_factory=list)
    outcomes: list[tuple[str, Outcome]] = field(default_factory=list)
    requests: list[RequestSent] = field(default_factory=list)
