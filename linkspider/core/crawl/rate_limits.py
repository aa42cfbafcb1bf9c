"""What the run has learnt about each server, and when it gives up on one.

Slows the crawl down when the site shows strain, and speeds it up again when that has passed.

Politeness: which lane a URL travels in, and what each answer does to that lane's pace.
"""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from linkspider.core import urls
from linkspider.core.checks.outcome import CONNECT_ERRORS, Reason
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.steps import Fetch, FetchResult, PauseHost
from linkspider.core.crawl.queue import HostQueue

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


_SMOOTHING = 0.2
_SLOW_FACTOR = 3
_SLOW_MARGIN = 0.2  # seconds; below that, a change is noise
_BASELINE_DRIFT = 1.005  # per answer, so that a slower section of the site becomes the new normal
_MAX_THROTTLE_DELAY = 0.25
_OVERLOAD_ERRORS = (
    Reason.TIMEOUT,
    Reason.CONNECT_TIMEOUT,
    Reason.CONNECTION_RESET,
    Reason.CONNECTION_REFUSED,
)


class AdaptiveThrottle:
    """Halves the requests in flight on strain and adds one per round without, as TCP does."""

    def __init__(self, most: int) -> None:
        self._max_concurrency = most
        self._window = float(most)
        self._latency: float | None = None
        self._baseline = float("inf")
        self._last_backoff_at = float("-inf")
        self.delay = 0.0

    @property
    def limit(self) -> int:
        return int(self._window)

    def observe(self, answer: FetchResult, latency: float, sent_at: float, now: float) -> None:
        failing = (
            answer.error in _OVERLOAD_ERRORS or answer.status == 429 or 500 <= (answer.status or 0) < 600
        )
        if not (failing or self._is_slow(latency)):
            self._window = min(self._max_concurrency, self._window + 1 / self.limit)
            self.delay = 0
        elif sent_at >= self._last_backoff_at:  # what was already in flight says nothing about the cut
            self.delay = _MAX_THROTTLE_DELAY if failing and self.limit == 1 else 0
            self._window = max(1, self._window / 2)
            self._last_backoff_at = now

    def _is_slow(self, latency: float) -> bool:
        average = latency if self._latency is None else self._latency + _SMOOTHING * (latency - self._latency)
        self._latency = average
        self._baseline = min(self._baseline * _BASELINE_DRIFT + 0.001, average)
        return min(latency, average) > max(_SLOW_FACTOR * self._baseline, self._baseline + _SLOW_MARGIN)


T = TypeVar("T")
_MAX_HOST_CONCURRENCY = 32  # with host_delay = 0


class RateLimiter(Generic[T]):
    def __init__(self, policy: CrawlPolicy) -> None:
        self._policy = policy
        self._min_site_delay = 0 if policy.scope.folder else policy.config.min_delay
        # A delay between requests means one request at a time.
        self._throttle = AdaptiveThrottle(1 if self._min_site_delay else policy.config.site_concurrency)
        name = "the folder" if policy.scope.folder else urls.get_server(policy.config.start_url)
        site = HostQueue[T](name, self._throttle.limit, self._min_site_delay, has_priority=True)
        self.site_queue = site
        self.host_queues = {"": site}
        self._servers: dict[str, ServerState] = {}

    def get_host_queue(self, url: str) -> HostQueue[T]:
        if self._policy.scope.is_onsite(url):
            return self.site_queue
        host = urls.get_host(url)
        if host not in self.host_queues:
            delay = self._policy.config.get_host_delay(host)
            self.host_queues[host] = HostQueue(host, 1 if delay else _MAX_HOST_CONCURRENCY, delay)
        return self.host_queues[host]

    def get_server_state(self, url: str) -> ServerState:
        origin = urls.get_origin(url)
        if origin not in self._servers:
            self._servers[origin] = ServerState(self._policy.scope.is_onsite(url))
        return self._servers[origin]

    def observe(self, ask: Fetch, answer: FetchResult, latency: float, sent_at: float, now: float) -> None:
        server = self.get_server_state(ask.url)
        server.observe(ask, answer)
        # A retry fails because its page is broken, not because the site is under strain.
        if server.onsite and not (ask.delay or self._policy.scope.folder):
            self._throttle.observe(answer, latency, sent_at, now)
            self.site_queue.limit = self._throttle.limit
            self.site_queue.delay = max(self._throttle.delay, self._min_site_delay)

    def try_pause(self, pause: PauseHost, now: float) -> bool:
        lane, server = self.get_host_queue(pause.url), self.get_server_state(pause.url)
        added = _added_wait(lane, pause.seconds, now)
        if max(server.waited + added, pause.waited + pause.seconds) > self._policy.config.max_wait:
            server.record_denied_pause()
            return False
        self.pause_host(pause.url, pause.seconds, now)
        return True

    def pause_host(self, url: str, seconds: float, now: float) -> None:
        lane = self.get_host_queue(url)
        self.get_server_state(url).waited += _added_wait(lane, seconds, now)
        lane.next_send_at = max(lane.next_send_at, now + seconds)

    def slowest_queue(self) -> HostQueue[T] | None:
        """The lane that the end of the run is most likely to wait for."""
        busy = (lane for lane in self.host_queues.values() if lane.is_busy)
        return max(busy, key=lambda lane: lane.next_send_at + lane.delay * lane.waiting, default=None)


def _added_wait(lane: HostQueue[T], seconds: float, now: float) -> float:
    return max(0, now + seconds - max(lane.next_send_at, now))
