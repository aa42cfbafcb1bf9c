"""Per-host rate limits: how fast each host is requested, and when the crawl gives up on a server."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from linkspider.core import urls
from linkspider.core.checks.outcome import CONNECT_ERRORS, Reason
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.steps import Fetch, FetchResult, PauseHost
from linkspider.core.crawl.queue import HostQueue

T = TypeVar("T")

_MAX_HOST_CONCURRENCY = 32  # for an offsite host with host_delay = 0
_MAX_UNREACHABLE_URLS = 3
_MAX_DENIED_PAUSES = 3

_SMOOTHING = 0.2  # the weight of the latest response in the average latency
_SLOW_FACTOR = 3
_SLOW_MARGIN = 0.2  # seconds; a smaller rise in latency is noise
_BASELINE_DRIFT = 1.005  # per response, so that a slower section of the site becomes the new baseline
_MAX_THROTTLE_DELAY = 0.25
_OVERLOAD_ERRORS = (
    Reason.TIMEOUT,
    Reason.CONNECT_TIMEOUT,
    Reason.CONNECTION_RESET,
    Reason.CONNECTION_REFUSED,
)


@dataclass(slots=True)
class ServerState:
    """What this run has learned about one server (one origin)."""

    onsite: bool
    has_responded: bool = False
    waited: float = 0  # seconds spent in pauses that the server asked for
    denied_pauses: int = 0
    unreachable: set[str] = field(default_factory=set)
    # Set when the crawl gives up on the server. Every further request gets this result without being sent.
    give_up_result: FetchResult | None = None

    def observe(self, fetch: Fetch, result: FetchResult) -> None:
        """Update the state with the result of a request.

        Give up on an offsite server that has never responded once retries of several URLs fail to connect.
        """
        if result.status is not None:
            self.has_responded = True
            # A large site may ask for many short pauses. Checking it is the purpose of the run, so each
            # success resets its totals.
            if self.onsite and result.is_success:
                self.waited = self.denied_pauses = 0
        elif result.error in CONNECT_ERRORS and fetch.delay and not (self.has_responded or self.onsite):
            self.unreachable.add(fetch.url)
            if len(self.unreachable) >= _MAX_UNREACHABLE_URLS:
                self.give_up_result = FetchResult("", error=result.error, detail=result.detail, no_retry=True)

    def record_denied_pause(self) -> None:
        """Count a pause that would have exceeded `max_wait`.

        Give up on an offsite server at the first such pause, and on one of the site's own after several.
        """
        self.denied_pauses += 1
        if not self.onsite or self.denied_pauses >= _MAX_DENIED_PAUSES:
            self.give_up_result = FetchResult("", error=Reason.RATE_LIMITED, no_retry=True)


class AdaptiveThrottle:
    """Adapts the site's concurrency to its load, as TCP's congestion control does.

    It halves the concurrency when responses fail or slow down, and adds one for each round of good responses.
    If requests fail even one at a time, it also sets a delay.
    """

    def __init__(self, max_concurrency: int) -> None:
        self._max_concurrency = max_concurrency
        self._window = float(max_concurrency)
        self._latency: float | None = None
        self._baseline = float("inf")
        self._last_backoff_at = float("-inf")
        self.delay = 0.0

    @property
    def limit(self) -> int:
        return int(self._window)

    def observe(self, result: FetchResult, latency: float, sent_at: float, now: float) -> None:
        failing = (
            result.error in _OVERLOAD_ERRORS or result.status == 429 or 500 <= (result.status or 0) < 600
        )
        if not (failing or self._is_slow(latency)):
            self._window = min(self._max_concurrency, self._window + 1 / self.limit)
            self.delay = 0
        elif sent_at >= self._last_backoff_at:
            # Only a request that was sent after the last backoff shows whether that backoff was enough.
            self.delay = _MAX_THROTTLE_DELAY if failing and self.limit == 1 else 0
            self._window = max(1, self._window / 2)
            self._last_backoff_at = now

    def _is_slow(self, latency: float) -> bool:
        """Add a latency to the moving average, and return True if both are well above the baseline."""
        previous = latency if self._latency is None else self._latency
        average = previous + _SMOOTHING * (latency - previous)
        self._latency = average
        self._baseline = min(self._baseline * _BASELINE_DRIFT + 0.001, average)
        return min(latency, average) > max(_SLOW_FACTOR * self._baseline, self._baseline + _SLOW_MARGIN)


class RateLimiter(Generic[T]):
    """Assigns each URL to a host queue, and adjusts the queues' limits and delays to the responses."""

    def __init__(self, policy: CrawlPolicy) -> None:
        self._policy = policy
        self._min_site_delay = 0 if policy.scope.folder else policy.config.min_delay
        # A delay between requests means one request at a time.
        self._throttle = AdaptiveThrottle(1 if self._min_site_delay else policy.config.site_concurrency)
        name = "the folder" if policy.scope.folder else urls.get_server(policy.config.start_url)
        site_queue = HostQueue[T](name, self._throttle.limit, self._min_site_delay, has_priority=True)
        self.site_queue = site_queue
        self.host_queues = {"": site_queue}
        self._servers: dict[str, ServerState] = {}

    def get_host_queue(self, url: str) -> HostQueue[T]:
        """Return the queue for a URL, creating it if needed. All onsite URLs share `site_queue`."""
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

    def observe(self, fetch: Fetch, result: FetchResult, latency: float, sent_at: float, now: float) -> None:
        """Update the server's state, and the site's throttle, with the result of a request."""
        server = self.get_server_state(fetch.url)
        server.observe(fetch, result)
        # A retry fails because its page is broken, not because the site is under strain.
        if server.onsite and not (fetch.delay or self._policy.scope.folder):
            self._throttle.observe(result, latency, sent_at, now)
            self.site_queue.limit = self._throttle.limit
            self.site_queue.delay = max(self._throttle.delay, self._min_site_delay)

    def try_pause(self, pause: PauseHost, now: float) -> bool:
        """Pause a host as a check asks. Return False if the server's or check's waits exceed `max_wait`."""
        host_queue, server = self.get_host_queue(pause.url), self.get_server_state(pause.url)
        added = _added_wait(host_queue, pause.seconds, now)
        if max(server.waited + added, pause.waited + pause.seconds) > self._policy.config.max_wait:
            server.record_denied_pause()
            return False
        self.pause_host(pause.url, pause.seconds, now)
        return True

    def pause_host(self, url: str, seconds: float, now: float) -> None:
        """Hold back all requests to the URL's host for `seconds`."""
        host_queue = self.get_host_queue(url)
        self.get_server_state(url).waited += _added_wait(host_queue, seconds, now)
        host_queue.next_send_at = max(host_queue.next_send_at, now + seconds)

    def slowest_queue(self) -> HostQueue[T] | None:
        """Return the busy host queue that will probably finish last, or None if all are idle."""
        busy = (host_queue for host_queue in self.host_queues.values() if host_queue.is_busy)
        return max(
            busy,
            key=lambda host_queue: host_queue.next_send_at + host_queue.delay * host_queue.waiting,
            default=None,
        )


def _added_wait(host_queue: HostQueue[T], seconds: float, now: float) -> float:
    """Return by how many seconds a pause extends the host's current wait."""
    return max(0, now + seconds - max(host_queue.next_send_at, now))
