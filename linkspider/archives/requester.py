"""Sends rate-limited requests to archives, and gives up on one that is down or responds with 429."""

import asyncio
import time
from enum import Enum

from linkspider.core import urls
from linkspider.core.checks.responses import REDIRECT_STATUSES, classify_failure
from linkspider.core.checks.steps import ApiFetcher, ApiRequest, FetchResult

_MAX_CONSECUTIVE_FAILURES = 3
_MAX_REDIRECTS = 5


class DelayFactor(Enum):
    """The delay after each kind of request, as a multiple of `archive_delay`."""

    INDEX = 1.0  # 24 a minute by default, the most that the Wayback Machine allows
    PLAYBACK = 0.05  # opening a capture: 480 a minute
    SAVE = 4.0  # 6 a minute
    POLL = 0.8  # checking on a save


class ArchiveUnavailableError(Exception):
    """An archive gave no usable response, so it may or may not have a snapshot. The message says why."""


class ArchiveRequester:
    """Spaces out requests by server and kind of request, and counts consecutive failures.

    After a 429 or too many failures, the server gets no more requests in this run.
    """

    def __init__(self, fetch: ApiFetcher, delay: float) -> None:
        self._fetch = fetch
        self._delay = delay
        self._next_request_at: dict[tuple[str, DelayFactor], float] = {}
        self._failures: dict[tuple[str, DelayFactor], int] = {}
        self._stop_reasons: dict[str, str] = {}  # by server

    def stop_reason(self, url: str) -> str | None:
        """Return why the URL's server was given up on, or None if it still gets requests."""
        return self._stop_reasons.get(urls.get_server(url))

    async def get(self, request: ApiRequest, delay_factor: DelayFactor) -> FetchResult:
        """Send a request and follow its redirects. The result's URL is the last one requested."""
        for _ in range(_MAX_REDIRECTS):
            response = await self.send(request, delay_factor)
            location = response.headers.get("location") if response.status in REDIRECT_STATUSES else None
            target = urls.resolve(request.url, location) if location else None
            # An archived redirect is not followed, because its original target is on the live web.
            if target is None or not urls.is_web_url(target) or _is_capture_of_redirect(response):
                break
            request = request._replace(url=target.partition("#")[0])
        return response

    async def send(self, request: ApiRequest, delay_factor: DelayFactor) -> FetchResult:
        """Send one request after the required delay, without following redirects.

        Raise ArchiveUnavailableError if the archive itself fails. An archived error response is returned.
        """
        server = urls.get_server(request.url)
        if server in self._stop_reasons:
            raise ArchiveUnavailableError(self._stop_reasons[server])
        key = (server, delay_factor)
        await asyncio.sleep(max(0, self._next_request_at.get(key, 0) - time.monotonic()))
        response = await self._fetch(request)
        self._next_request_at[key] = time.monotonic() + self._delay * delay_factor.value
        status = response.status or 0
        # Only an archived response has a Memento-Datetime header.
        is_own_error = "memento-datetime" not in response.headers and (status == 429 or 500 <= status < 600)
        if not (response.error or is_own_error):
            self._failures[key] = 0
            return response
        message = describe_archive_error(response)
        # An error status on playback is not counted, because even a working archive has broken captures.
        if delay_factor is not DelayFactor.PLAYBACK or not status:
            self._failures[key] = self._failures.get(key, 0) + 1
        if status == 429 or self._failures.get(key, 0) >= _MAX_CONSECUTIVE_FAILURES:
            self._stop_reasons[server] = message
        raise ArchiveUnavailableError(message)


def describe_archive_error(response: FetchResult) -> str:
    """Return a message that names the archive's server and says why its response is unusable."""
    failure = classify_failure(response)
    if failure is None:
        cause = "its answer could not be understood"
    elif response.status and not response.error:
        cause = f"HTTP {response.status}"
    else:
        cause = failure[0]
    return f"{urls.get_server(response.url)}: {cause}"


def _is_capture_of_redirect(response: FetchResult) -> bool:
    return "memento-datetime" in response.headers
