"""Keeps the bot from making a change again that a person has undone. The wiki's own history tells."""

import time
from collections.abc import Set
from typing import NamedTuple

from linkspider.history.health import State
from linkspider.mediawiki.revisions import PageHistory, Revision
from linkspider.store.history import History
from linkspider.store.pins import stored_pins_on
from linkspider.store.reviews import Review, Standing, find_reviews, save_review
from linkspider.wikibot.context import Context
from linkspider.wikibot.diffs import lines_about
from linkspider.wikitext.layout import UnparsableError
from linkspider.wikitext.treatment import LINKED, Trait, Treatment, treatment_of, undone_traits

_OWN_EDITS_SEARCHED = 20


class _Undone(NamedTuple):
    edit: Revision
    trait: Trait
    left: Treatment  # as the edit left the page
    now: int  # such references


class Reverts:
    def __init__(self, context: Context, title: str, revisions: PageHistory) -> None:
        self._context = context
        self._title = title
        self._revisions = revisions

    async def holds(self, changed: Set[str], now: Treatment, planned: Treatment) -> dict[str, Review]:
        """Of the URLs that are to be `changed`, those that must wait, each with the report that says so."""
        undone = await self._undone(now, planned)
        held = {}
        for url in sorted(changed):
            calls_it_dead = any(
                planned[url, trait] > now[url, trait] for trait in ("dead", "tagged", "archived")
            )
            review = await self._hold_on(url, undone.get(url))
            if review := review or (
                self._vouching_for(url) if calls_it_dead and planned[url, "dead"] else None
            ):
                held[url] = review
        return held

    async def _hold_on(self, url: str, undone: _Undone | None) -> Review | None:
        context = self._context
        reviews = find_reviews(context.database, site=context.config.site_name, url=url)
        waiting = [
            each for each in reviews if each.standing is Standing.OPEN and each.title in ("", self._title)
        ]
        if undone is None:
            return next(iter(waiting), None)
        filed = next((each for each in reviews if each.bot_revision == undone.edit.id), None)
        if filed is None:
            undo = await self._revisions.first_where(
                lambda text: self._treatment_in(text)[undone.trait] != undone.left[undone.trait],
                after=undone.edit.id,
            )
            if undo and await self._only_deleted(undo, undone):
                return next(iter(waiting), None)
            return await self._file(url, undone, undo, waiting)
        if filed.standing is Standing.DECLINED or (
            filed.standing is Standing.ACCEPTED and self._died_since(filed)
        ):
            return next(iter(waiting), None)
        return filed

    def _vouching_for(self, url: str) -> Review | None:
        """A filed report that was accepted outweighs a tag, or a pin, that was there before."""
        context = self._context
        accepted = find_reviews(
            context.database,
            site=context.config.site_name,
            url=url,
            standing=Standing.ACCEPTED,
            bot_revision=None,
        )
        pins = (pin for pin in stored_pins_on(context.database, [url]) if pin.state is State.PERMADEAD)
        pinned_at = max((pin.at or 0 for pin in pins), default=0)
        holding = (
            each for each in accepted if (each.reviewed_at or 0) > pinned_at and not self._died_since(each)
        )
        return next(holding, None)

    def _died_since(self, review: Review) -> bool:
        known = History(self._context.database).recall(review.url)
        return bool(
            known
            and known.health.state is State.DEAD
            and known.health.first_failure > (review.reviewed_at or 0)
        )

    async def _only_deleted(self, undo: Revision, undone: _Undone) -> bool:
        """Whoever deletes a whole reference says nothing about its link."""
        then, linked = (
            self._treatment_in(await self._revisions.text_of(undo.id) or ""),
            (undone.trait[0], LINKED),
        )
        lost = undone.left - then
        return 0 < lost[undone.trait] <= lost[linked] and then[undone.trait] == undone.now

    async def _file(self, url: str, undone: _Undone, undo: Revision | None, waiting: list[Review]) -> Review:
        context = self._context
        user = undo.user if undo else "unknown"
        if context.options.scan and context.scan_again:
            await context.scan_again(url)
        known = History(context.database).recall(url)
        evidence = context.policy.pinned(url) or (known.outcome.reason if known else "")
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
            await self._revisions.text_of(each) or "" for each in (undone.edit.parent, undone.edit.id)
        ]
        return save_review(context.database, facts._replace(undone=lines_about(url, before, after)))

    async def _undone(self, now: Treatment, planned: Treatment) -> dict[str, _Undone]:
        """For each URL, the bot's latest edit that the planned one would repeat."""
        found: dict[str, _Undone] = {}
        moved_since: set[Trait] = set()  # by the bot itself, which may rightly take back its own change
        bot = self._context.config.bot_name
        for edit in await self._revisions.by(bot, _OWN_EDITS_SEARCHED) if bot and self._title else ():
            if (text := await self._revisions.text_of(edit.id)) is None:
                continue
            # If the revision before is hidden, all that the page had then counts as the bot's work.
            before = self._treatment_in(await self._revisions.text_of(edit.parent) or "")
            after = self._treatment_in(text)
            for trait in sorted(undone_traits(before, after, now, planned) - moved_since):
                found.setdefault(trait[0], _Undone(edit, trait, after, now[trait]))
            moved_since.update(before - after, after - before)
        return found

    def _treatment_in(self, text: str) -> Treatment:
        try:
            return treatment_of(self._context.read(text).references)
        except UnparsableError:
            return Treatment()
