"""Searches an archive's captures of a URL for the best snapshot."""

import re
from collections.abc import Sequence

from linkspider.archives import timestamps
from linkspider.archives.archive_urls import ArchiveUrlParser
from linkspider.archives.indexes import BLOCKED_BY_ARCHIVE, Capture, CaptureIndex
from linkspider.archives.lookup import Snapshot
from linkspider.archives.requester import (
    ArchiveRequester,
    ArchiveUnavailableError,
    DelayFactor,
    describe_archive_error,
)
from linkspider.core import urls
from linkspider.core.checks.error_pages import is_error_page
from linkspider.core.checks.responses import REDIRECT_STATUSES
from linkspider.core.checks.soft404 import MAX_NOTICE_LENGTH
from linkspider.core.checks.steps import ApiRequest, FetchResult, ReadMode

_TIME_IN_PATH = re.compile(r"/(\d{14})(?:[a-z]{2}_)?/")
_MAX_PLAYBACK_ERRORS = 6
# After this many bad captures the step doubles each time, to get past years of a parked domain.
_MAX_SEQUENTIAL_TRIES = 8


class SnapshotFinder:
    """Finds a good snapshot of one URL. Each capture is fetched and checked before it is returned."""

    def __init__(
        self, url: str, requester: ArchiveRequester, url_parser: ArchiveUrlParser, now: float, broken_url: str
    ) -> None:
        """`broken_url` is the dead link, which may itself be a snapshot of `url`, and must not be offered."""
        self._url = url
        self._broken_url = broken_url
        self._requester = requester
        self._url_parser = url_parser
        self._now = now
        self._error_page_digests: set[str] = set()
        self._errors: list[ArchiveUnavailableError] = []

    async def find_nearest(self, index: CaptureIndex, time: float) -> Snapshot | None:
        """Return the nearest good snapshot up to `time`, or else the nearest after it, or None.

        Raise ArchiveUnavailableError if none was found and some captures could not be fetched.
        """
        self._errors.clear()
        directions = (True, False) if time < self._now else (True,)
        for before in directions:
            candidates = {
                capture
                for capture in await index.list_captures(self._url, time, before)
                if (capture.time <= time) == before and self._is_acceptable(capture.url)
            }
            if snapshot := await self._find_first_good(sorted(candidates, reverse=before)):
                return snapshot
        if self._errors:
            raise self._errors[0]
        return None

    async def _find_first_good(self, captures: Sequence[Capture]) -> Snapshot | None:
        """Return the first good capture, trying them one by one at first and then in growing steps."""
        last_bad, step = -1, 1
        while last_bad < len(captures) - 1:
            position = min(last_bad + step, len(captures) - 1)
            if snapshot := await self._verify_capture(captures[position]):
                return await self._bisect(captures, last_bad, position, snapshot)
            last_bad = position
            step = step * 2 if position >= _MAX_SEQUENTIAL_TRIES else 1
        return None

    async def _bisect(
        self, captures: Sequence[Capture], last_bad: int, good: int, best: Snapshot
    ) -> Snapshot:
        """Bisect between the indexes of a bad and a good capture, and return the first good one."""
        while good - last_bad > 1:
            middle = (last_bad + good) // 2
            if snapshot := await self._verify_capture(captures[middle]):
                good, best = middle, snapshot
            else:
                last_bad = middle
        return best

    def _is_acceptable(self, url: str) -> bool:
        """Return True if a capture's URL may be offered as the replacement, judging by the URL alone."""
        archived = self._url_parser.parse(url)
        if archived is None:
            return urls.is_web_url(url)
        return (
            url != self._broken_url
            and archived.validation_error(self._now) is None
            and archived.is_copy_of(self._url)
        )

    async def _verify_capture(self, capture: Capture) -> Snapshot | None:
        """Fetch a capture and return its snapshot, or None if it is missing, fails or is an error page."""
        if capture.digest in self._error_page_digests:
            return None
        # The "id_" flag requests the page as it was captured, without the archive's banner and rewriting.
        raw_url = urls.parse(_TIME_IN_PATH.sub(r"/\1id_/", capture.url, 1)).href.partition("#")[0]
        try:
            response = await self._fetch_capture(raw_url)
        except ArchiveUnavailableError as error:
            # A few captures that fail to load must not end the search.
            self._errors.append(error)
            if self._requester.stop_reason(raw_url) or len(self._errors) >= _MAX_PLAYBACK_ERRORS:
                raise
            return None
        if response is None:
            return None
        if is_error_page(self._url, response):
            # After a redirect, the digest does not describe the page that was fetched.
            if response.url == raw_url and capture.digest not in ("", "-"):
                self._error_page_digests.add(capture.digest)
            return None
        return self._build_snapshot(response, capture)

    async def _fetch_capture(self, url: str) -> FetchResult | None:
        """Return the archived response, or None if the archive has no page to show at this URL."""
        response = await self._requester.get(ApiRequest(url, ReadMode.PAGE), DelayFactor.PLAYBACK)
        length = response.headers.get("content-length", "")
        is_text = response.headers.get("content-type", "").startswith("text/plain")
        # A short plain text may be an error notice, and ReadMode.PAGE reads only HTML bodies.
        if response.is_success and is_text and length.isdecimal() and int(length[:9]) < MAX_NOTICE_LENGTH:
            response = await self._requester.get(ApiRequest(response.url), DelayFactor.PLAYBACK)
        if "memento-datetime" in response.headers:
            return response if response.is_success else None
        # Without that header, the response may be the archive's own page rather than a capture.
        notice = response.headers.get("x-archive-wayback-runtime-error", "").encode() + response.body
        if response.status in (404, 410, 451, *REDIRECT_STATUSES) or BLOCKED_BY_ARCHIVE.search(notice):
            return None
        if not response.is_success or b"temporarily offline" in notice.lower():
            raise ArchiveUnavailableError(describe_archive_error(response))
        return response

    def _build_snapshot(self, response: FetchResult, capture: Capture) -> Snapshot | None:
        """Return the snapshot that was actually served, or None if it is not acceptable.

        The archive may have redirected the request to another capture.
        """
        url = _TIME_IN_PATH.sub(r"/\1/", response.url, 1)
        archived = self._url_parser.parse(url)
        is_other_server = urls.get_server(url) != urls.get_server(capture.url)
        if not self._is_acceptable(url):
            return None
        if is_other_server and not archived and "memento-datetime" not in response.headers:
            return None
        if archived and archived.long_form and archived.time:
            return Snapshot(archived.long_form, archived.time)
        served_time = timestamps.parse_capture_time(response.headers.get("memento-datetime", ""))
        return Snapshot(url, served_time or capture.time)
