"""What one worker learns about a server holds for all.

A host with a delay gets one request at a time, from whichever worker.
"""

from linkspider.config import Config
from linkspider.core import urls
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.steps import Fetch, FetchResult, PauseHost
from linkspider.core.crawl.queue import HostQueue, RequestQueue
from linkspider.core.crawl.rate_limits import RateLimiter
from linkspider.core.crawl.runner import QueuedRequest
from linkspider.net.distributed.redis_queue import RedisQueue, to_milliseconds
from linkspider.net.distributed.updates import Event, PendingUpdates


class DistributedRateLimiter(RateLimiter[QueuedRequest]):
    def __init__(self, policy: CrawlPolicy, board: RedisQueue, post: PendingUpdates) -> None:
        super().__init__(policy)
        self._redis, self._updates = board, post

    def observe(self, ask: Fetch, answer: FetchResult, latency: float, sent_at: float, now: float) -> None:
        server = self.get_server_state(ask.url)
        had_answered, had_given_up = server.has_responded, server.give_up_result
        super().observe(ask, answer, latency, sent_at, now)
        if server.has_responded and not had_answered:
            self._updates.add_event("answered", urls.get_origin(ask.url))
        if not had_given_up:
            self._broadcast_if_given_up(ask.url)

    def try_pause(self, pause: PauseHost, now: float) -> bool:
        had_given_up = self.get_server_state(pause.url).give_up_result
        if is_granted := super().try_pause(pause, now):
            self._updates.add_event("paused", urls.get_origin(pause.url), pause.seconds)
        elif not had_given_up:
            self._broadcast_if_given_up(pause.url)
        self._updates.flush()
        return is_granted

    def handle_event(self, news: Event, now: float) -> None:
        origin, *facts = news.args
        url = f"{origin}/"
        if news.kind == "answered":
            self.get_server_state(url).has_responded = True
        elif news.kind == "gave-up":
            self.get_server_state(url).give_up_result = FetchResult(
                "", error=facts[0], detail=facts[1], final=True
            )
        elif facts[0] > news.age:
            self.pause_host(url, facts[0] - news.age, now)

    def _broadcast_if_given_up(self, url: str) -> None:
        if stand_in := self.get_server_state(url).give_up_result:
            self._updates.add_event("gave-up", urls.get_origin(url), stand_in.error, stand_in.detail)
            if (lane := self.get_host_queue(url)) is not self.site_queue:
                self._updates.flush()
                self._redis.call("give_up", host=lane.name)


class HostLockingQueue(RequestQueue[QueuedRequest]):
    def __init__(self, config: Config, board: RedisQueue) -> None:
        super().__init__(config.concurrency)
        self._has_site_delay = bool(config.min_delay)
        self._redis = board

    def _must_wait(self, lane: HostQueue[QueuedRequest], now: float) -> bool:
        if self._needs_host_lock(lane) and lane.next_send_at <= now:
            wait = self._redis.call("enter_gate", host=lane.name, delay=to_milliseconds(lane.delay))
            lane.next_send_at = now + wait / 1000
        return super()._must_wait(lane, now)

    def release(self, lane: HostQueue[QueuedRequest], answered_at: float | None) -> None:
        if self._needs_host_lock(lane):
            delay = 0 if answered_at is None else to_milliseconds(lane.delay)
            self._redis.call("leave_gate", host=lane.name, delay=delay)
        super().release(lane, answered_at)

    def _needs_host_lock(self, queue: HostQueue[QueuedRequest]) -> bool:
        """Return True if all workers share the queue's delay. One worker's throttling is its own."""
        return self._has_site_delay if queue.has_priority else bool(queue.delay)
