"""Looks up the facts that the planner needs, in the link history, the archives and the page's revisions."""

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
    """Gives the status of links and answers the planner's queries, within the run's `archive_time`."""

    def __init__(self, context: BotContext) -> None:
        self._context = context
        self._history = HistoryStore(context.database)
        self._seconds_left = context.config.archive_time

    def link_status(self, url: str) -> LinkStatus:
        """Return the link's status according to its pin, or else to its stored history."""
        if pin := self._context.policy.pin_reason(url):
            return _STATUS_BY_PIN[pin]
        known = self._history.get(url)
        if known and known.health.state is HealthState.DEAD:
            return LinkStatus.DEAD
        is_alive = known and known.health.state is HealthState.ALIVE and known.outcome.verdict is Verdict.OK
        return LinkStatus.ALIVE if is_alive else LinkStatus.UNDECIDED

    async def resolve_queries(self, facts: LinkFacts, title: str, revisions: PageHistory) -> None:
        """Answer the pending queries of `facts`, and store the results in it."""
        queries, facts.pending_queries = facts.pending_queries, {}
        for query in queries:
            if isinstance(query, ArchiveMatchQuery):
                facts.archive_matches[query] = await self._is_archive_match(query)
            else:
                facts.snapshots[query] = await self._find_snapshot(query, title, revisions)

    async def _is_archive_match(self, query: ArchiveMatchQuery) -> bool | None:
        """Return whether the archive URL is a copy of the link, or None if that cannot be found out."""
        context = self._context
        if not (context.archive_client.is_available and context.options.scan):
            return None
        if context.policy.skip_reason(query.archive_url):
            return None
        return await self._with_time_limit(context.archive_client.is_copy(*query))

    async def _find_snapshot(
        self, query: SnapshotQuery, title: str, revisions: PageHistory
    ) -> Snapshot | NoSnapshot:
        """Return the snapshot that a person has chosen, or else the best one for the link's access time."""
        context, url = self._context, query.url
        chosen = load_lookups(context.database, [url]).get(url)
        if chosen and chosen.sources == MANUAL_SOURCE and chosen.archive_url and chosen.captured_at:
            return Snapshot(chosen.archive_url, chosen.captured_at)
        if not context.archive_client.has_archives or context.policy.skip_reason(url) is Reason.EXCLUDED:
            return NoSnapshot.UNKNOWN
        target = await self._access_time(query, title, revisions)
        # The best snapshot depends on the access date, so the cache key includes it. The report reads the
        # lookup that is stored under the URL alone.
        key = f"{url} {timestamps.format_timestamp(target)[:8]}"
        stored = load_lookups(context.database, [key, url])
        lookup, save = stored.get(key), query.is_live and context.options.archive_save
        if needs_lookup(lookup, context.archive_client.sources(save), time.time()):
            timed_out = ArchiveLookup(
                LookupStatus.UNAVAILABLE, time.time(), "", detail="archive_time ran out"
            )
            lookup = (
                await self._with_time_limit(context.archive_client.look_up(url, target, save)) or timed_out
            )
            if not context.is_preview:
                save_lookup(context.database, key, lookup)
                has_snapshot = url in stored and stored[url].result is LookupStatus.FOUND
                if not has_snapshot:
                    save_lookup(context.database, url, lookup)
        assert lookup
        if lookup.archive_url and lookup.captured_at:
            return Snapshot(lookup.archive_url, lookup.captured_at)
        return NoSnapshot.NONE if lookup.result is LookupStatus.NONE else NoSnapshot.UNKNOWN

    async def _access_time(self, query: SnapshotQuery, title: str, revisions: PageHistory) -> float:
        """Return when the author saw the linked page: its access date, or else when the link was added."""
        day = query.access_date
        if day and day.year >= _MIN_ARCHIVE_YEAR:
            start = datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()
            if start <= time.time():
                return start + DAY - 1
        if not title:
            return time.time()
        store = self._context.store
        added_at: float | None = store.load_link_times(title, query.url)["entered"]
        if added_at is None:
            # Someone may since have changed the link's scheme or added a fragment, so both are ignored.
            bare_url = query.raw_url.partition("//")[2].partition("#")[0]
            first = await revisions.find_first_revision(
                lambda text: any(
                    contains_url(text, f"{scheme}//{bare_url}") for scheme in ("http:", "https:", "")
                )
            )
            added_at = first.time if first else time.time()
            if not self._context.is_preview:
                store.record_link_times(title, query.url, entered=added_at)
        return added_at

    async def _with_time_limit(self, awaitable: Awaitable[T]) -> T | None:
        """Await an archive request, or return None once the run's `archive_time` is used up."""
        started = time.monotonic()
        try:
            return await asyncio.wait_for(awaitable, self._seconds_left)
        except TimeoutError:
            return None
        finally:
            self._seconds_left -= time.monotonic() - started
