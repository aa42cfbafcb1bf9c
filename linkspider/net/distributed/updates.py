"""What a worker has for Redis, gathered so that one call carries it all."""

from collections import Counter
from typing import Any, NamedTuple

import orjson

from linkspider.net.distributed.redis_queue import RedisQueue, pairs_to_dict, parse_redis_json

_MAX_URLS_PER_CALL = 1000  # Redis serves nobody else meanwhile


class Event(NamedTuple):
    kind: str
    args: list[Any]
    age: float  # seconds


class SyncReply(NamedTuple):
    ending: str  # empty while the crawl goes on
    pending: int
    claimed: list[str]
    events: list[Event]  # from the other workers
    counts: Counter[str]


class PendingUpdates:
    def __init__(self, board: RedisQueue) -> None:
        self.added: list[tuple[object, ...]] = []
        self.stored: list[tuple[str, str]] = []
        self._redis = board
        self._events: list[str] = []
        self._events_received = 0
        self._counts_sent: Counter[str] = Counter()

    def add_event(self, kind: str, *facts: object) -> None:
        self._events.append(orjson.dumps([self._redis.worker, kind, *facts]).decode())

    def flush(self) -> None:
        while self._events or self.added or self.stored:
            self._redis.call("put", **self._take_batch(), tally={})

    def sync(self, wanted: dict[str, object], tally: Counter[str], is_ready: bool) -> SyncReply:
        if len(self.added) + len(self.stored) > _MAX_URLS_PER_CALL:
            self.flush()
        more, self._counts_sent = tally - self._counts_sent, tally
        ending, now, pending, taken, news, totals = self._redis.call(
            "exchange",
            **self._take_batch(),
            tally=more,
            wanted=wanted,
            is_ready=is_ready,
            heard=self._events_received,
        )
        self._events_received += len(news)
        heard = []
        for at, item in (each.split(" ", 1) for each in news):
            worker, kind, *facts = parse_redis_json(item)
            if worker != self._redis.worker:
                heard.append(Event(kind, facts, (now - int(at)) / 1000))
        counts = Counter({name: int(count) for name, count in pairs_to_dict(totals).items()})
        return SyncReply(ending, pending, taken, heard, counts)

    def _take_batch(self) -> dict[str, object]:
        """A page is acknowledged only once all its links are queued."""
        news, self._events = self._events, []
        added = self.added[:_MAX_URLS_PER_CALL]
        stored = self.stored[: _MAX_URLS_PER_CALL - len(added)]
        del self.added[: len(added)], self.stored[: len(stored)]
        return {"news": news, "added": added, "stored": stored}
