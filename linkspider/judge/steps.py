"""The language of a check: it yields steps, and is sent what came of each."""

from collections.abc import Awaitable, Callable, Generator, Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from linkspider.extract.document import Document, Gist
from linkspider.judge.freshness import Validators


class Read(Enum):
    """Which bodies are wanted. Any other is cut at the headers."""

    NOTHING = auto()
    PAGE = auto()  # HTML
    DOCUMENT = auto()  # HTML, CSS or a sitemap
    SITEMAP = auto()  # a sitemap, whatever type it is served as
    BYTES = auto()


@dataclass(frozen=True, slots=True)
class Answer:
    """A response, or the `fault` that came in its place."""

    url: str
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)  # names in lower case
    body: bytes = b""
    document: Document | None = None
    fault: str | None = None
    detail: str = ""
    final: bool = False  # asking again is of no use
    unchanged_since: Validators | None = None  # the server said 304, and `document` is an earlier run's

    @property
    def page(self) -> Document | None:
        """An unchanged one was above suspicion when it was read, and its words were not kept."""
        is_read = self.document and self.document.kind == "html" and not self.unchanged_since
        return self.document if is_read else None

    @property
    def gist(self) -> Gist | None:
        return self.page.gist if self.page else None

    @property
    def is_success(self) -> bool:
        return self.fault is None and self.status is not None and 200 <= self.status < 300


@dataclass(frozen=True, slots=True)
class Ask:
    """Make a request. Is sent the `Answer`."""

    url: str
    method: str = "GET"
    read: Read = Read.NOTHING
    after: float = 0  # seconds to wait first
    rendering: Answer | None = None  # open this response in the browser instead


@dataclass(frozen=True, slots=True)
class Pause:
    """Hold back every request to the URL's host. Is sent False if that has gone on too long."""

    url: str
    seconds: float
    waited: float  # by this check so far


@dataclass(frozen=True, slots=True)
class Join:
    """Is sent the `Outcome` of an onsite URL's own check, or None if that check waits for this one."""

    url: str
    hops: int


@dataclass(frozen=True, slots=True)
class Share:
    """Is sent the result of `steps`, which run once for all checks that use the key."""

    key: Hashable
    steps: Callable[[], "Steps[Any]"]


class Errand(NamedTuple):
    """A request that is part of no check, such as one to an archive or to a wiki's API."""

    url: str
    read: Read = Read.BYTES
    headers: Mapping[str, str] = {}
    form: Mapping[str, str] | None = None  # makes it a POST


Fetch = Callable[[Errand], Awaitable[Answer]]
T = TypeVar("T")
Steps = Generator[Ask | Pause | Join | Share, Any, T]
