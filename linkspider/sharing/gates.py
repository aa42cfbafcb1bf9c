"""A host with a delay gets one request at a time, from whichever worker."""

from linkspider.crawl.frontier import HostQueue, RequestQueue
from linkspider.crawl.runner import QueuedRequest
from linkspider.sharing.board import RedisQueue, to_milliseconds


class HostLockingQueue(RequestQueue[QueuedRequest]):
    def __init__(self, concurrency: int, board: RedisQueue) -> None:
        super().__init__(concurrency)
        self._redis = board

    def _must_wait(self, lane: HostQueue[QueuedRequest], now: float) -> bool:
        if _needs_host_lock(lane) and lane.next_send_at <= now:
            wait = self._redis.call("enter_gate", host=lane.name, delay=to_milliseconds(lane.delay))
            lane.next_send_at = now + wait / 1000
        return super()._must_wait(lane, now)

    def release(self, lane: HostQueue[QueuedRequest], answered_at: float | None) -> None:
        if _needs_host_lock(lane):
            delay = 0 if answered_at is None else to_milliseconds(lane.delay)
            self._redis.call("leave_gate", host=lane.name, delay=delay)
        super().release(lane, answered_at)


def _needs_host_lock(lane: HostQueue[QueuedRequest]) -> bool:
    """The site's lane has a delay only while one worker's throttle says so."""
    return bool(lane.delay) and not lane.has_priority
