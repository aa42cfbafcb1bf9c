"""Slows the guessing of passwords."""

from threading import Lock
from typing import NamedTuple

_FREE_TRIES = {"name": 3, "address": 10}  # behind a proxy, all visitors share one address
_LONGEST_WAIT = 300
_SECONDS_REMEMBERED = 3600


class _Tries(NamedTuple):
    failed: int
    last: float


class Throttle:
    """A try counts as failed from its start, so that many at once gain nothing."""

    def __init__(self) -> None:
        self._tries: dict[tuple[str, str], _Tries] = {}
        self._lock = Lock()

    def begin_try(self, name: str, address: str, now: float) -> float:
        """Gives the seconds still to wait, or 0 if the try may go ahead."""
        with self._lock:
            self._tries = {
                key: each for key, each in self._tries.items() if now - each.last < _SECONDS_REMEMBERED
            }
            keys = (("name", name), ("address", address))
            wait = max(self._free_at(key) - now for key in keys)
            if wait > 0:
                return wait
            for key in keys:
                self._tries[key] = _Tries(self._tries.get(key, _Tries(0, 0)).failed + 1, now)
            return 0

    def succeeded(self, name: str, address: str) -> None:
        """The address keeps its failures: one's own account must not clear the guesses at another."""
        with self._lock:
            self._tries.pop(("name", name), None)
            if tries := self._tries.get(("address", address)):
                self._tries["address", address] = _Tries(tries.failed - 1, tries.last)

    def _free_at(self, key: tuple[str, str]) -> float:
        tries = self._tries.get(key)
        if tries is None or tries.failed < _FREE_TRIES[key[0]]:
            return float("-inf")
        return tries.last + min(2 << min(tries.failed - _FREE_TRIES[key[0]], 10), _LONGEST_WAIT)
