"""Requests to one archive: paced, and stopped for the run when it asks for that or is down."""

import asyncio
import time
from enum import Enum

from linkspider.core import urls
from linkspider.core.checks.responses import REDIRECT_STATUSES, classify_failure
from linkspider.core.checks.steps import ApiFetcher, ApiRequest, FetchResult

_MAX_CONSECUTIVE_FAILURES = 3
_MAX_REDIRECTS = 5


class DelayFactor(Enum):
    """Multiples of `archive_delay`. The Wayback Machine asks for 24 index queries a minute at most."""

    INDEX = 1.0
    PLAYBACK = 0.05  # 480 a minute
    SAVE = 4.0  # 6 a minute
    POLL = 0.8


class ArchiveUnavailableError(Exception):
    """Says why. It tells nothing about whether there is a copy."""


class ArchiveRequester:
    def __init__(self, fetch: ApiFetcher, delay: float) -> None:
        self._fetch = fetch
        self._delay = delay
        self._next_request_at: dict[tuple[str, DelayFactor], float] = {}
        self._failures: dict[tuple[str, DelayFactor], int] = {}
        self._stop_reasons: dict[str, str] = {}  # why, by server

    def stop_reason(self, url: str) -> str | None:
        return self._stop_reasons.get(urls.get_server(url))

    async def get(self, call: ApiRequest, pace: DelayFactor) -> FetchResult:
        """Follows redirects. The answer's URL is where they ended."""
        for _ in range(_MAX_REDIRECTS):
            answer = await self.send(call, pace)
            location = answer.headers.get("location") if answer.status in REDIRECT_STATUSES else None
            target = urls.resolve(call.url, location) if location else None
            # A capture of a redirect is served with its old target, which is the live web.
            if target is None or not urls.is_web_url(target) or _is_capture_of_redirect(answer):
                break
            call = call._replace(url=target.partition("#")[0])
        return answer

    async def send(self, call: ApiRequest, pace: DelayFactor) -> FetchResult:
        """Any answer but the archive's own failure; an error that it has archived is an answer."""
        server = urls.get_server(call.url)
        if server in self._stop_reasons:
            raise ArchiveUnavailableError(self._stop_reasons[server])
        key = (server, pace)
        await asyncio.sleep(max(0, self._next_request_at.get(key, 0) - time.monotonic()))
        answer = await self._fetch(call)
        self._next_request_at[key] = time.monotonic() + self._delay * pace.value
        is_own_error = "memento-datetime" not in answer.headers and (answer.status or 0) in (
            429,
            *range(500, 600),
        )
        if not (answer.error or is_own_error):
            self._failures[key] = 0
            return answer
        problem = describe_archive_error(answer)
        # An archive that is up has captures that it cannot play.
        self._failures[key] = self._failures.get(key, 0) + (
            pace is not DelayFactor.PLAYBACK or not answer.status
        )
        if answer.status == 429 or self._failures[key] >= _MAX_CONSECUTIVE_FAILURES:
            self._stop_reasons[server] = problem
        raise ArchiveUnavailableError(problem)


def describe_archive_error(answer: FetchResult) -> str:
    failure = classify_failure(answer)
    cause = f"HTTP {answer.status}" if answer.status and not answer.error else failure and failure[0]
    return f"{urls.get_server(answer.url)}: {cause if failure else 'its answer could not be understood'}"


def _is_capture_of_redirect(answer: FetchResult) -> bool:
    return "memento-datetime" in answer.headers
