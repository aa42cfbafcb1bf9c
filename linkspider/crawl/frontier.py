"""The queue: one lane per offsite host and one for the site, each with its own pace."""

from collections import deque
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(eq=False, slots=True)
class Lane(Generic[T]):
    name: str
    limit: int  # requests in flight
    delay: float  # seconds from the end of one request to the start of the next
    urgent: bool = False
    # Checks under way go first, so that few are open at a time.
    follow_ups: deque[T] = field(default_factory=deque)
    fresh: deque[str] = field(default_factory=deque)
    scanned_before: list[tuple[float, str]] = field(default_factory=list)  # a heap: longest ago first
    held: bool = False
    active: int = 0
    free_at: float = 0
    listed: bool = False

    @property
    def can_send(self) -> bool:
        return self.active < self.limit and bool(self.follow_ups or (self.waiting and not self.held))

    @property
    def waiting(self) -> int:
        return len(self.fresh) + len(self.scanned_before)

    @property
    def is_busy(self) -> bool:
        return bool(self.active or self.follow_ups or self.waiting)

    def pop(self) -> T | str:
        if self.follow_ups:
            return self.follow_ups.popleft()
        return self.fresh.popleft() if self.fresh else heappop(self.scanned_before)[1]


class Frontier(Generic[T]):
    """Hands out only what may be sent now, so that a slow host holds up no other."""

    def __init__(self, concurrency: int) -> None:
        self._free_slots = concurrency
        self._ready: deque[Lane[T]] = deque()
        self._resting: list[tuple[float, int, Lane[T]]] = []
        self._delayed: list[tuple[float, int, Lane[T], T]] = []
        self._order = count()

    def add_url(self, lane: Lane[T], url: str, last_scan: float = 0) -> None:
        if last_scan:
            heappush(lane.scanned_before, (last_scan, url))
        else:
            lane.fresh.append(url)
        self._offer(lane)

    def let_go(self, lane: Lane[T]) -> None:
        lane.held = False
        self._offer(lane)

    def add_follow_up(self, lane: Lane[T], entry: T, not_before: float | None = None) -> None:
        if not_before is None:
            lane.follow_ups.append(entry)
            self._offer(lane)
        else:
            heappush(self._delayed, (not_before, next(self._order), lane, entry))

    def take(self, now: float) -> tuple[Lane[T], T | str] | None:
        """The entry holds a slot until `release`."""
        self._wake(now)
        while self._ready and self._free_slots:
            lane = self._ready.popleft()
            if lane.can_send and self._must_rest(lane, now):
                heappush(self._resting, (lane.free_at, next(self._order), lane))
                continue
            lane.listed = False
            if lane.can_send:
                entry = lane.pop()
                lane.active += 1
                self._free_slots -= 1
                self._offer(lane)
                return lane, entry
        return None

    def release(self, lane: Lane[T], answered_at: float | None) -> None:
        """`answered_at` is None if nothing was sent after all."""
        lane.active -= 1
        self._free_slots += 1
        if answered_at is not None:
            lane.free_at = max(lane.free_at, answered_at + lane.delay)
        self._offer(lane)

    def next_wake(self) -> float | None:
        return min((heap[0][0] for heap in (self._resting, self._delayed) if heap), default=None)

    def _must_rest(self, lane: Lane[T], now: float) -> bool:
        return lane.free_at > now

    def _wake(self, now: float) -> None:
        while self._delayed and self._delayed[0][0] <= now:
            _, _, lane, entry = heappop(self._delayed)
            self.add_follow_up(lane, entry)
        while self._resting and self._resting[0][0] <= now:
            lane = heappop(self._resting)[2]
            lane.listed = False
            self._offer(lane)

    def _offer(self, lane: Lane[T]) -> None:
        if not lane.listed and lane.can_send:
            lane.listed = True
            (self._ready.appendleft if lane.urgent else self._ready.append)(lane)
