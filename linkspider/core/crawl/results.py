"""What the spiders hand to the item pipelines."""

from dataclasses import dataclass, field
from typing import NamedTuple

from linkspider.core.checks.conditional import CacheValidators
from linkspider.core.checks.outcome import Outcome
from linkspider.core.extract.document import Document


@dataclass(frozen=True, slots=True)
class CrawledPage:
    url: str
    document: Document
    depth: int
    followed: bool  # if not, only its anchors matter
    validators: CacheValidators | None = None


class RequestLogEntry(NamedTuple):
    at: float
    method: str
    url: str
    outcome: str


@dataclass(slots=True)
class ResultBatch:
    """What was settled since the last item. What came of one response is never split between two."""

    pages: list[CrawledPage] = field(default_factory=list)
    outcomes: list[tuple[str, Outcome]] = field(default_factory=list)
    requests: list[RequestLogEntry] = field(default_factory=list)
