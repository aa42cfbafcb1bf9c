"""Buffers a worker's updates to Redis, so that one call can send many."""

from collections import Counter
from typing import Any, NamedTuple

import orjson

from linkspider.net.distributed.redis_queue import RedisQueue, pairs_to_dict, parse_redis_json

_MAX_URLS_PER_CALL = 1000  # Redis blocks all other clients while a call runs


class Event(NamedTuple):
    """A message from one worker to all others, such as a robots.txt or a pause that a server asked for."""

    kind: str
    args: list[Any]
    age: float  # seconds since Redis received it


class SyncReply(NamedTuple):
    """The state of the run, and the new work, that Redis returns for a sync."""

    finish_reason: str  # a `FinishReason` value, or empty while the crawl continues
    pending: int  # URLs that are queued, or claimed by any worker
    claimed: list[str]  # the queue entries that this worker is to check
    events: list[Event]  # from the other workers
    counts: Counter[str]  # of all workers together


class PendingUpdates:
    """The new URLs, acknowledgements and events that a worker has not yet sent to Redis."""

    def __init__(self, redis_queue: RedisQueue) -> None:
        # URLs to queue and URLs to acknowledge, as the arguments of `add` and `acknowledge` in queue.lua.
        self.added: list[tuple[object, ...]] = []
        self.stored: list[tuple[str, str]] = []
        self._redis = redis_queue
        self._events: list[str] = []
        self._events_received = 0
        self._counts_sent: Counter[str] = Counter()

    def add_event(self, kind: str, *args: object) -> None:
        self._events.append(orjson.dumps([self._redis.worker, kind, *args]).decode())

    def flush(self) -> None:
        """Send all buffered updates now."""
        while self._events or self.added or self.stored:
            self._redis.call("apply_updates", **self._take_batch(), counts={})

    def sync(self, capacity: dict[str, object], counts: Counter[str], is_ready: bool) -> SyncReply:
        """Send the buffered updates, and claim as many URLs as `capacity` allows.

        `counts` are this worker's totals so far. No URLs are handed out, and no other worker can join, until
        one sync has passed `is_ready`.
        """
        if len(self.added) + len(self.stored) > _MAX_URLS_PER_CALL:
            self.flush()
        increments = counts - self._counts_sent
        self._counts_sent = counts
        ending, now, pending, claimed, raw_events, raw_totals = self._redis.call(
            "sync",
            **self._take_batch(),
            counts=increments,
            capacity=capacity,
            is_ready=is_ready,
            events_received=self._events_received,
        )
        self._events_received += len(raw_events)
        events = []
        for raw_event in raw_events:
            sent_at, payload = raw_event.split(" ", 1)
            worker, kind, *args = parse_redis_json(payload)
            if worker != self._redis.worker:
                events.append(Event(kind, args, (now - int(sent_at)) / 1000))
        totals = Counter({name: int(count) for name, count in pairs_to_dict(raw_totals).items()})
        return SyncReply(ending, pending, claimed, events, totals)

    def _take_batch(self) -> dict[str, object]:
        """Remove and return the updates for one call.

        New URLs go first, so that a page is acknowledged only after all its links are queued.
        """
        events, self._events = self._events, []
        added = self.added[:_MAX_URLS_PER_CALL]
        stored = self.stored[: _MAX_URLS_PER_CALL - len(added)]
        del self.added[: len(added)], self.stored[: len(stored)]
        return {"events": events, "added": added, "stored": stored}
