"""Makes all the bot's writes to the wiki: edits to articles, and messages on their talk pages.

A talk page is the discussion page that belongs to an article.
"""

import asyncio
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from linkspider.errors import LinkspiderError
from linkspider.store.wikis import Edit, EditStatus
from linkspider.wiki.api.pages import PageHistory, WikiPage, fetch_page, resolve_titles
from linkspider.wiki.api.session import EditConflictError, EditRejectedError
from linkspider.wiki.bot.context import BotContext
from linkspider.wiki.wikitext.messages import talk_marker, talk_message
from linkspider.wiki.wikitext.planner import ReferenceChange
from linkspider.wiki.wikitext.profile import ChangeKind


def bot_disabled_message(api: str) -> str:
    return f"the bot is switched off for this wiki; 'linkspider wiki-settings {api} --on' lets it edit again"


class WikiEditor:
    """Writes to the wiki, `edit_delay` apart, never twice, and never while the bot is switched off."""

    def __init__(self, context: BotContext) -> None:
        self._context = context
        self._last_write = float("-inf")

    async def wait_for_edit_delay(self) -> None:
        await asyncio.sleep(max(0, self._last_write + self._context.options.edit_delay - time.monotonic()))

    async def edit(
        self, page: WikiPage, text: str, edit: Edit, talk_changes: Sequence[ReferenceChange]
    ) -> Edit:
        """Save `text` as the page's new text, and describe any `talk_changes` on its talk page.

        Return `edit` with its status and revision. The intent to edit is stored first, because the run may
        end before the wiki's reply arrives; `recover_interrupted_edit` then finishes the work.
        """
        lines = [(change.url, change.kind, change.archive_url) for change in talk_changes]
        intent = {"edit": edit, "namespace": page.namespace, "base": page.revision_id, "lines": lines}
        self._context.store.update(intent=intent)
        await self.wait_for_edit_delay()
        revision = await self._context.session.edit(page, text, edit.summary, self._before_write)
        return await self._finish_edit(edit._replace(revision=revision), page.namespace, talk_changes)

    async def recover_interrupted_edit(self) -> Edit | None:
        """Finish and return the edit that an earlier run saved on the wiki but did not record, if any."""
        context = self._context
        if not context.config.apply:
            return None
        intent = context.store.load().intent
        if not intent:
            return None
        edit = Edit._make(intent["edit"])
        latest = await PageHistory(context.api, edit.title).revisions_by_user(context.config.bot_name, 1)
        if not (latest and latest[0].id > intent["base"]):
            return None
        changes = [
            ReferenceChange(url, ChangeKind(kind), [], archive_url)
            for url, kind, archive_url in intent["lines"]
        ]
        return await self._finish_edit(edit._replace(revision=latest[0].id), intent["namespace"], changes)

    async def propose(self, page: WikiPage, changes: Sequence[ReferenceChange]) -> None:
        """Suggest the changes on the talk page, without editing the article."""
        await self._post_to_talk_page(page.title, page.namespace, changes, None)

    async def unposted_changes(
        self, page: WikiPage, changes: Sequence[ReferenceChange]
    ) -> list[ReferenceChange]:
        """Return the changes whose links the bot has not yet mentioned on the talk page.

        Both the talk page and the database are checked: the page may have been cleared since, and the
        database may have missed a post.
        """
        _, talk_text = await self._fetch_talk_page(page.title, page.namespace)
        store = self._context.store
        unmarked = (change for change in changes if talk_marker(change.url) not in talk_text)
        return [change for change in unmarked if not store.load_link_times(page.title, change.url)["posted"]]

    async def _finish_edit(self, edit: Edit, namespace: int, changes: Sequence[ReferenceChange]) -> Edit:
        """Describe a saved edit on the talk page if there are `changes`, and return it marked as edited."""
        try:
            if changes and edit.revision:
                await self._post_to_talk_page(edit.title, namespace, changes, edit.revision)
        except EditRejectedError as error:
            edit = edit._replace(notes=[*edit.notes, f"No note on the talk page: {error}."])
        return edit._replace(fate=EditStatus.EDITED)

    async def _fetch_talk_page(self, title: str, namespace: int) -> tuple[str | None, str]:
        """Return the title and text of a page's talk page, following redirects.

        The title is None if there can be no talk page, or if it redirects to another kind of page.
        """
        site, api = self._context.site_info, self._context.api
        default_title = site.talk_title(title, namespace)
        found, missing = await resolve_titles(api, [default_title] if default_title else [])
        talk_title = next(filter(site.is_talk_page, found + missing), None)
        talk_page = await fetch_page(api, talk_title) if talk_title and found else None
        return talk_title, talk_page.text if talk_page else ""

    async def _post_to_talk_page(
        self, title: str, namespace: int, changes: Sequence[ReferenceChange], revision: int | None
    ) -> None:
        """Post about the changes made in `revision`, unless that was done. With no revision, propose them."""
        context = self._context
        await self.wait_for_edit_delay()
        talk_title, talk_text = await self._fetch_talk_page(title, namespace)
        if talk_title is None:
            raise EditRejectedError("the page has no talk page")
        if context.excludes_bot(talk_text):
            raise EditRejectedError("the talk page bars bots")
        if not (revision and talk_marker(revision) in talk_text):
            today = datetime.fromtimestamp(time.time(), UTC).date()
            heading, text = talk_message(title, changes, revision, context.dialect, today)
            summary = context.dialect.profile.messages.talk_summary
            try:
                await context.session.add_section(talk_title, heading, text, summary, self._before_write)
            except EditConflictError:
                raise EditRejectedError("someone else was writing on the talk page") from None
        for change in changes:
            context.store.record_link_times(title, change.url, posted=time.time())

    def _before_write(self) -> None:
        """Raise if the bot has been switched off, and restart the edit delay. Runs before every attempt."""
        if not self._context.store.load().is_on:
            raise LinkspiderError(bot_disabled_message(self._context.config.start_url))
        self._last_write = time.monotonic()
