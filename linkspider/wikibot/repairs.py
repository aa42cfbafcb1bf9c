"""The repair of one article: plan it, hold back what was undone, and write it or propose it."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from linkspider.errors import LinkspiderError
from linkspider.judge.outcome import Reason
from linkspider.mediawiki.pages import Page, read_page
from linkspider.mediawiki.revisions import PageHistory
from linkspider.mediawiki.session import ConflictError, RefusedError
from linkspider.store.edits import Edit, Fate
from linkspider.wikibot.context import Context
from linkspider.wikibot.diffs import pieces_of, unified
from linkspider.wikibot.evidence import Evidence
from linkspider.wikibot.reverts import Reverts
from linkspider.wikitext.layout import UnparsableError
from linkspider.wikitext.messages import marker_of, summary_of, talk_note
from linkspider.wikitext.planning import Change, Facts, Life, NoCopy, applied
from linkspider.wikitext.references import Article
from linkspider.wikitext.treatment import treatment_of

_TRIES_PER_ARTICLE = 3


class Repairs:
    def __init__(self, context: Context, evidence: Evidence) -> None:
        self._context = context
        self._evidence = evidence
        self._last_write = float("-inf")

    async def repair(self, title: str) -> Edit | None:
        """None if there is nothing to do or to say."""
        skipped = Edit(title, self._context.site.url_of(title), Fate.SKIPPED, "", [], [])
        for _ in range(_TRIES_PER_ARTICLE):
            # Read now, so that little time is left for a conflict.
            page = await read_page(self._context.api, title)
            try:
                return page and await self._repair(page, skipped)
            except ConflictError:
                continue
            except UnparsableError as error:
                return skipped._replace(notes=[f"The page cannot be parsed: {error}."])
        return skipped._replace(notes=["Others kept editing the page."])

    async def _repair(self, page: Page, edit: Edit) -> Edit | None:
        article = self._context.read(page.text)
        if article.bars_bot:
            return edit._replace(notes=["The page bars bots."])
        changes, notes = await self._plan(page, article)
        mode = "talk" if article.wants_talk_only else self._context.options.mode
        if mode == "talk" and changes:
            changes = [] if article.wants_no_talk else await self._not_yet_posted(page, changes)
        if not changes:
            return edit._replace(notes=notes) if notes else None
        text, summary = applied(page.text, changes), summary_of(changes, self._context.dialect)
        diff = unified(page.title, page.text, text)
        edit = Edit(page.title, edit.url, Fate.PROPOSED, summary, notes, pieces_of(page.text, changes), diff)
        if not self._context.config.apply:
            return edit
        try:
            if mode != "talk":
                await self._wait_for_turn()
                revision = await self._context.session.edit(page, text, summary, self._before_writing)
                edit = edit._replace(fate=Fate.EDITED, revision=revision)
            if mode == "talk" or (mode == "both" and edit.revision and not article.wants_no_talk):
                await self._post(page, changes, edit.revision)
        except RefusedError as error:
            if edit.fate is Fate.EDITED:
                return edit._replace(notes=[*notes, f"No note on the talk page: {error}."])
            return edit._replace(fate=Fate.SKIPPED, notes=[*notes, f"The wiki refused: {error}."])
        return edit._replace(fate=Fate.POSTED) if mode == "talk" else edit

    async def _plan(self, page: Page, article: Article) -> tuple[list[Change], list[str]]:
        context, planner = self._context, self._context.planner()
        facts, revisions = Facts(self._evidence.life_of), PageHistory(context.api, page.title)
        changes = planner.changes(article, facts)
        while facts.questions:
            await self._evidence.answer(facts, page.title, revisions)
            changes = planner.changes(article, facts)
        changes = [each for each in changes if context.policy.refusal(each.url) is not Reason.EXCLUDED]
        notes = _left_alone(article, facts)
        if not changes:
            return [], notes

        # The last line of defence against markup that we have misread.
        after = context.read(applied(page.text, changes))
        if Counter(each.url for each in after.references) != Counter(each.url for each in article.references):
            raise UnparsableError("the edit would change which links it has")
        changed = {change.url for change in changes}
        unsettled = changed & {change.url for change in planner.changes(after, facts)}
        notes += [f"{url} is left alone: the change would not settle it." for url in sorted(unsettled)]

        treatments = treatment_of(article.references), treatment_of(after.references)
        held = await Reverts(context, page.title, revisions).holds(changed - unsettled, *treatments)
        notes += [
            f"{url} is left alone: {review.user} has objected (report {review.id}, {review.standing})."
            for url, review in held.items()
        ]
        return [each for each in changes if each.url not in unsettled and each.url not in held], notes

    async def _talk_text(self, page: Page) -> str:
        title = self._context.site.talk_title(page.title, page.namespace)
        talk = await read_page(self._context.api, title, follow=True) if title else None
        return talk.text if talk else ""

    async def _not_yet_posted(self, page: Page, changes: Sequence[Change]) -> list[Change]:
        """The talk page may have been cleared since, and the database may have missed the post."""
        talk, store = await self._talk_text(page), self._context.store
        unmarked = (change for change in changes if marker_of(change.url) not in talk)
        return [change for change in unmarked if not store.about_link(page.title, change.url)["posted"]]

    async def _post(self, page: Page, changes: Sequence[Change], revision: int | None) -> None:
        context = self._context
        title = context.site.talk_title(page.title, page.namespace)
        if title is None:
            raise RefusedError("the page has no talk page")
        if context.bars_bot(await self._talk_text(page)):
            raise RefusedError("the talk page bars bots")
        today = datetime.fromtimestamp(time.time(), UTC).date()
        heading, text = talk_note(page.title, changes, revision, context.dialect, today)
        await self._wait_for_turn()
        try:
            await context.session.post(
                title, heading, text, context.dialect.profile.messages.talk_summary, self._before_writing
            )
        except ConflictError:
            raise RefusedError("someone else was writing on the talk page") from None
        for change in changes:
            context.store.note_link(page.title, change.url, posted=time.time())

    async def _wait_for_turn(self) -> None:
        await asyncio.sleep(max(0, self._last_write + self._context.options.edit_delay - time.monotonic()))

    def _before_writing(self) -> None:
        if not self._context.store.load().is_on:
            raise LinkspiderError(switched_off(self._context.config.start_url))
        self._last_write = time.monotonic()


def switched_off(api: str) -> str:
    return f"the bot is switched off for this wiki; 'linkspider wiki-settings {api} --on' lets it edit again"


def _left_alone(article: Article, facts: Facts) -> list[str]:
    """Dead links that get no change, where a person may wonder why."""
    unasked = {each.url for each, copy in facts.copies.items() if copy is NoCopy.UNKNOWN and not each.is_live}
    flawed = (each for each in article.references if each.flaw and not (each.copy or each.is_ignored))
    return [
        *(f"{url} is left alone for now: no archive could be asked." for url in sorted(unasked)),
        *dict.fromkeys(
            f"{each.url} is left alone: {each.flaw}."
            for each in flawed
            if facts.life_of(each.url) is Life.DEAD
        ),
    ]
