"""Answers what planning wants to know, from the history, the archives and the article's revisions."""

import asyncio
import time
from collections.abc import Awaitable
from datetime import UTC, datetime
from typing import TypeVar

from linkspider.archives import timestamps
from linkspider.archives.lookup import MANUAL_SOURCE, ArchiveLookup, LookupStatus, Snapshot, needs_lookup
from linkspider.core.checks.outcome import Reason, Verdict
from linkspider.core.history.health import DAY, HealthState
from linkspider.store.history import HistoryStore
from linkspider.store.snapshots import load_lookups, save_lookup
from linkspider.wiki.api.pages import PageHistory
from linkspider.wiki.bot.context import BotContext
from linkspider.wiki.wikitext.external_links import contains_url
from linkspider.wiki.wikitext.planner import (
    ArchiveMatchQuery,
    LinkFacts,
    LinkStatus,
    NoSnapshot,
    SnapshotQuery,
)

T = TypeVar("T")
_STATUS_BY_PIN = {
    Reason.PERMADEAD: LinkStatus.DEAD,
    Reason.PERMALIVE: LinkStatus.ALIVE,
    Reason.SUBSCRIPTION: LinkStatus.PAYWALLED,
}
_MIN_ARCHIVE_YEAR = 1996


class FactProvider:
    def __init__(self, context: BotContext) -> None:
        self._context = context
        self._history = HistoryStore(context.database)
        self._seconds_left = context.config.archive_time

    def link_status(self, url: str) -> LinkStatus:
        if pin := self._context.policy.pin_reason(url):
            return _STATUS_BY_PIN[pin]
        known = self._history.get(url)
        if known and known.health.state is HealthState.DEAD:
            return LinkStatus.DEAD
        is_alive = known and known.health.state is HealthState.ALIVE and known.outcome.verdict is Verdict.OK
        return LinkStatus.ALIVE if is_alive else LinkStatus.UNDECIDED

    async def resolve_queries(self, facts: LinkFacts, title: str, revisions: PageHistory) -> None:
        questions, facts.pending_queries = facts.pending_queries, {}
        for question in questions:
            if isinstance(question, ArchiveMatchQuery):
                facts.archive_matches[question] = await self._is_archive_match(question)
            else:
                facts.snapshots[question] = await self._find_snapshot(question, title, revisions)

    async def _is_archive_match(self, question: ArchiveMatchQuery) -> bool | None:
        context = self._context
        if not (context.archive_client.is_available and context.options.scan) or context.policy.skip_reason(
            question.archive_url
        ):
            return None
        return await self._with_time_limit(context.archive_client.is_copy(*question))

    async def _find_snapshot(
        self, question: SnapshotQuery, title: str, revisions: PageHistory
    ) -> Snapshot | NoSnapshot:
        context, url = self._context, question.url
        chosen = load_lookups(context.database, [url]).get(url)
        if chosen and chosen.sources == MANUAL_SOURCE and chosen.archive_url and chosen.captured_at:
            return Snapshot(chosen.archive_url, chosen.captured_at)
        if not context.archive_client.has_archives or context.policy.skip_reason(url) is Reason.EXCLUDED:
            return NoSnapshot.UNKNOWN
        target = await self._access_time(question, title, revisions)
        # Each day of access has its own best copy. The one under the bare URL is for the report.
        key = f"{url} {timestamps.format_timestamp(target)[:8]}"
        stored = load_lookups(context.database, [key, url])
        lookup, save = stored.get(key), question.is_live and context.options.archive_save
        if needs_lookup(lookup, context.archive_client.sources(save), time.time()):
            too_late = ArchiveLookup(
                LookupStatus.COULD_NOT_ASK, time.time(), "", detail="archive_time ran out"
            )
            lookup = (
                await self._with_time_limit(context.archive_client.look_up(url, target, save)) or too_late
            )
            has_copy = url in stored and stored[url].result is LookupStatus.FOUND
            for each in () if context.is_preview else [key] if has_copy else [key, url]:
                save_lookup(context.database, each, lookup)
        assert lookup
        if lookup.archive_url and lookup.captured_at:
            return Snapshot(lookup.archive_url, lookup.captured_at)
        return NoSnapshot.NONE if lookup.result is LookupStatus.NONE else NoSnapshot.UNKNOWN

    async def _access_time(self, question: SnapshotQuery, title: str, revisions: PageHistory) -> float:
        """When the author saw the page: on its access date, or else when the link entered the article."""
        if (day := question.access_date) and day.year >= _MIN_ARCHIVE_YEAR:
            start = datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()
            if start <= time.time():
                return start + DAY - 1
        if not title:
            return time.time()
        store = self._context.store
        entered: float | None = store.load_link_times(title, question.url)["entered"]
        if entered is None:
            # Someone may since have changed its scheme, or added a fragment.
            rest = question.written.partition("//")[2].partition("#")[0]
            first = await revisions.find_first_revision(
                lambda text: any(
                    contains_url(text, f"{scheme}//{rest}") for scheme in ("http:", "https:", "")
                )
            )
            entered = first.time if first else time.time()
            if not self._context.is_preview:
                store.record_link_times(title, question.url, entered=entered)
        return entered

    async def _with_time_limit(self, asking: Awaitable[T]) -> T | None:
        started = time.monotonic()
        try:
            return await asyncio.wait_for(asking, self._seconds_left)
        except TimeoutError:
            return None
        finally:
            self._seconds_left -= time.monotonic() - started
