"""Slows the guessing of passwords."""

from threading import Lock

_FREE_TRIES = {"name": 3, "address": 10}  # many people may share an address
_LONGEST_WAIT = 300
_SECONDS_REMEMBERED = 3600


class Throttle:
    """A try counts as failed from its start, so that many at once gain nothing."""

    def __init__(self) -> None:
        self._failures: dict[tuple[str, str], list[float]] = {}
        self._lock = Lock()

    def begin_try(self, name: str, address: str, now: float) -> float:
        """Gives the seconds still to wait, or 0 if the try may go ahead."""
        with self._lock:
            self._forget_before(now - _SECONDS_REMEMBERED)
            keys = (("name", name), ("address", address))
            wait = max(0, *(self._free_at(key) - now for key in keys))
            for key in () if wait else keys:
                self._failures.setdefault(key, []).append(now)
            return wait

    def succeeded(self, name: str, address: str) -> None:
        """The address keeps its failures: one's own account must not clear the guesses at another."""
        with self._lock:
            self._failures.pop(("name", name), None)
            del self._failures.get(("address", address), [])[-1:]

    def _forget_before(self, time: float) -> None:
        recent = ((key, [at for at in times if at > time]) for key, times in self._failures.items())
        self._failures = {key: times for key, times in recent if times}

    def _free_at(self, key: tuple[str, str]) -> float:
        times = self._failures.get(key, [])
        beyond = len(times) - _FREE_TRIES[key[0]]
        return times[-1] + min(2 << beyond, _LONGEST_WAIT) if beyond >= 0 else float("-inf")
