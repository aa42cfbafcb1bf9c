"""What the wiki bot would do to one text. It scans no link, and writes nothing to the wiki."""

import time
from contextlib import closing
from typing import NamedTuple

from linkspider.config import Config
from linkspider.crawl.checking import Checking
from linkspider.errors import LinkspiderError
from linkspider.fetch.errands import Errands
from linkspider.judge.outcome import Reason
from linkspider.mediawiki.pages import Page, read_page, real_titles
from linkspider.spiders.base import BaseSpider, policy_for
from linkspider.spiders.launch import run_spider
from linkspider.store.database import Database
from linkspider.store.edits import Edit
from linkspider.wikibot.evidence import Evidence
from linkspider.wikibot.opening import open_context
from linkspider.wikibot.pen import Pen
from linkspider.wikibot.repairs import Repairs
from linkspider.wikitext.dialect import normal_name
from linkspider.wikitext.layout import UnparsableError
from linkspider.wikitext.profile import Profile


class Trial(NamedTuple):
    profile: Profile  # with the options and citations to try
    title: str
    text: str  # if there is no title
    all_dead: bool


class Preview(NamedTuple):
    edit: Edit | None
    links: list[tuple[str, str, str]]  # each with its kind, and what the bot takes it for
    notes: list[str]


def preview(config: Config, trial: Trial) -> Preview:
    with closing(Database(config.db)) as database:
        spider = run_spider(_PreviewSpider, config=config, database=database, trial=trial)
    if spider is None or spider.result is None:
        raise LinkspiderError((spider and spider.error) or "the wiki or the archive took too long")
    return spider.result


class _PreviewSpider(BaseSpider):
    name = "preview"

    def __init__(self, config: Config, database: Database, trial: Trial) -> None:
        super().__init__(Checking(policy_for(config), time.monotonic))
        self.result: Preview | None = None
        self.last_errand = self._preview
        self._database, self._trial = database, trial

    async def _preview(self) -> None:
        policy, trial, errands = self.policy, self._trial, Errands(self.crawler)
        context = await open_context(policy, self._database, errands.fetch, errands.is_private, trial.profile)
        options = trial.profile.options
        no_saving = {"archive_save": False, "archive_live": options.archive_live or options.archive_save}
        context.options, context.is_preview = options.model_copy(update=no_saving), True
        page: Page | None = Page("", 0, trial.text, 0, "")
        if trial.title:
            titles, _ = await real_titles(context.api, [trial.title])
            page = await read_page(context.api, titles[0]) if titles else None
        if page is None:
            raise LinkspiderError(f"the wiki has no article {trial.title}")
        try:
            references = context.read(page.text).references
        except UnparsableError as error:
            raise LinkspiderError(f"the text cannot be parsed: {error}") from None
        if trial.all_dead:
            policy.pinned = dict.fromkeys((each.url for each in references), Reason.PERMADEAD).get
        evidence = Evidence(context)
        links = [
            (each.url, "citation" if each.citation else "link", evidence.life_of(each.url).name.lower())
            for each in references
        ]
        known = context.dialect.installation.templates
        lacking = [
            each.names[0]
            for each in trial.profile.citations
            if not known.keys() & map(normal_name, each.names)
        ]
        context.notes += [f"The wiki has no template {name}." for name in lacking]
        self.result = Preview(
            await Repairs(context, evidence, Pen(context)).repair_page(page), links, context.notes
        )
