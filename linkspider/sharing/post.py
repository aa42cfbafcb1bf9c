"""What a worker has for Redis, gathered so that one call carries it all."""

from collections import Counter
from typing import Any, NamedTuple

import orjson

from linkspider.sharing.board import Board, as_table, parsed

_URLS_PER_CALL = 1000  # Redis serves nobody else meanwhile


class News(NamedTuple):
    kind: str
    facts: list[Any]
    age: float  # seconds


class Reply(NamedTuple):
    ending: str  # empty while the crawl goes on
    pending: int
    taken: list[str]
    news: list[News]  # from the other workers
    tally: Counter[str]


class Post:
    def __init__(self, board: Board) -> None:
        self.added: list[tuple[object, ...]] = []
        self.stored: list[tuple[str, str]] = []
        self._board = board
        self._news: list[str] = []
        self._heard = 0
        self._tallied: Counter[str] = Counter()

    def tell(self, kind: str, *facts: object) -> None:
        self._news.append(orjson.dumps([self._board.worker, kind, *facts]).decode())

    def send(self) -> None:
        while self._news or self.added or self.stored:
            self._board.call("put", **self._parcel(), tally={})

    def exchange(self, wanted: dict[str, object], tally: Counter[str], is_ready: bool) -> Reply:
        if len(self.added) + len(self.stored) > _URLS_PER_CALL:
            self.send()
        more, self._tallied = tally - self._tallied, tally
        ending, now, pending, taken, news, totals = self._board.call(
            "exchange", **self._parcel(), tally=more, wanted=wanted, is_ready=is_ready, heard=self._heard
        )
        self._heard += len(news)
        heard = []
        for at, item in (each.split(" ", 1) for each in news):
            worker, kind, *facts = parsed(item)
            if worker != self._board.worker:
                heard.append(News(kind, facts, (now - int(at)) / 1000))
        counts = Counter({name: int(count) for name, count in as_table(totals).items()})
        return Reply(ending, pending, taken, heard, counts)

    def _parcel(self) -> dict[str, object]:
        """A page is acknowledged only once all its links are queued."""
        news, self._news = self._news, []
        added = self.added[:_URLS_PER_CALL]
        stored = self.stored[: _URLS_PER_CALL - len(added)]
        del self.added[: len(added)], self.stored[: len(stored)]
        return {"news": news, "added": added, "stored": stored}
