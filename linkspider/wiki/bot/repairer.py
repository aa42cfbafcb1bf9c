"""The repair of one article: plan it, hold back what was undone, and write it or propose it."""

from collections import Counter
from contextlib import suppress

from linkspider.core.checks.outcome import Reason
from linkspider.store.wikis import Edit, EditStatus
from linkspider.wiki.api.pages import PageHistory, WikiPage, fetch_page
from linkspider.wiki.api.session import EditConflictError, EditRejectedError
from linkspider.wiki.bot.context import BotContext
from linkspider.wiki.bot.diffs import change_excerpts, page_diff
from linkspider.wiki.bot.editor import WikiEditor
from linkspider.wiki.bot.facts import FactProvider
from linkspider.wiki.bot.reverts import RevertGuard, count_traits
from linkspider.wiki.wikitext.messages import edit_summary
from linkspider.wiki.wikitext.parser import WikitextParseError
from linkspider.wiki.wikitext.planner import LinkFacts, LinkStatus, NoSnapshot, ReferenceChange, apply_changes
from linkspider.wiki.wikitext.references import Article

_MAX_EDIT_ATTEMPTS = 3


class ArticleRepairer:
    def __init__(self, context: BotContext, evidence: FactProvider, pen: WikiEditor) -> None:
        self._context = context
        self._fact_provider = evidence
        self._editor = pen

    async def repair(self, title: str) -> Edit | None:
        """None if there is nothing to do or to say."""
        for _ in range(_MAX_EDIT_ATTEMPTS):
            await self._editor.wait_for_edit_delay()
            self._context.reload_pins()  # a report that is accepted meanwhile may have set one
            # Read now, so that little time is left for a conflict.
            page = await fetch_page(self._context.api, title)
            with suppress(EditConflictError):
                return page and await self.repair_page(page)
        return self._skipped_edit(title, "Others kept editing the page.")

    async def repair_page(self, page: WikiPage) -> Edit | None:
        """A page with no title is a text that is on no wiki."""
        try:
            return await self._repair(page, self._skipped_edit(page.title))
        except WikitextParseError as error:
            return self._skipped_edit(page.title, f"The page cannot be parsed: {error}.")

    def _skipped_edit(self, title: str, *notes: str) -> Edit:
        return Edit(title, self._context.site.page_url(title), EditStatus.SKIPPED, "", list(notes), [])

    async def _repair(self, page: WikiPage, edit: Edit) -> Edit | None:
        article = self._context.parse_article(page.text)
        if article.excludes_bot:
            return edit._replace(notes=["The page bars bots."])
        changes, notes = await self._plan(page, article)
        mode = "talk" if article.wants_talk_only else self._context.options.mode
        if mode == "talk" and changes and page.title:
            changes = [] if article.wants_no_talk else await self._editor.unposted_changes(page, changes)
        if not changes:
            return edit._replace(notes=notes) if notes else None
        text, summary = apply_changes(page.text, changes), edit_summary(changes, self._context.dialect)
        diff = page_diff(page.title, page.text, text)
        edit = Edit(
            page.title,
            edit.url,
            EditStatus.PROPOSED,
            summary,
            notes,
            change_excerpts(page.text, changes),
            diff,
        )
        if not self._context.config.apply:
            return edit
        try:
            if mode == "talk":
                await self._editor.propose(page, changes)
                return edit._replace(fate=EditStatus.POSTED)
            describes = mode == "both" and not article.wants_no_talk
            return await self._editor.edit(page, text, edit, changes if describes else [])
        except EditRejectedError as error:
            return edit._replace(fate=EditStatus.SKIPPED, notes=[*notes, f"The wiki refused: {error}."])

    async def _plan(self, page: WikiPage, article: Article) -> tuple[list[ReferenceChange], list[str]]:
        context, planner = self._context, self._context.make_planner()
        facts, revisions = LinkFacts(self._fact_provider.link_status), PageHistory(context.api, page.title)
        changes = planner.plan_changes(article, facts)
        while facts.pending_queries:
            await self._fact_provider.resolve_queries(facts, page.title, revisions)
            changes = planner.plan_changes(article, facts)
        changes = [each for each in changes if context.policy.skip_reason(each.url) is not Reason.EXCLUDED]
        notes = _skipped_link_notes(article, facts)
        if not changes:
            return [], notes

        # The last line of defence against markup that we have misread.
        after = context.parse_article(apply_changes(page.text, changes))
        if Counter(each.url for each in after.references) != Counter(each.url for each in article.references):
            raise WikitextParseError("the edit would change which links it has")
        changed = {change.url for change in changes}
        unsettled = changed & {change.url for change in planner.plan_changes(after, facts)}
        notes += [f"{url} is left alone: the change would not settle it." for url in sorted(unsettled)]

        treatments = count_traits(article.references), count_traits(after.references)
        held = await RevertGuard(context, page.title, revisions).blocking_reviews(
            changed - unsettled, *treatments
        )
        notes += [
            f"{url} is left alone: {review.user} has objected"
            + (f" (report {review.id}, {review.standing})." if review.id else ".")
            for url, review in held.items()
        ]
        return [each for each in changes if each.url not in unsettled and each.url not in held], notes


def _skipped_link_notes(article: Article, facts: LinkFacts) -> list[str]:
    """Dead links that get no change, where a person may wonder why."""
    unasked = {
        each.url for each, copy in facts.snapshots.items() if copy is NoSnapshot.UNKNOWN and not each.is_live
    }
    flawed = (
        each
        for each in article.references
        if each.unsafe_reason and not (each.archive_link or each.is_ignored)
    )
    return [
        *(f"{url} is left alone for now: no archive could be asked." for url in sorted(unasked)),
        *dict.fromkeys(
            f"{each.url} is left alone: {each.unsafe_reason}."
            for each in flawed
            if facts.link_status(each.url) is LinkStatus.DEAD
        ),
    ]
