"""Answers what planning wants to know, from the history, the archives and the article's revisions."""

import asyncio
import time
from collections.abc import Awaitable
from datetime import UTC, datetime
from typing import TypeVar

from linkspider.archives import times
from linkspider.archives.lookup import BY_HAND, Lookup, Result, Snapshot, needs_asking
from linkspider.history.health import DAY, State
from linkspider.judge.outcome import Reason, Verdict
from linkspider.mediawiki.revisions import PageHistory
from linkspider.store.history import History
from linkspider.store.snapshots import load_lookups, store_lookup
from linkspider.wikibot.context import Context
from linkspider.wikitext.links import holds_url
from linkspider.wikitext.planning import CopyInDoubt, CopyWanted, Facts, Life, NoCopy

T = TypeVar("T")
_LIFE_BY_PIN = {
    Reason.PERMADEAD: Life.DEAD,
    Reason.PERMALIVE: Life.ALIVE,
    Reason.SUBSCRIPTION: Life.PAYWALLED,
}
_FIRST_YEAR_OF_ARCHIVES = 1996


class Evidence:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._history = History(context.database)
        self._seconds_left = context.config.archive_time

    def life_of(self, url: str) -> Life:
        if pin := self._context.policy.pinned(url):
            return _LIFE_BY_PIN[pin]
        known = self._history.recall(url)
        if known and known.health.state is State.DEAD:
            return Life.DEAD
        is_alive = known and known.health.state is State.ALIVE and known.outcome.verdict is Verdict.OK
        return Life.ALIVE if is_alive else Life.UNDECIDED

    async def answer(self, facts: Facts, title: str, revisions: PageHistory) -> None:
        questions, facts.questions = facts.questions, {}
        for question in questions:
            if isinstance(question, CopyInDoubt):
                facts.doubts[question] = await self._is_copy(question)
            else:
                facts.copies[question] = await self._copy(question, title, revisions)

    async def _is_copy(self, question: CopyInDoubt) -> bool | None:
        context = self._context
        if not (context.desk.is_open and context.options.scan) or context.policy.refusal(
            question.archive_url
        ):
            return None
        return await self._in_time(context.desk.is_copy(*question))

    async def _copy(self, question: CopyWanted, title: str, revisions: PageHistory) -> Snapshot | NoCopy:
        context, url = self._context, question.url
        chosen = load_lookups(context.database, [url]).get(url)
        if chosen and chosen.sources == BY_HAND and chosen.archive_url and chosen.captured_at:
            return Snapshot(chosen.archive_url, chosen.captured_at)
        if not context.desk.has_archives or context.policy.refusal(url) is Reason.EXCLUDED:
            return NoCopy.UNKNOWN
        target = await self._time_of(question, title, revisions)
        # Each day of access has its own best copy. The one under the bare URL is for the report.
        key = f"{url} {times.timestamp(target)[:8]}"
        stored = load_lookups(context.database, [key, url])
        lookup, save = stored.get(key), question.is_live and context.options.archive_save
        if needs_asking(lookup, context.desk.sources(save), time.time()):
            too_late = Lookup(Result.COULD_NOT_ASK, time.time(), "", detail="archive_time ran out")
            lookup = await self._in_time(context.desk.look_up(url, target, save)) or too_late
            has_copy = url in stored and stored[url].result is Result.FOUND
            for each in () if context.is_preview else [key] if has_copy else [key, url]:
                store_lookup(context.database, each, lookup)
        assert lookup
        if lookup.archive_url and lookup.captured_at:
            return Snapshot(lookup.archive_url, lookup.captured_at)
        return NoCopy.NONE if lookup.result is Result.NONE else NoCopy.UNKNOWN

    async def _time_of(self, question: CopyWanted, title: str, revisions: PageHistory) -> float:
        """When the author saw the page: on its access date, or else when the link entered the article."""
        if (day := question.access_date) and day.year >= _FIRST_YEAR_OF_ARCHIVES:
            start = datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()
            if start <= time.time():
                return start + DAY - 1
        if not title:
            return time.time()
        store = self._context.store
        entered: float | None = store.about_link(title, question.url)["entered"]
        if entered is None:
            # Someone may since have changed its scheme, or added a fragment.
            rest = question.written.partition("//")[2].partition("#")[0]
            first = await revisions.first_where(
                lambda text: any(holds_url(text, f"{scheme}//{rest}") for scheme in ("http:", "https:", ""))
            )
            entered = first.time if first else time.time()
            if not self._context.is_preview:
                store.note_link(title, question.url, entered=entered)
        return entered

    async def _in_time(self, asking: Awaitable[T]) -> T | None:
        started = time.monotonic()
        try:
            return await asyncio.wait_for(asking, self._seconds_left)
        except TimeoutError:
            return None
        finally:
            self._seconds_left -= time.monotonic() - started
