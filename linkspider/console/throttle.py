"""Slows down password guessing."""

from threading import Lock

_FREE_ATTEMPTS = {"name": 3, "address": 10}  # many people may share an address
_MAX_WAIT = 300
_FAILURE_WINDOW = 3600


class LoginThrottle:
    """Delays logins after repeated failures for an account name or a client address.

    After a few free attempts, the wait doubles with each failure. An attempt counts as failed from the moment
    it starts, so sending many in parallel gains nothing.
    """

    def __init__(self) -> None:
        self._failures: dict[tuple[str, str], list[float]] = {}
        self._lock = Lock()

    def begin_attempt(self, name: str, address: str, now: float) -> float:
        """Return the seconds left to wait. If that is 0, the attempt may go ahead and is counted."""
        with self._lock:
            self._expire_before(now - _FAILURE_WINDOW)
            keys = (("name", name), ("address", address))
            wait = max(0, *(self._blocked_until(key) - now for key in keys))
            if not wait:
                for key in keys:
                    self._failures.setdefault(key, []).append(now)
            return wait

    def record_success(self, name: str, address: str) -> None:
        """Clear the name's failures, and stop counting this attempt against the address.

        The address keeps its other failures: logging in to one's own account must not clear guesses at
        another.
        """
        with self._lock:
            self._failures.pop(("name", name), None)
            del self._failures.get(("address", address), [])[-1:]

    def _expire_before(self, cutoff: float) -> None:
        recent = ((key, [at for at in times if at > cutoff]) for key, times in self._failures.items())
        self._failures = {key: times for key, times in recent if times}

    def _blocked_until(self, key: tuple[str, str]) -> float:
        times = self._failures.get(key, [])
        kind, _ = key
        excess = len(times) - _FREE_ATTEMPTS[kind]
        if excess < 0:
            return float("-inf")
        return times[-1] + min(2 << excess, _MAX_WAIT)
