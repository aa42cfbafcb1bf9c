"""Every write to the wiki: at the set pace, never while the bot is switched off, and never twice."""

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
    def __init__(self, context: BotContext) -> None:
        self._context = context
        self._last_write = float("-inf")

    async def wait_for_edit_delay(self) -> None:
        await asyncio.sleep(max(0, self._last_write + self._context.options.edit_delay - time.monotonic()))

    async def edit(
        self, page: WikiPage, text: str, edit: Edit, to_describe: Sequence[ReferenceChange]
    ) -> Edit:
        """The intent is stored first, since the run may end before it hears that the wiki took the edit."""
        lines = [(change.url, change.kind, change.archive_url) for change in to_describe]
        intent = {"edit": edit, "namespace": page.namespace, "base": page.revision_id, "lines": lines}
        self._context.store.update(intent=intent)
        await self.wait_for_edit_delay()
        revision = await self._context.session.edit(page, text, edit.summary, self._before_write)
        return await self._finish_edit(edit._replace(revision=revision), page.namespace, to_describe)

    async def recover_interrupted_edit(self) -> Edit | None:
        """Gives the edit that an earlier run made and could not see through, if there is one."""
        context = self._context
        if not (context.config.apply and (intent := context.store.load().intent)):
            return None
        edit = Edit._make(intent["edit"])
        own = await PageHistory(context.api, edit.title).revisions_by_user(context.config.bot_name, 1)
        if not (own and own[0].id > intent["base"]):
            return None
        changes = [
            ReferenceChange(url, ChangeKind(kind), [], archive_url)
            for url, kind, archive_url in intent["lines"]
        ]
        return await self._finish_edit(edit._replace(revision=own[0].id), intent["namespace"], changes)

    async def propose(self, page: WikiPage, changes: Sequence[ReferenceChange]) -> None:
        await self._post_to_talk_page(page.title, page.namespace, changes, None)

    async def unposted_changes(
        self, page: WikiPage, changes: Sequence[ReferenceChange]
    ) -> list[ReferenceChange]:
        """The talk page may have been cleared since, and the database may have missed the post."""
        _, talk = await self._fetch_talk_page(page.title, page.namespace)
        store = self._context.store
        unmarked = (change for change in changes if talk_marker(change.url) not in talk)
        return [change for change in unmarked if not store.load_link_times(page.title, change.url)["posted"]]

    async def _finish_edit(self, edit: Edit, namespace: int, changes: Sequence[ReferenceChange]) -> Edit:
        try:
            if changes and edit.revision:
                await self._post_to_talk_page(edit.title, namespace, changes, edit.revision)
        except EditRejectedError as error:
            edit = edit._replace(notes=[*edit.notes, f"No note on the talk page: {error}."])
        return edit._replace(fate=EditStatus.EDITED)

    async def _fetch_talk_page(self, title: str, namespace: int) -> tuple[str | None, str]:
        """Its title and its text, behind any redirect; unless that leads out of the talk pages."""
        site, api = self._context.site, self._context.api
        usual = site.talk_title(title, namespace)
        found, missing = await resolve_titles(api, [usual] if usual else [])
        talk_title = next(filter(site.is_talk_page, found + missing), None)
        talk = await fetch_page(api, talk_title) if talk_title and found else None
        return talk_title, talk.text if talk else ""

    async def _post_to_talk_page(
        self, title: str, namespace: int, changes: Sequence[ReferenceChange], revision: int | None
    ) -> None:
        context = self._context
        await self.wait_for_edit_delay()
        talk_title, talk = await self._fetch_talk_page(title, namespace)
        if talk_title is None:
            raise EditRejectedError("the page has no talk page")
        if context.excludes_bot(talk):
            raise EditRejectedError("the talk page bars bots")
        if not (revision and talk_marker(revision) in talk):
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
        if not self._context.store.load().is_on:
            raise LinkspiderError(bot_disabled_message(self._context.config.start_url))
        self._last_write = time.monotonic()
