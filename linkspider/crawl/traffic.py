"""Politeness: which lane a URL travels in, and what each answer does to that lane's pace."""

from typing import Generic, TypeVar

from linkspider import urls
from linkspider.crawl.frontier import Lane
from linkspider.crawl.servers import Server
from linkspider.crawl.throttle import Throttle
from linkspider.judge.policy import Policy
from linkspider.judge.steps import Answer, Ask, Pause

T = TypeVar("T")
_MOST_TO_ONE_HOST = 32  # with host_delay = 0


class Traffic(Generic[T]):
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._throttle = Throttle(policy.config.site_concurrency)
        name = "the folder" if policy.scope.folder else urls.server_of(policy.config.start_url)
        site = Lane[T](name, self._throttle.limit, 0, urgent=True)
        self.site_lane = site
        self.lanes = {"": site}
        self._servers: dict[str, Server] = {}

    def lane_of(self, url: str) -> Lane[T]:
        if self._policy.scope.is_onsite(url):
            return self.site_lane
        host = urls.host_of(url)
        if host not in self.lanes:
            delay = self._policy.config.delay_for(host)
            self.lanes[host] = Lane(host, 1 if delay else _MOST_TO_ONE_HOST, delay)
        return self.lanes[host]

    def server_of(self, url: str) -> Server:
        origin = urls.origin_of(url)
        if origin not in self._servers:
            self._servers[origin] = Server(self._policy.scope.is_onsite(url))
        return self._servers[origin]

    def observe(self, ask: Ask, answer: Answer, latency: float, sent_at: float, now: float) -> None:
        server = self.server_of(ask.url)
        server.observe(ask, answer)
        # A retry fails because its page is broken, not because the site is under strain.
        if server.onsite and not (ask.after or self._policy.scope.folder):
            self._throttle.observe(answer, latency, sent_at, now)
            self.site_lane.limit, self.site_lane.delay = self._throttle.limit, self._throttle.delay

    def grant(self, pause: Pause, now: float) -> bool:
        lane, server = self.lane_of(pause.url), self.server_of(pause.url)
        added = _added_wait(lane, pause.seconds, now)
        if max(server.waited + added, pause.waited + pause.seconds) > self._policy.config.max_wait:
            server.refuse_to_wait()
            return False
        self.hold(pause.url, pause.seconds, now)
        return True

    def hold(self, url: str, seconds: float, now: float) -> None:
        lane = self.lane_of(url)
        self.server_of(url).waited += _added_wait(lane, seconds, now)
        lane.free_at = max(lane.free_at, now + seconds)

    def longest_wait(self) -> Lane[T] | None:
        """The lane that the end of the run is most likely to wait for."""
        busy = (lane for lane in self.lanes.values() if lane.is_busy)
        return max(busy, key=lambda lane: lane.free_at + lane.delay * lane.waiting, default=None)


def _added_wait(lane: Lane[T], seconds: float, now: float) -> float:
    return max(0, now + seconds - max(lane.free_at, now))
