"""Finds the best snapshot of one URL in one index. None is offered that was not opened."""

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
_MAX_SEQUENTIAL_TRIES = 8  # after these, ever longer strides lead through years of a parked domain


class SnapshotFinder:
    def __init__(
        self, url: str, caller: ArchiveRequester, services: ArchiveUrlParser, now: float, broken: str
    ) -> None:
        """`broken` is the link itself, which may be a snapshot of `url`."""
        self._url = url
        self._broken_url = broken
        self._requester = caller
        self._url_parser = services
        self._now = now
        self._error_page_digests: set[str] = set()  # digests
        self._errors: list[ArchiveUnavailableError] = []

    async def find_nearest(self, index: CaptureIndex, time: float) -> Snapshot | None:
        """The nearest good one up to `time`, else the nearest after."""
        self._errors.clear()
        for before in (True, False) if time < self._now else (True,):
            listed = await index.list_captures(self._url, time, before)
            fit = {each for each in listed if (each.time <= time) == before and self._is_acceptable(each.url)}
            if snapshot := await self._find_first_good(sorted(fit, reverse=before)):
                return snapshot
        if self._errors:
            raise self._errors[0]
        return None

    async def _find_first_good(self, captures: Sequence[Capture]) -> Snapshot | None:
        bad, stride = -1, 1
        while bad < len(captures) - 1:
            position = min(bad + stride, len(captures) - 1)
            if snapshot := await self._verify_capture(captures[position]):
                return await self._bisect(captures, bad, position, snapshot)
            bad, stride = position, stride * 2 if position >= _MAX_SEQUENTIAL_TRIES else 1
        return None

    async def _bisect(self, captures: Sequence[Capture], bad: int, good: int, best: Snapshot) -> Snapshot:
        while good - bad > 1:
            middle = (bad + good) // 2
            if snapshot := await self._verify_capture(captures[middle]):
                good, best = middle, snapshot
            else:
                bad = middle
        return best

    def _is_acceptable(self, url: str) -> bool:
        known = self._url_parser.parse(url)
        if known is None:
            return urls.is_web_url(url)
        return (
            url != self._broken_url
            and known.validation_error(self._now) is None
            and known.is_copy_of(self._url)
        )

    async def _verify_capture(self, capture: Capture) -> Snapshot | None:
        if capture.digest in self._error_page_digests:
            return None
        as_captured = urls.parse(_TIME_IN_PATH.sub(r"/\1id_/", capture.url, 1)).href.partition("#")[0]
        try:
            answer = await self._fetch_capture(as_captured)
        except ArchiveUnavailableError as problem:
            # A few captures that will not play must not hide the others.
            self._errors.append(problem)
            if self._requester.stop_reason(as_captured) or len(self._errors) >= _MAX_PLAYBACK_ERRORS:
                raise
            return None
        if answer is None:
            return None
        if is_error_page(self._url, answer):
            self._error_page_digests |= {capture.digest} - {"", "-"} if answer.url == as_captured else set()
            return None
        return self._build_snapshot(answer, capture)

    async def _fetch_capture(self, url: str) -> FetchResult | None:
        """None if the archive has no page there to show."""
        answer = await self._requester.get(ApiRequest(url, ReadMode.PAGE), DelayFactor.PLAYBACK)
        length = answer.headers.get("content-length", "")
        is_text = answer.headers.get("content-type", "").startswith("text/plain")
        if answer.is_success and is_text and length.isdecimal() and int(length[:9]) < MAX_NOTICE_LENGTH:
            answer = await self._requester.get(ApiRequest(answer.url), DelayFactor.PLAYBACK)
        if "memento-datetime" in answer.headers:
            return answer if answer.is_success else None
        # Without that header it may be the archive's own page.
        said = answer.headers.get("x-archive-wayback-runtime-error", "").encode() + answer.body
        if answer.status in (404, 410, 451, *REDIRECT_STATUSES) or BLOCKED_BY_ARCHIVE.search(said):
            return None
        if not answer.is_success or b"temporarily offline" in said.lower():
            raise ArchiveUnavailableError(describe_archive_error(answer))
        return answer

    def _build_snapshot(self, answer: FetchResult, capture: Capture) -> Snapshot | None:
        """The archive may have sent us on to another capture."""
        url = _TIME_IN_PATH.sub(r"/\1/", answer.url, 1)
        known = self._url_parser.parse(url)
        is_elsewhere = urls.get_server(url) != urls.get_server(capture.url)
        if not self._is_acceptable(url) or (
            is_elsewhere and not known and "memento-datetime" not in answer.headers
        ):
            return None
        if known and known.long_form and known.time:
            return Snapshot(known.long_form, known.time)
        return Snapshot(
            url, timestamps.parse_capture_time(answer.headers.get("memento-datetime", "")) or capture.time
        )
