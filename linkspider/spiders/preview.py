"""What the wiki bot would do to one text. It scans no link, and writes nothing to the wiki."""

import time
from contextlib import closing
from typing import NamedTuple

from linkspider.config import Config
from linkspider.core.checks.outcome import Reason
from linkspider.core.crawl.base import BaseCrawl
from linkspider.errors import LinkspiderError
from linkspider.jobs.job import build_policy
from linkspider.jobs.launch import run_spider
from linkspider.net.api_downloader import ApiDownloader
from linkspider.spiders.base import BaseSpider
from linkspider.store.database import Database
from linkspider.store.wikis import Edit
from linkspider.wiki.api.pages import WikiPage, fetch_page, resolve_titles
from linkspider.wiki.bot.context import create_bot_context
from linkspider.wiki.bot.editor import WikiEditor
from linkspider.wiki.bot.facts import FactProvider
from linkspider.wiki.bot.repairer import ArticleRepairer
from linkspider.wiki.wikitext.dialect import normalize_title
from linkspider.wiki.wikitext.parser import WikitextParseError
from linkspider.wiki.wikitext.profile import Profile


class PreviewRequest(NamedTuple):
    profile: Profile  # with the options and citations to try
    title: str
    text: str  # if there is no title
    all_dead: bool


class Preview(NamedTuple):
    edit: Edit | None
    links: list[tuple[str, str, str]]  # each with its kind, and what the bot takes it for
    notes: list[str]


def preview(config: Config, trial: PreviewRequest) -> Preview:
    with closing(Database(config.db)) as database:
        spider = run_spider(_PreviewSpider, config=config, database=database, trial=trial)
    if spider is None or spider.result is None:
        raise LinkspiderError((spider and spider.error) or "the wiki or the archive took too long")
    return spider.result


class _PreviewSpider(BaseSpider):
    name = "preview"

    def __init__(self, config: Config, database: Database, trial: PreviewRequest) -> None:
        super().__init__(BaseCrawl(build_policy(config), time.monotonic))
        self.result: Preview | None = None
        self.final_task = self._preview
        self._database, self._trial = database, trial

    async def _preview(self) -> None:
        policy, trial, errands = self.policy, self._trial, ApiDownloader(self.crawler)
        context = await create_bot_context(
            policy, self._database, errands.fetch, errands.is_private, trial.profile
        )
        options = trial.profile.options
        no_saving = {"archive_save": False, "archive_live": options.archive_live or options.archive_save}
        context.options, context.is_preview = options.model_copy(update=no_saving), True
        page: WikiPage | None = WikiPage("", 0, trial.text, 0, "")
        if trial.title:
            titles, _ = await resolve_titles(context.api, [trial.title])
            page = await fetch_page(context.api, titles[0]) if titles else None
        if page is None:
            raise LinkspiderError(f"the wiki has no article {trial.title}")
        try:
            references = context.parse_article(page.text).references
        except WikitextParseError as error:
            raise LinkspiderError(f"the text cannot be parsed: {error}") from None
        if trial.all_dead:
            policy.pin_reason = dict.fromkeys((each.url for each in references), Reason.PERMADEAD).get
        evidence = FactProvider(context)
        links = [
            (each.url, "citation" if each.citation else "link", evidence.link_status(each.url).name.lower())
            for each in references
        ]
        known = context.dialect.installation.templates
        lacking = [
            each.names[0]
            for each in trial.profile.citations
            if not known.keys() & map(normalize_title, each.names)
        ]
        context.notes += [f"The wiki has no template {name}." for name in lacking]
        self.result = Preview(
            await ArticleRepairer(context, evidence, WikiEditor(context)).repair_page(page),
            links,
            context.notes,
        )
