"""The repair of one article: plan it, hold back what was undone, and write it or propose it."""

from collections import Counter
from contextlib import suppress

from linkspider.judge.outcome import Reason
from linkspider.mediawiki.pages import Page, read_page
from linkspider.mediawiki.revisions import PageHistory
from linkspider.mediawiki.session import ConflictError, RefusedError
from linkspider.store.edits import Edit, Fate
from linkspider.wikibot.context import Context
from linkspider.wikibot.diffs import pieces_of, unified
from linkspider.wikibot.evidence import Evidence
from linkspider.wikibot.pen import Pen
from linkspider.wikibot.reverts import Reverts
from linkspider.wikitext.layout import UnparsableError
from linkspider.wikitext.messages import summary_of
from linkspider.wikitext.planning import Change, Facts, Life, NoCopy, applied
from linkspider.wikitext.references import Article
from linkspider.wikitext.treatment import treatment_of

_TRIES_PER_ARTICLE = 3


class Repairs:
    def __init__(self, context: Context, evidence: Evidence, pen: Pen) -> None:
        self._context = context
        self._evidence = evidence
        self._pen = pen

    async def repair(self, title: str) -> Edit | None:
        """None if there is nothing to do or to say."""
        for _ in range(_TRIES_PER_ARTICLE):
            await self._pen.wait_for_turn()
            self._context.read_pins()  # a report that is accepted meanwhile may have set one
            # Read now, so that little time is left for a conflict.
            page = await read_page(self._context.api, title)
            with suppress(ConflictError):
                return page and await self.repair_page(page)
        return self._skipped(title, "Others kept editing the page.")

    async def repair_page(self, page: Page) -> Edit | None:
        """A page with no title is a text that is on no wiki."""
        try:
            return await self._repair(page, self._skipped(page.title))
        except UnparsableError as error:
            return self._skipped(page.title, f"The page cannot be parsed: {error}.")

    def _skipped(self, title: str, *notes: str) -> Edit:
        return Edit(title, self._context.site.url_of(title), Fate.SKIPPED, "", list(notes), [])

    async def _repair(self, page: Page, edit: Edit) -> Edit | None:
        article = self._context.read(page.text)
        if article.bars_bot:
            return edit._replace(notes=["The page bars bots."])
        changes, notes = await self._plan(page, article)
        mode = "talk" if article.wants_talk_only else self._context.options.mode
        if mode == "talk" and changes and page.title:
            changes = [] if article.wants_no_talk else await self._pen.not_yet_posted(page, changes)
        if not changes:
            return edit._replace(notes=notes) if notes else None
        text, summary = applied(page.text, changes), summary_of(changes, self._context.dialect)
        diff = unified(page.title, page.text, text)
        edit = Edit(page.title, edit.url, Fate.PROPOSED, summary, notes, pieces_of(page.text, changes), diff)
        if not self._context.config.apply:
            return edit
        try:
            if mode == "talk":
                await self._pen.propose(page, changes)
                return edit._replace(fate=Fate.POSTED)
            describes = mode == "both" and not article.wants_no_talk
            return await self._pen.edit(page, text, edit, changes if describes else [])
        except RefusedError as error:
            return edit._replace(fate=Fate.SKIPPED, notes=[*notes, f"The wiki refused: {error}."])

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
            f"{url} is left alone: {review.user} has objected"
            + (f" (report {review.id}, {review.standing})." if review.id else ".")
            for url, review in held.items()
        ]
        return [each for each in changes if each.url not in unsettled and each.url not in held], notes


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
