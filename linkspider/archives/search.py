"""Finds the best snapshot of one URL in one index. None is offered that was not opened."""

import re
from collections.abc import Sequence

from linkspider import urls
from linkspider.archives import times
from linkspider.archives.addresses import KnownServices
from linkspider.archives.calls import Caller, CannotAskError, Pace, problem_in
from linkspider.archives.indexes import BLOCKED, Capture, Index
from linkspider.archives.lookup import Snapshot
from linkspider.judge.answers import REDIRECTS
from linkspider.judge.impostors import BRIEF_TEXT
from linkspider.judge.junk import is_junk
from linkspider.judge.steps import Answer, Errand, Read

_TIME_IN_PATH = re.compile(r"/(\d{14})(?:[a-z]{2}_)?/")
_UNPLAYABLE_TRIED = 6
_OPENED_IN_TURN = 8  # after these, ever longer strides lead through years of a parked domain


class Search:
    def __init__(self, url: str, caller: Caller, services: KnownServices, now: float, broken: str) -> None:
        """`broken` is the link itself, which may be a snapshot of `url`."""
        self._url = url
        self._broken = broken
        self._caller = caller
        self._services = services
        self._now = now
        self._junk: set[str] = set()  # digests
        self._problems: list[CannotAskError] = []

    async def nearest(self, index: Index, time: float) -> Snapshot | None:
        """The nearest good one up to `time`, else the nearest after."""
        self._problems.clear()
        for before in (True, False) if time < self._now else (True,):
            listed = await index.captures(self._url, time, before)
            fit = {
                each for each in listed if (each.time <= time) == before and self._may_be_offered(each.url)
            }
            if snapshot := await self._first_good(sorted(fit, reverse=before)):
                return snapshot
        if self._problems:
            raise self._problems[0]
        return None

    async def _first_good(self, captures: Sequence[Capture]) -> Snapshot | None:
        bad, stride = -1, 1
        while bad < len(captures) - 1:
            position = min(bad + stride, len(captures) - 1)
            if snapshot := await self._open(captures[position]):
                return await self._nearest_between(captures, bad, position, snapshot)
            bad, stride = position, stride * 2 if position >= _OPENED_IN_TURN else 1
        return None

    async def _nearest_between(
        self, captures: Sequence[Capture], bad: int, good: int, best: Snapshot
    ) -> Snapshot:
        while good - bad > 1:
            middle = (bad + good) // 2
            if snapshot := await self._open(captures[middle]):
                good, best = middle, snapshot
            else:
                bad = middle
        return best

    def _may_be_offered(self, url: str) -> bool:
        known = self._services.read(url)
        if known is None:
            return urls.is_web_url(url)
        return url != self._broken and known.flaw(self._now) is None and known.is_copy_of(self._url)

    async def _open(self, capture: Capture) -> Snapshot | None:
        if capture.digest in self._junk:
            return None
        as_captured = urls.parts(_TIME_IN_PATH.sub(r"/\1id_/", capture.url, 1)).href.partition("#")[0]
        try:
            answer = await self._play(as_captured)
        except CannotAskError as problem:
            # A few captures that will not play must not hide the others.
            self._problems.append(problem)
            if self._caller.why_stopped(as_captured) or len(self._problems) >= _UNPLAYABLE_TRIED:
                raise
            return None
        if answer is None:
            return None
        if is_junk(self._url, answer):
            self._junk |= {capture.digest} - {"", "-"} if answer.url == as_captured else set()
            return None
        return self._snapshot_in(answer, capture)

    async def _play(self, url: str) -> Answer | None:
        """None if the archive has no page there to show."""
        answer = await self._caller.get(Errand(url, Read.PAGE), Pace.PLAYBACK)
        length = answer.headers.get("content-length", "")
        is_text = answer.headers.get("content-type", "").startswith("text/plain")
        if answer.is_success and is_text and length.isdecimal() and int(length[:9]) < BRIEF_TEXT:
            answer = await self._caller.get(Errand(answer.url), Pace.PLAYBACK)
        if "memento-datetime" in answer.headers:
            return answer if answer.is_success else None
        # Without that header it may be the archive's own page.
        said = answer.headers.get("x-archive-wayback-runtime-error", "").encode() + answer.body
        if answer.status in (404, 410, 451, *REDIRECTS) or BLOCKED.search(said):
            return None
        if not answer.is_success or b"temporarily offline" in said.lower():
            raise CannotAskError(problem_in(answer))
        return answer

    def _snapshot_in(self, answer: Answer, capture: Capture) -> Snapshot | None:
        """The archive may have sent us on to another capture."""
        url = _TIME_IN_PATH.sub(r"/\1/", answer.url, 1)
        known = self._services.read(url)
        is_elsewhere = urls.server_of(url) != urls.server_of(capture.url)
        if not self._may_be_offered(url) or (
            is_elsewhere and not known and "memento-datetime" not in answer.headers
        ):
            return None
        if known and known.long_form and known.time:
            return Snapshot(known.long_form, known.time)
        return Snapshot(url, times.from_text(answer.headers.get("memento-datetime", "")) or capture.time)
