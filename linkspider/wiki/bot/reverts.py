"""Keeps the bot from repeating a change that a person has reverted.

Each version of an article is reduced to counts of link traits, such as (URL, "tagged") or (URL, "archived").
Comparing the counts across the page's history shows what the bot did and what was undone, even in part or by
hand. A revert is filed as a review, a report of a false positive that a person accepts or declines, and the
change is blocked in the meantime.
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

LinkTrait = tuple[str, str]  # a URL, and one property of a reference to it
TraitCounts = Counter[LinkTrait]
LINKED = "linked"  # the trait that every reference has
_MAX_BOT_EDITS = 20  # how many of the bot's latest edits to a page are checked for reverts


def count_traits(references: Iterable[Reference]) -> TraitCounts:
    """Count the references that have each (URL, trait) pair."""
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
    if archive_link := reference.archive_link:
        yield "archived"
        yield f"archived at {archive_link.raw_url}"
        if archive_link.call:
            yield f"archived in {getattr(archive_link.call.role, 'names', [''])[0]}"


def find_reverted_traits(
    before: TraitCounts, after: TraitCounts, current: TraitCounts, planned: TraitCounts
) -> set[LinkTrait]:
    """Return the traits that an earlier edit changed, that were changed back, and that would change again.

    `before` and `after` are the page around that edit, and `planned` is the page after the new edit.
    """
    raised = (after - before).keys() & (after - current).keys() & (planned - current).keys()
    lowered = (before - after).keys() & (current - after).keys() & (current - planned).keys()
    return raised | lowered


class _RevertedChange(NamedTuple):
    """One trait that an edit by the bot changed, and that someone has changed back."""

    edit: Revision
    trait: LinkTrait
    traits_after_edit: TraitCounts
    current_count: int  # how many references have the trait now


class RevertGuard:
    """Finds the planned changes to one page that a person has reverted or objected to."""

    def __init__(self, context: BotContext, title: str, revisions: PageHistory) -> None:
        self._context = context
        self._title = title
        self._revisions = revisions

    async def blocking_reviews(
        self, changed_urls: Set[str], current: TraitCounts, planned: TraitCounts
    ) -> dict[str, Review]:
        """Return the URLs that must not be changed yet, each with the review that blocks it.

        A review is filed for each revert that has none yet.
        """
        reverted = await self._find_reverted_changes(current, planned)
        blocked = {}
        for url in sorted(changed_urls):
            adds_dead_trait = any(
                planned[url, trait] > current[url, trait] for trait in ("dead", "tagged", "archived")
            )
            review = await self._find_blocking_review(url, reverted.get(url))
            if review is None and adds_dead_trait and planned[url, "dead"]:
                review = self._find_accepted_review(url)
            if review:
                blocked[url] = review
        return blocked

    async def _find_blocking_review(self, url: str, reverted: _RevertedChange | None) -> Review | None:
        """Return the review of the revert if it blocks the change, or else any open review of the URL.

        The review of a revert stops blocking once it is declined, or if the link dies after it was accepted.
        """
        context = self._context
        reviews = find_reviews(context.database, site=context.config.site_name, url=url)
        open_reviews = [
            review
            for review in reviews
            if review.standing is ReviewStatus.OPEN and review.title in ("", self._title)
        ]
        if reverted is None:
            return next(iter(open_reviews), None)
        filed = next((review for review in reviews if review.bot_revision == reverted.edit.id), None)
        if filed is None:
            undo = await self._revisions.find_first_revision(
                lambda text: (
                    self._parse_traits(text)[reverted.trait] != reverted.traits_after_edit[reverted.trait]
                ),
                after=reverted.edit.id,
            )
            if undo and await self._is_reference_deletion(undo, reverted):
                return next(iter(open_reviews), None)
            return await self._create_review(url, reverted, undo, open_reviews)
        if filed.standing is ReviewStatus.DECLINED or (
            filed.standing is ReviewStatus.ACCEPTED and self._died_since(filed)
        ):
            return next(iter(open_reviews), None)
        return filed

    def _find_accepted_review(self, url: str) -> Review | None:
        """Return an accepted review, filed by hand, that still says that the link is not dead.

        Such a review overrides a dead-link tag, and any pin that is older than its acceptance.
        """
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
        still_valid = (
            review
            for review in accepted
            if (review.reviewed_at or 0) > pinned_at and not self._died_since(review)
        )
        return next(still_valid, None)

    def _died_since(self, review: Review) -> bool:
        """Return True if the link is dead, and began to fail after the review was decided."""
        known = HistoryStore(self._context.database).get(review.url)
        return bool(
            known
            and known.health.state is HealthState.DEAD
            and known.health.first_failure > (review.reviewed_at or 0)
        )

    async def _is_reference_deletion(self, undo: Revision, reverted: _RevertedChange) -> bool:
        """Return True if `undo` deleted the whole reference, which is no objection to the bot's change."""
        traits_after_undo = self._parse_traits(await self._revisions.fetch_text(undo.id) or "")
        lost = reverted.traits_after_edit - traits_after_undo
        url = reverted.trait[0]
        return (
            0 < lost[reverted.trait] <= lost[url, LINKED]
            and traits_after_undo[reverted.trait] == reverted.current_count
        )

    async def _create_review(
        self, url: str, reverted: _RevertedChange, undo: Revision | None, open_reviews: list[Review]
    ) -> Review:
        """Check the link again, and file a review in the name of the user who reverted the change."""
        context = self._context
        user = undo.user if undo else "unknown"
        if context.options.scan and context.recheck:
            await context.recheck(url)
        known = HistoryStore(context.database).get(url)
        evidence = context.policy.pin_reason(url) or (known.outcome.reason if known else "")
        # If this user has already reported the link, that review is extended and no second one is filed.
        existing = next(
            (review for review in open_reviews if review.user == user and review.bot_revision is None), None
        )
        review = existing or Review(
            context.config.site_name, url, user, time.time(), undo.comment if undo else "", self._title
        )
        review = review._replace(
            bot_revision=reverted.edit.id, undo_revision=undo.id if undo else None, evidence=evidence
        )
        if context.is_preview:
            return review
        before = await self._revisions.fetch_text(reverted.edit.parent_id) or ""
        after = await self._revisions.fetch_text(reverted.edit.id) or ""
        return save_review(context.database, review._replace(undone=find_url_hunks(url, before, after)))

    async def _find_reverted_changes(
        self, current: TraitCounts, planned: TraitCounts
    ) -> dict[str, _RevertedChange]:
        """Return, for each URL, the bot's latest reverted change that the planned edit would repeat."""
        found: dict[str, _RevertedChange] = {}
        bot_name = self._context.config.bot_name
        if not (bot_name and self._title):
            return found
        # The traits that a later edit by the bot changed. It is no revert if the bot undoes its own change.
        changed_later: set[LinkTrait] = set()
        for edit in await self._revisions.revisions_by_user(bot_name, _MAX_BOT_EDITS):
            text = await self._revisions.fetch_text(edit.id)
            if text is None:
                continue
            # If the previous revision is hidden, everything on the page counts as the bot's work.
            before = self._parse_traits(await self._revisions.fetch_text(edit.parent_id) or "")
            after = self._parse_traits(text)
            for trait in sorted(find_reverted_traits(before, after, current, planned) - changed_later):
                found.setdefault(trait[0], _RevertedChange(edit, trait, after, current[trait]))
            changed_later.update(before - after, after - before)
        return found

    def _parse_traits(self, text: str) -> TraitCounts:
        try:
            return count_traits(self._context.parse_article(text).references)
        except WikitextParseError:
            return TraitCounts()
