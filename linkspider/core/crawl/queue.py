"""The queue: one lane per offsite host and one for the site, each with its own pace."""

from collections import deque
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(eq=False, slots=True)
class HostQueue(Generic[T]):
    name: str
    limit: int  # requests in flight
    delay: float  # seconds from the end of one request to the start of the next
    has_priority: bool = False
    # Checks under way go first, so that few are open at a time.
    follow_ups: deque[T] = field(default_factory=deque)
    new_urls: deque[str] = field(default_factory=deque)
    rescan_urls: list[tuple[float, str]] = field(default_factory=list)  # a heap: longest ago first
    deferred: bool = False
    active: int = 0
    next_send_at: float = 0
    scheduled: bool = False

    @property
    def can_send(self) -> bool:
        return self.active < self.limit and bool(self.follow_ups or (self.waiting and not self.deferred))

    @property
    def waiting(self) -> int:
        return len(self.new_urls) + len(self.rescan_urls)

    @property
    def is_busy(self) -> bool:
        return bool(self.active or self.follow_ups or self.waiting)

    def pop(self) -> T | str:
        if self.follow_ups:
            return self.follow_ups.popleft()
        return self.new_urls.popleft() if self.new_urls else heappop(self.rescan_urls)[1]


class RequestQueue(Generic[T]):
    """Hands out only what may be sent now, so that a slow host holds up no other."""

    def __init__(self, concurrency: int) -> None:
        self._free_slots = concurrency
        self._ready: deque[HostQueue[T]] = deque()
        self._throttled: list[tuple[float, int, HostQueue[T]]] = []
        self._delayed: list[tuple[float, int, HostQueue[T], T]] = []
        self._order = count()

    def add_url(self, lane: HostQueue[T], url: str, last_scan: float = 0) -> None:
        if last_scan:
            heappush(lane.rescan_urls, (last_scan, url))
        else:
            lane.new_urls.append(url)
        self._schedule(lane)

    def undefer(self, lane: HostQueue[T]) -> None:
        lane.deferred = False
        self._schedule(lane)

    def add_follow_up(self, lane: HostQueue[T], entry: T, not_before: float | None = None) -> None:
        if not_before is None:
            lane.follow_ups.append(entry)
            self._schedule(lane)
        else:
            heappush(self._delayed, (not_before, next(self._order), lane, entry))

    def take(self, now: float) -> tuple[HostQueue[T], T | str] | None:
        """The entry holds a slot until `release`."""
        self._promote_due(now)
        while self._ready and self._free_slots:
            lane = self._ready.popleft()
            if lane.can_send and self._must_wait(lane, now):
                heappush(self._throttled, (lane.next_send_at, next(self._order), lane))
                continue
            lane.scheduled = False
            if lane.can_send:
                entry = lane.pop()
                lane.active += 1
                self._free_slots -= 1
                self._schedule(lane)
                return lane, entry
        return None

    def release(self, lane: HostQueue[T], answered_at: float | None) -> None:
        """`answered_at` is None if nothing was sent after all."""
        lane.active -= 1
        self._free_slots += 1
        if answered_at is not None:
            lane.next_send_at = max(lane.next_send_at, answered_at + lane.delay)
        self._schedule(lane)

    def next_wake(self) -> float | None:
        return min((heap[0][0] for heap in (self._throttled, self._delayed) if heap), default=None)

    def _must_wait(self, lane: HostQueue[T], now: float) -> bool:
        return lane.next_send_at > now

    def _promote_due(self, now: float) -> None:
        while self._delayed and self._delayed[0][0] <= now:
            _, _, lane, entry = heappop(self._delayed)
            self.add_follow_up(lane, entry)
        while self._throttled and self._throttled[0][0] <= now:
            lane = heappop(self._throttled)[2]
            lane.scheduled = False
            self._schedule(lane)

    def _schedule(self, lane: HostQueue[T]) -> None:
        if not lane.scheduled and lane.can_send:
            lane.scheduled = True
            (self._ready.appendleft if lane.has_priority else self._ready.append)(lane)
