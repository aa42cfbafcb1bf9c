"""Requests to one archive: paced, and stopped for the run when it asks for that or is down."""

import asyncio
import time
from enum import Enum

from linkspider import urls
from linkspider.judge.answers import REDIRECTS, failure_of
from linkspider.judge.steps import Answer, Errand, Fetch

_FAILURES_THAT_SHOW_IT_DOWN = 3
_REDIRECTS_FOLLOWED = 5


class Pace(Enum):
    """Multiples of `archive_delay`. The Wayback Machine asks for 24 index queries a minute at most."""

    INDEX = 1.0
    PLAYBACK = 0.05  # 480 a minute
    SAVE = 4.0  # 6 a minute
    POLL = 0.8


class CannotAskError(Exception):
    """Says why. It tells nothing about whether there is a copy."""


class Caller:
    def __init__(self, fetch: Fetch, delay: float) -> None:
        self._fetch = fetch
        self._delay = delay
        self._free_at: dict[tuple[str, Pace], float] = {}
        self._failures: dict[tuple[str, Pace], int] = {}
        self._stopped: dict[str, str] = {}  # why, by server

    def why_stopped(self, url: str) -> str | None:
        return self._stopped.get(urls.server_of(url))

    async def get(self, call: Errand, pace: Pace) -> Answer:
        """Follows redirects. The answer's URL is where they ended."""
        for _ in range(_REDIRECTS_FOLLOWED):
            answer = await self.send(call, pace)
            location = answer.headers.get("location") if answer.status in REDIRECTS else None
            target = urls.resolve(call.url, location) if location else None
            # A capture of a redirect is served with its old target, which is the live web.
            if target is None or not urls.is_web_url(target) or _is_capture_of_redirect(answer):
                break
            call = call._replace(url=target.partition("#")[0])
        return answer

    async def send(self, call: Errand, pace: Pace) -> Answer:
        """Any answer but the archive's own failure; an error that it has archived is an answer."""
        server = urls.server_of(call.url)
        if server in self._stopped:
            raise CannotAskError(self._stopped[server])
        key = (server, pace)
        await asyncio.sleep(max(0, self._free_at.get(key, 0) - time.monotonic()))
        answer = await self._fetch(call)
        self._free_at[key] = time.monotonic() + self._delay * pace.value
        is_own_error = "memento-datetime" not in answer.headers and (answer.status or 0) in (
            429,
            *range(500, 600),
        )
        if not (answer.fault or is_own_error):
            self._failures[key] = 0
            return answer
        problem = problem_in(answer)
        # An archive that is up has captures that it cannot play.
        self._failures[key] = self._failures.get(key, 0) + (pace is not Pace.PLAYBACK or not answer.status)
        if answer.status == 429 or self._failures[key] >= _FAILURES_THAT_SHOW_IT_DOWN:
            self._stopped[server] = problem
        raise CannotAskError(problem)


def problem_in(answer: Answer) -> str:
    failure = failure_of(answer)
    cause = f"HTTP {answer.status}" if answer.status and not answer.fault else failure and failure[0]
    return f"{urls.server_of(answer.url)}: {cause if failure else 'its answer could not be understood'}"


def _is_capture_of_redirect(answer: Answer) -> bool:
    return "memento-datetime" in answer.headers
