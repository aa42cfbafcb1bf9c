"""How a version of an article treats each link. Comparing versions shows what was done, and what undone.

Keeps the bot from making a change again that a person has undone. The wiki's own history tells.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from linkspider.core.history.health import HealthState
from linkspider.store.history import HistoryStore
from linkspider.store.pins import find_stored_pins
from linkspider.store.reviews import Review, ReviewStatus, find_reviews, save_review
from linkspider.wiki.api.pages import PageHistory, Revision
from linkspider.wiki.bot.context import BotContext
from linkspider.wiki.bot.diffs import find_url_hunks
from linkspider.wiki.wikitext.parser import WikitextParseError
from linkspider.wiki.wikitext.references import Reference

LinkTrait = tuple[str, str]  # a URL, and something that is so of a reference to it
TraitCounts = Counter[LinkTrait]
LINKED = "linked"


def count_traits(references: Iterable[Reference]) -> TraitCounts:
    return Counter(
        (reference.url, trait) for reference in references for trait in _reference_traits(reference)
    )


def _reference_traits(reference: Reference) -> Iterator[str]:
    yield LINKED
    if reference.is_treated_as_dead:
        yield "dead"
    if reference.is_tagged:
        yield "tagged"
    if any(tag.is_permanent for tag in reference.tags):
        yield "permanently"
    if copy := reference.archive_link:
        yield "archived"
        yield f"archived at {copy.raw_url}"
        if copy.call:
            yield f"archived in {getattr(copy.call.role, 'names', [''])[0]}"


def find_reverted_traits(
    before: TraitCounts, after: TraitCounts, now: TraitCounts, planned: TraitCounts
) -> set[LinkTrait]:
    """Those that an earlier edit moved one way, that have moved back since, and that would be moved again."""
    raised = (after - before).keys() & (after - now).keys() & (planned - now).keys()
    lowered = (before - after).keys() & (now - after).keys() & (now - planned).keys()
    return raised | lowered


_MAX_BOT_EDITS = 20


class _RevertedChange(NamedTuple):
    edit: Revision
    trait: LinkTrait
    traits_after_edit: TraitCounts  # as the edit left the page
    current_count: int  # such references


class RevertGuard:
    def __init__(self, context: BotContext, title: str, revisions: PageHistory) -> None:
        self._context = context
        self._title = title
        self._revisions = revisions

    async def blocking_reviews(
        self, changed: Set[str], now: TraitCounts, planned: TraitCounts
    ) -> dict[str, Review]:
        """Of the URLs that are to be `changed`, those that must wait, each with the report that says so."""
        undone = await self._find_reverted_changes(now, planned)
        held = {}
        for url in sorted(changed):
            calls_it_dead = any(
                planned[url, trait] > now[url, trait] for trait in ("dead", "tagged", "archived")
            )
            review = await self._find_blocking_review(url, undone.get(url))
            if review := review or (
                self._find_accepted_review(url) if calls_it_dead and planned[url, "dead"] else None
            ):
                held[url] = review
        return held

    async def _find_blocking_review(self, url: str, undone: _RevertedChange | None) -> Review | None:
        context = self._context
        reviews = find_reviews(context.database, site=context.config.site_name, url=url)
        waiting = [
            each for each in reviews if each.standing is ReviewStatus.OPEN and each.title in ("", self._title)
        ]
        if undone is None:
            return next(iter(waiting), None)
        filed = next((each for each in reviews if each.bot_revision == undone.edit.id), None)
        if filed is None:
            undo = await self._revisions.find_first_revision(
                lambda text: self._parse_traits(text)[undone.trait] != undone.traits_after_edit[undone.trait],
                after=undone.edit.id,
            )
            if undo and await self._is_reference_deletion(undo, undone):
                return next(iter(waiting), None)
            return await self._create_review(url, undone, undo, waiting)
        if filed.standing is ReviewStatus.DECLINED or (
            filed.standing is ReviewStatus.ACCEPTED and self._died_since(filed)
        ):
            return next(iter(waiting), None)
        return filed

    def _find_accepted_review(self, url: str) -> Review | None:
        """A filed report that was accepted outweighs a tag, or a pin, that was there before."""
        context = self._context
        accepted = find_reviews(
            context.database,
            site=context.config.site_name,
            url=url,
            standing=ReviewStatus.ACCEPTED,
            bot_revision=None,
        )
        pins = (
            pin for pin in find_stored_pins(context.database, [url]) if pin.state is HealthState.PERMADEAD
        )
        pinned_at = max((pin.at or 0 for pin in pins), default=0)
        holding = (
            each for each in accepted if (each.reviewed_at or 0) > pinned_at and not self._died_since(each)
        )
        return next(holding, None)

    def _died_since(self, review: Review) -> bool:
        known = HistoryStore(self._context.database).get(review.url)
        return bool(
            known
            and known.health.state is HealthState.DEAD
            and known.health.first_failure > (review.reviewed_at or 0)
        )

    async def _is_reference_deletion(self, undo: Revision, undone: _RevertedChange) -> bool:
        """Whoever deletes a whole reference says nothing about its link."""
        then, linked = (
            self._parse_traits(await self._revisions.fetch_text(undo.id) or ""),
            (undone.trait[0], LINKED),
        )
        lost = undone.traits_after_edit - then
        return 0 < lost[undone.trait] <= lost[linked] and then[undone.trait] == undone.current_count

    async def _create_review(
        self, url: str, undone: _RevertedChange, undo: Revision | None, waiting: list[Review]
    ) -> Review:
        context = self._context
        user = undo.user if undo else "unknown"
        if context.options.scan and context.recheck:
            await context.recheck(url)
        known = HistoryStore(context.database).get(url)
        evidence = context.policy.pin_reason(url) or (known.outcome.reason if known else "")
        # Whoever has reported the link already need not be named in a second report.
        own = next((each for each in waiting if each.user == user and each.bot_revision is None), None)
        review = own or Review(
            context.config.site_name, url, user, time.time(), undo.comment if undo else "", self._title
        )
        facts = review._replace(
            bot_revision=undone.edit.id, undo_revision=undo.id if undo else None, evidence=evidence
        )
        if context.is_preview:
            return facts
        before, after = [
            await self._revisions.fetch_text(each) or "" for each in (undone.edit.parent_id, undone.edit.id)
        ]
        return save_review(context.database, facts._replace(undone=find_url_hunks(url, before, after)))

    async def _find_reverted_changes(
        self, now: TraitCounts, planned: TraitCounts
    ) -> dict[str, _RevertedChange]:
        """For each URL, the bot's latest edit that the planned one would repeat."""
        found: dict[str, _RevertedChange] = {}
        moved_since: set[LinkTrait] = set()  # by the bot itself, which may rightly take back its own change
        bot = self._context.config.bot_name
        for edit in (
            await self._revisions.revisions_by_user(bot, _MAX_BOT_EDITS) if bot and self._title else ()
        ):
            if (text := await self._revisions.fetch_text(edit.id)) is None:
                continue
            # If the revision before is hidden, all that the page had then counts as the bot's work.
            before = self._parse_traits(await self._revisions.fetch_text(edit.parent_id) or "")
            after = self._parse_traits(text)
            for trait in sorted(find_reverted_traits(before, after, now, planned) - moved_since):
                found.setdefault(trait[0], _RevertedChange(edit, trait, after, now[trait]))
            moved_since.update(before - after, after - before)
        return found

    def _parse_traits(self, text: str) -> TraitCounts:
        try:
            return count_traits(self._context.parse_article(text).references)
        except WikitextParseError:
            return TraitCounts()
