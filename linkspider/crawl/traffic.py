"""Politeness: which lane a URL travels in, and what each answer does to that lane's pace."""

from typing import Generic, TypeVar

from linkspider import urls
from linkspider.crawl.frontier import HostQueue
from linkspider.crawl.servers import ServerState
from linkspider.crawl.throttle import AdaptiveThrottle
from linkspider.judge.policy import CrawlPolicy
from linkspider.judge.steps import Fetch, FetchResult, PauseHost

T = TypeVar("T")
_MAX_HOST_CONCURRENCY = 32  # with host_delay = 0


class RateLimiter(Generic[T]):
    def __init__(self, policy: CrawlPolicy) -> None:
        self._policy = policy
        self._throttle = AdaptiveThrottle(policy.config.site_concurrency)
        name = "the folder" if policy.scope.folder else urls.get_server(policy.config.start_url)
        site = HostQueue[T](name, self._throttle.limit, 0, has_priority=True)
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
            self.site_queue.limit, self.site_queue.delay = self._throttle.limit, self._throttle.delay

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
