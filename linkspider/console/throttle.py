"""Slows the guessing of passwords."""

from threading import Lock

_FREE_ATTEMPTS = {"name": 3, "address": 10}  # many people may share an address
_MAX_WAIT = 300
_FAILURE_WINDOW = 3600


class LoginThrottle:
    """A try counts as failed from its start, so that many at once gain nothing."""

    def __init__(self) -> None:
        self._failures: dict[tuple[str, str], list[float]] = {}
        self._lock = Lock()

    def begin_attempt(self, name: str, address: str, now: float) -> float:
        """Gives the seconds still to wait, or 0 if the try may go ahead."""
        with self._lock:
            self._expire_before(now - _FAILURE_WINDOW)
            keys = (("name", name), ("address", address))
            wait = max(0, *(self._blocked_until(key) - now for key in keys))
            for key in () if wait else keys:
                self._failures.setdefault(key, []).append(now)
            return wait

    def record_success(self, name: str, address: str) -> None:
        """The address keeps its failures: one's own account must not clear the guesses at another."""
        with self._lock:
            self._failures.pop(("name", name), None)
            del self._failures.get(("address", address), [])[-1:]

    def _expire_before(self, time: float) -> None:
        recent = ((key, [at for at in times if at > time]) for key, times in self._failures.items())
        self._failures = {key: times for key, times in recent if times}

    def _blocked_until(self, key: tuple[str, str]) -> float:
        times = self._failures.get(key, [])
        beyond = len(times) - _FREE_ATTEMPTS[key[0]]
        return times[-1] + min(2 << beyond, _MAX_WAIT) if beyond >= 0 else float("-inf")
