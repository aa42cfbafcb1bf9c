"""The language of a check: it yields steps, and is sent what came of each."""

from collections.abc import Awaitable, Callable, Generator, Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from linkspider.core.checks.conditional import CacheValidators
from linkspider.core.extract.document import Document, PageText


class ReadMode(Enum):
    """Which bodies are wanted. Any other is cut at the headers."""

    NOTHING = auto()
    PAGE = auto()  # HTML
    DOCUMENT = auto()  # HTML, CSS or a sitemap
    SITEMAP = auto()  # a sitemap, whatever type it is served as
    BYTES = auto()


@dataclass(frozen=True, slots=True)
class FetchResult:
    """A response, or the `fault` that came in its place."""

    url: str
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)  # names in lower case
    body: bytes = b""
    document: Document | None = None
    error: str | None = None
    detail: str = ""
    final: bool = False  # asking again is of no use
    unchanged_since: CacheValidators | None = None  # the server said 304, and `document` is an earlier run's

    @property
    def page(self) -> Document | None:
        """An unchanged one was above suspicion when it was read, and its words were not kept."""
        is_read = self.document and self.document.kind == "html" and not self.unchanged_since
        return self.document if is_read else None

    @property
    def page_text(self) -> PageText | None:
        return self.page.page_text if self.page else None

    @property
    def is_success(self) -> bool:
        return self.error is None and self.status is not None and 200 <= self.status < 300


@dataclass(frozen=True, slots=True)
class Fetch:
    """Make a request. Is sent the `FetchResult`."""

    url: str
    method: str = "GET"
    read: ReadMode = ReadMode.NOTHING
    delay: float = 0  # seconds to wait first
    response_to_render: FetchResult | None = None  # open this response in the browser instead


@dataclass(frozen=True, slots=True)
class PauseHost:
    """Hold back every request to the URL's host. Is sent False if that has gone on too long."""

    url: str
    seconds: float
    waited: float  # by this check so far


@dataclass(frozen=True, slots=True)
class AwaitCheck:
    """Is sent the `Outcome` of an onsite URL's own check, or None if that check waits for this one."""

    url: str
    hops: int


@dataclass(frozen=True, slots=True)
class RunOnce:
    """Is sent the result of `steps`, which run once for all checks that use the key."""

    key: Hashable
    steps: Callable[[], "Steps[Any]"]


class ApiRequest(NamedTuple):
    """A request that is part of no check, such as one to an archive or to a wiki's API."""

    url: str
    read: ReadMode = ReadMode.BYTES
    headers: Mapping[str, str] = {}
    form: Mapping[str, str] | None = None  # makes it a POST


ApiFetcher = Callable[[ApiRequest], Awaitable[FetchResult]]
T = TypeVar("T")
Steps = Generator[Fetch | PauseHost | AwaitCheck | RunOnce, Any, T]
