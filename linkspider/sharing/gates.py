"""A host with a delay gets one request at a time, from whichever worker."""

from linkspider.crawl.frontier import Frontier, Lane
from linkspider.crawl.runner import Turn
from linkspider.sharing.board import Board, milliseconds


class GatedFrontier(Frontier[Turn]):
    def __init__(self, concurrency: int, board: Board) -> None:
        super().__init__(concurrency)
        self._board = board

    def _must_rest(self, lane: Lane[Turn], now: float) -> bool:
        if _has_gate(lane) and lane.free_at <= now:
            wait = self._board.call("enter_gate", host=lane.name, delay=milliseconds(lane.delay))
            lane.free_at = now + wait / 1000
        return super()._must_rest(lane, now)

    def release(self, lane: Lane[Turn], answered_at: float | None) -> None:
        if _has_gate(lane):
            delay = 0 if answered_at is None else milliseconds(lane.delay)
            self._board.call("leave_gate", host=lane.name, delay=delay)
        super().release(lane, answered_at)


def _has_gate(lane: Lane[Turn]) -> bool:
    """The site's lane has a delay only while one worker's throttle says so."""
    return bool(lane.delay) and not lane.urgent
