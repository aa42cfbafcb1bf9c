"""Every write to the wiki: at the set pace, never while the bot is switched off, and never twice."""

import asyncio
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from linkspider.errors import LinkspiderError
from linkspider.mediawiki.pages import Page, read_page, real_titles
from linkspider.mediawiki.revisions import PageHistory
from linkspider.mediawiki.session import ConflictError, RefusedError
from linkspider.store.edits import Edit, Fate
from linkspider.wikibot.context import Context
from linkspider.wikitext.messages import marker_of, talk_note
from linkspider.wikitext.planning import Change
from linkspider.wikitext.profile import Kind


def switched_off(api: str) -> str:
    return f"the bot is switched off for this wiki; 'linkspider wiki-settings {api} --on' lets it edit again"


class Pen:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._last_write = float("-inf")

    async def wait_for_turn(self) -> None:
        await asyncio.sleep(max(0, self._last_write + self._context.options.edit_delay - time.monotonic()))

    async def edit(self, page: Page, text: str, edit: Edit, to_describe: Sequence[Change]) -> Edit:
        """The intent is stored first, since the run may end before it hears that the wiki took the edit."""
        lines = [(change.url, change.kind, change.archive_url) for change in to_describe]
        intent = {"edit": edit, "namespace": page.namespace, "base": page.revision, "lines": lines}
        self._context.store.update(intent=intent)
        await self.wait_for_turn()
        revision = await self._context.session.edit(page, text, edit.summary, self._before_writing)
        return await self._described(edit._replace(revision=revision), page.namespace, to_describe)

    async def finish_last_edit(self) -> Edit | None:
        """Gives the edit that an earlier run made and could not see through, if there is one."""
        context = self._context
        if not (context.config.apply and (intent := context.store.load().intent)):
            return None
        edit = Edit._make(intent["edit"])
        own = await PageHistory(context.api, edit.title).by(context.config.bot_name, 1)
        if not (own and own[0].id > intent["base"]):
            return None
        changes = [Change(url, Kind(kind), [], archive_url) for url, kind, archive_url in intent["lines"]]
        return await self._described(edit._replace(revision=own[0].id), intent["namespace"], changes)

    async def propose(self, page: Page, changes: Sequence[Change]) -> None:
        await self._post(page.title, page.namespace, changes, None)

    async def not_yet_posted(self, page: Page, changes: Sequence[Change]) -> list[Change]:
        """The talk page may have been cleared since, and the database may have missed the post."""
        _, talk = await self._talk_page(page.title, page.namespace)
        store = self._context.store
        unmarked = (change for change in changes if marker_of(change.url) not in talk)
        return [change for change in unmarked if not store.about_link(page.title, change.url)["posted"]]

    async def _described(self, edit: Edit, namespace: int, changes: Sequence[Change]) -> Edit:
        try:
            if changes and edit.revision:
                await self._post(edit.title, namespace, changes, edit.revision)
        except RefusedError as error:
            edit = edit._replace(notes=[*edit.notes, f"No note on the talk page: {error}."])
        return edit._replace(fate=Fate.EDITED)

    async def _talk_page(self, title: str, namespace: int) -> tuple[str | None, str]:
        """Its title and its text, behind any redirect; unless that leads out of the talk pages."""
        site, api = self._context.site, self._context.api
        usual = site.talk_title(title, namespace)
        found, missing = await real_titles(api, [usual] if usual else [])
        talk_title = next(filter(site.is_talk, found + missing), None)
        talk = await read_page(api, talk_title) if talk_title and found else None
        return talk_title, talk.text if talk else ""

    async def _post(
        self, title: str, namespace: int, changes: Sequence[Change], revision: int | None
    ) -> None:
        context = self._context
        await self.wait_for_turn()
        talk_title, talk = await self._talk_page(title, namespace)
        if talk_title is None:
            raise RefusedError("the page has no talk page")
        if context.bars_bot(talk):
            raise RefusedError("the talk page bars bots")
        if not (revision and marker_of(revision) in talk):
            today = datetime.fromtimestamp(time.time(), UTC).date()
            heading, text = talk_note(title, changes, revision, context.dialect, today)
            summary = context.dialect.profile.messages.talk_summary
            try:
                await context.session.post(talk_title, heading, text, summary, self._before_writing)
            except ConflictError:
                raise RefusedError("someone else was writing on the talk page") from None
        for change in changes:
            context.store.note_link(title, change.url, posted=time.time())

    def _before_writing(self) -> None:
        if not self._context.store.load().is_on:
            raise LinkspiderError(switched_off(self._context.config.start_url))
        self._last_write = time.monotonic()
