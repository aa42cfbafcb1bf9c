"""The request queue: one host queue for the site and one per offsite host, each with its own rate limit."""

from collections import deque
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(eq=False, slots=True)
class HostQueue(Generic[T]):
    """The pending work and the rate limit of one offsite host, or of the whole site.

    A URL whose check has not started is kept as a plain string. `T` is the type of the further requests
    (follow-ups) that a started check makes, such as redirects and retries.
    """

    name: str
    limit: int  # the maximum number of requests in flight
    delay: float  # seconds from the end of one request to the start of the next
    has_priority: bool = False  # true for the site's own queue
    # Further requests of checks that have started. They go first, so that few checks are open at a time.
    follow_ups: deque[T] = field(default_factory=deque)
    new_urls: deque[str] = field(default_factory=deque)
    # A heap of URLs that earlier runs checked, by the time of that check, oldest first.
    rescan_urls: list[tuple[float, str]] = field(default_factory=list)
    deferred: bool = False  # while true, no new checks are started
    active: int = 0  # requests in flight
    next_send_at: float = 0
    scheduled: bool = False  # it is among the `RequestQueue`'s ready or throttled queues

    @property
    def can_send(self) -> bool:
        """True if there is something to send and `limit` allows it. The delay is not considered."""
        return self.active < self.limit and bool(self.follow_ups or (self.waiting and not self.deferred))

    @property
    def waiting(self) -> int:
        """The number of URLs whose checks have not started."""
        return len(self.new_urls) + len(self.rescan_urls)

    @property
    def is_busy(self) -> bool:
        return bool(self.active or self.follow_ups or self.waiting)

    def pop(self) -> T | str:
        """Remove and return the next entry: follow-ups first, then new URLs, then URLs to rescan."""
        if self.follow_ups:
            return self.follow_ups.popleft()
        return self.new_urls.popleft() if self.new_urls else heappop(self.rescan_urls)[1]


class RequestQueue(Generic[T]):
    """Serves the host queues in turn, within the global concurrency limit.

    It returns only entries that may be sent now, so that a slow host does not block the others.
    """

    def __init__(self, concurrency: int) -> None:
        self._free_slots = concurrency
        self._ready: deque[HostQueue[T]] = deque()
        # Two heaps by due time: host queues that wait out their delay, and single delayed requests.
        self._throttled: list[tuple[float, int, HostQueue[T]]] = []
        self._delayed: list[tuple[float, int, HostQueue[T], T]] = []
        self._order = count()  # breaks ties in the heaps

    def add_url(self, host_queue: HostQueue[T], url: str, last_scan: float = 0) -> None:
        """Queue a URL. `last_scan` is the time at which an earlier run checked it, or 0 if it is new."""
        if last_scan:
            heappush(host_queue.rescan_urls, (last_scan, url))
        else:
            host_queue.new_urls.append(url)
        self._schedule(host_queue)

    def undefer(self, host_queue: HostQueue[T]) -> None:
        host_queue.deferred = False
        self._schedule(host_queue)

    def add_follow_up(self, host_queue: HostQueue[T], entry: T, not_before: float | None = None) -> None:
        """Queue a further request of a started check, optionally delayed until the time `not_before`."""
        if not_before is None:
            host_queue.follow_ups.append(entry)
            self._schedule(host_queue)
        else:
            heappush(self._delayed, (not_before, next(self._order), host_queue, entry))

    def take(self, now: float) -> tuple[HostQueue[T], T | str] | None:
        """Return an entry that may be sent now, with its host queue, or None.

        The entry occupies a concurrency slot until `release` is called.
        """
        self._promote_due(now)
        while self._ready and self._free_slots:
            host_queue = self._ready.popleft()
            if host_queue.can_send and self._must_wait(host_queue, now):
                heappush(self._throttled, (host_queue.next_send_at, next(self._order), host_queue))
                continue
            host_queue.scheduled = False
            if host_queue.can_send:
                entry = host_queue.pop()
                host_queue.active += 1
                self._free_slots -= 1
                self._schedule(host_queue)
                return host_queue, entry
        return None

    def release(self, host_queue: HostQueue[T], responded_at: float | None) -> None:
        """Free an entry's slot and start the host's delay. Pass None as the time if nothing was sent."""
        host_queue.active -= 1
        self._free_slots += 1
        if responded_at is not None:
            host_queue.next_send_at = max(host_queue.next_send_at, responded_at + host_queue.delay)
        self._schedule(host_queue)

    def next_wake(self) -> float | None:
        """Return the earliest time at which a delay ends, or None if nothing is delayed."""
        return min((heap[0][0] for heap in (self._throttled, self._delayed) if heap), default=None)

    def _must_wait(self, host_queue: HostQueue[T], now: float) -> bool:
        return host_queue.next_send_at > now

    def _promote_due(self, now: float) -> None:
        """Make the delayed requests and throttled host queues whose time has come ready again."""
        while self._delayed and self._delayed[0][0] <= now:
            _, _, host_queue, entry = heappop(self._delayed)
            self.add_follow_up(host_queue, entry)
        while self._throttled and self._throttled[0][0] <= now:
            host_queue = heappop(self._throttled)[2]
            host_queue.scheduled = False
            self._schedule(host_queue)

    def _schedule(self, host_queue: HostQueue[T]) -> None:
        if not host_queue.scheduled and host_queue.can_send:
            host_queue.scheduled = True
            if host_queue.has_priority:
                self._ready.appendleft(host_queue)
            else:
                self._ready.append(host_queue)
