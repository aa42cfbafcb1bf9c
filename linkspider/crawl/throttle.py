"""Slows the crawl down when the site shows strain, and speeds it up again when that has passed."""

from linkspider.judge.outcome import Reason
from linkspider.judge.steps import FetchResult

_SMOOTHING = 0.2
_SLOW_FACTOR = 3
_SLOW_MARGIN = 0.2  # seconds; below that, a change is noise
_BASELINE_DRIFT = 1.005  # per answer, so that a slower section of the site becomes the new normal
_MAX_THROTTLE_DELAY = 0.25
_OVERLOAD_ERRORS = (
    Reason.TIMEOUT,
    Reason.CONNECT_TIMEOUT,
    Reason.CONNECTION_RESET,
    Reason.CONNECTION_REFUSED,
)


class AdaptiveThrottle:
    """Halves the requests in flight on strain and adds one per round without, as TCP does."""

    def __init__(self, most: int) -> None:
        self._max_concurrency = most
        self._window = float(most)
        self._latency: float | None = None
        self._baseline = float("inf")
        self._last_backoff_at = float("-inf")
        self.delay = 0.0

    @property
    def limit(self) -> int:
        return int(self._window)

    def observe(self, answer: FetchResult, latency: float, sent_at: float, now: float) -> None:
        failing = (
            answer.error in _OVERLOAD_ERRORS or answer.status == 429 or 500 <= (answer.status or 0) < 600
        )
        if not (failing or self._is_slow(latency)):
            self._window = min(self._max_concurrency, self._window + 1 / self.limit)
            self.delay = 0
        elif sent_at >= self._last_backoff_at:  # what was already in flight says nothing about the cut
            self.delay = _MAX_THROTTLE_DELAY if failing and self.limit == 1 else 0
            self._window = max(1, self._window / 2)
            self._last_backoff_at = now

    def _is_slow(self, latency: float) -> bool:
        average = latency if self._latency is None else self._latency + _SMOOTHING * (latency - self._latency)
        self._latency = average
        self._baseline = min(self._baseline * _BASELINE_DRIFT + 0.001, average)
        return min(latency, average) > max(_SLOW_FACTOR * self._baseline, self._baseline + _SLOW_MARGIN)
