"""A pass over a wiki: read a batch of articles, scan its links, repair what needs it, and go on."""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field

from linkspider import urls
from linkspider.errors import SettingsError
from linkspider.extract.document import Document, Gist, Link, Links
from linkspider.items import PageRead
from linkspider.mediawiki.pages import Page, read_pages, real_titles, titles_after
from linkspider.store.edits import Edit, Fate, store_edit
from linkspider.store.journal import Journal
from linkspider.store.wikis import Cursor
from linkspider.text import shortened, squeezed
from linkspider.wikibot.context import Context
from linkspider.wikibot.evidence import Evidence
from linkspider.wikibot.pen import Pen
from linkspider.wikibot.repairs import Repairs
from linkspider.wikibot.settings import options_of, pass_kind, with_citations
from linkspider.wikitext.dialect import Dialect, templates_named_in
from linkspider.wikitext.layout import UnparsableError
from linkspider.wikitext.planning import Life, Needs
from linkspider.wikitext.references import Reference

_PAGES_PER_COMMIT = 200


@dataclass
class _Batch:
    """No article's text is kept: the few that need an edit are read again."""

    links: dict[str, None] = field(default_factory=dict)
    needs: dict[str, Needs] = field(default_factory=dict)  # by title


class Bot:
    def __init__(
        self,
        context: Context,
        run_id: int,
        journal: Journal,
        scan: Callable[[list[str], bool], Awaitable[bool]],  # gives whether it got through all
        say: Callable[[str], None],
    ) -> None:
        self._context = context
        self._profile = context.dialect.profile
        self._run_id = run_id
        self._journal = journal
        self._paywalls = context.paywalls
        self._scan = scan
        self._say = say
        self._evidence = Evidence(context)
        self._pen = Pen(context)
        self._repairs = Repairs(context, self._evidence, self._pen)

    async def run(self, cursor: Cursor | None) -> bool:
        """Gives whether the pass is finished."""
        context = self._context
        options = options_of(self._profile, context.config, {})
        context.store.update(
            profile=self._profile.model_copy(update={"options": options}).model_dump(mode="json")
        )
        await self._read_settings()
        self._record(await self._pen.finish_last_edit())
        async for namespace, titles in self._batches(cursor):
            await self._read_settings()
            batch = await self._read(titles)
            self._say("")
            is_scanned = await self._scan(list(batch.links), context.options.scan)
            wanting = [title for title in titles if title in batch.needs and self._wants(batch.needs[title])]
            for n, title in enumerate(wanting):
                self._say(f"repairing article {n + 1:,} of {len(wanting):,}: {title}")
                self._record(await self._repairs.repair(title))
                self._note_done(namespace if is_scanned else None, title)
            if not is_scanned:
                return False
            self._note_done(namespace, titles[-1])
        if not context.config.titles:
            context.store.update(cursor=None)
        return True

    async def _read_settings(self) -> None:
        context = self._context
        stored = context.store.load()
        context.read_pins()
        context.options = options_of(self._profile, context.config, stored.options)
        if (profile := with_citations(self._profile, stored.citations)) != context.dialect.profile:
            installation = await context.site.installation(context.api, templates_named_in(profile))
            context.dialect = Dialect(profile, installation, context.desk.services)

    def _record(self, edit: Edit | None) -> None:
        context = self._context
        if edit:
            store_edit(context.database, self._run_id, edit)
            if context.config.apply:
                context.store.update(intent=None)

    async def _batches(self, cursor: Cursor | None) -> AsyncIterator[tuple[int | None, list[str]]]:
        """The namespace is None for `titles`, which are no part of a pass."""
        api, config = self._context.api, self._context.config
        if config.titles:
            titles, missing = await real_titles(api, config.titles)
            if not titles:
                raise SettingsError(f"the wiki has none of the titles: {', '.join(missing)}")
            self._context.notes += [f"The wiki has no page {title}" for title in missing]
            for start in range(0, len(titles), config.batch_size):
                yield None, titles[start : start + config.batch_size]
            return
        for namespace in self._context.site.namespace_numbers(config.namespaces):
            if cursor and namespace < cursor.namespace:
                continue
            last = cursor.title if cursor and namespace == cursor.namespace else ""
            while titles := await titles_after(api, namespace, last, config.batch_size):
                yield namespace, titles
                last = titles[-1]

    def _note_done(self, namespace: int | None, title: str) -> None:
        context = self._context
        if namespace is not None:
            context.store.update(cursor=Cursor(self._run_id, pass_kind(context.config), namespace, title))

    async def _read(self, titles: list[str]) -> _Batch:
        context, batch, count = self._context, _Batch(), 0
        planner = context.planner()
        self._paywalls.clear()
        self._paywalls |= context.store.paywalls()
        async for page in read_pages(context.api, titles):
            count += 1
            self._say(f"reading article {count:,} of {len(titles):,}")
            try:
                article = context.read(page.text)
            except UnparsableError as error:
                notes = [f"The page cannot be parsed: {error}."]
                skipped = Edit(page.title, context.site.url_of(page.title), Fate.SKIPPED, "", notes, [])
                store_edit(context.database, self._run_id, skipped)
                continue
            self._keep(page, article.references, batch)
            batch.needs[page.title] = planner.needs(article)
            if count % _PAGES_PER_COMMIT == 0:
                self._journal.flush()
        return batch

    def _keep(self, page: Page, references: list[Reference], batch: _Batch) -> None:
        links: dict[str, Link] = {}
        for reference in references:
            url = reference.url = sys.intern(reference.url)
            kind = "archived" if reference.copy else "link"
            links.setdefault(url, Link(url, text=shortened(squeezed(reference.label), 120), kind=kind))
            if reference.is_paywalled and urls.host_of(url) not in self._paywalls:
                self._paywalls.add(urls.host_of(url))
                self._context.store.add_paywall(urls.host_of(url))
        batch.links |= dict.fromkeys(links)
        document = Document("html", Links.of(links.values()), Gist(page.title))
        self._journal.add_pages([PageRead(self._context.site.url_of(page.title), document, 0, followed=True)])

    def _wants(self, needs: Needs) -> bool:
        life_of = self._evidence.life_of
        return (
            needs.anyway
            or any(life_of(url) is Life.DEAD for url in needs.if_dead)
            or any(life_of(url) is Life.ALIVE for url in needs.if_alive)
        )
