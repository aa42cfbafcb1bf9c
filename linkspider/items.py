"""What the spiders hand to the item pipelines."""

from dataclasses import dataclass, field
from typing import NamedTuple

from linkspider.extract.document import Document
from linkspider.judge.outcome import Outcome


@dataclass(frozen=True, slots=True)
class PageRead:
    url: str
    document: Document
    depth: int
    followed: bool  # if not, only its anchors matter


class RequestSent(NamedTuple):
    at: float
    method: str
    url: str
    outcome: str


@dataclass(slots=True)
class Findings:
    """All that one response settled. It is one item, so that it is stored whole or not at all."""

    pages: list[PageRead] = field(default_factory=list)
    outcomes: list[tuple[str, Outcome]] = field(default_factory=list)
    requests: list[RequestSent] = field(default_factory=list)
