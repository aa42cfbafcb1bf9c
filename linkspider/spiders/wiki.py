"""The spider that repairs a wiki."""

import asyncio
import logging
import time

from linkspider.config import Config
from linkspider.core.checks.outcome import Outcome, Reason
from linkspider.core.crawl.batch_scan import BatchScan
from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.errors import LinkspiderError, SettingsError
from linkspider.jobs.job import Job, open_store
from linkspider.net.api_downloader import ApiDownloader
from linkspider.report.wording.failures import failure_message
from linkspider.spiders.recording import PIPELINES, RecordingSpider
from linkspider.store.history import HistoryStore
from linkspider.store.results import ResultReader
from linkspider.store.runs import create_run, reopen_run
from linkspider.store.wikis import WikiCursor, WikiStore
from linkspider.store.writer import BatchWriter
from linkspider.wiki.bot.context import BotContext, create_bot_context
from linkspider.wiki.bot.editor import bot_disabled_message
from linkspider.wiki.bot.runner import WikiBot
from linkspider.wiki.bot.settings import load_wiki_config, pass_kind
from linkspider.wiki.wikitext.profile import load_profile

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.05


def prepare_wiki_job(config: Config) -> Job[BatchScan]:
    if config.apply and not (config.wiki_user and config.wiki_password):
        raise SettingsError(
            "editing needs a login: set wiki_user, and wiki_password in LINKSPIDER_WIKI_PASSWORD"
        )
    if config.profile:
        load_profile(config.profile)
    policy, database, memory = open_store(config)
    store = WikiStore(database, config.site_name)
    store.update(site=config.site_name)
    if config.apply and not store.load().is_on:
        raise LinkspiderError(bot_disabled_message(config.start_url))
    # A second one would go on from where the first stands, and post its notes again.
    work = "editing" if config.apply else "reading"
    if not (config.titles or database.try_lock(f"{work} {config.site_name}")):
        raise LinkspiderError(f"another run is {work} {config.api} now; wait for its end, or stop it")
    cursor = _resumable_cursor(config, store)
    run_id = cursor and reopen_run(database, config, cursor.run_id)
    logger.info(
        f"Going on with {config.api} after {cursor.title or 'its start'}"
        if cursor
        else f"Checking the wiki {config.api}"
    )
    run_id = run_id or create_run(database, config, time.time())
    return Job(
        config, BatchScan(policy, time.monotonic, memory), database, run_id, BatchWriter(database, run_id)
    )


def _resumable_cursor(config: Config, store: WikiStore) -> WikiCursor | None:
    cursor = store.load().cursor
    return cursor if cursor and not config.titles and cursor.kind == pass_kind(config) else None


class WikiSpider(RecordingSpider[BatchScan]):
    """Its arguments are the settings; or a `job` that was prepared from them."""

    name = "wikibot"
    custom_settings = {"ITEM_PIPELINES": PIPELINES}  # noqa: RUF012

    def __init__(self, job: Job[BatchScan] | None = None, **arguments: str) -> None:
        super().__init__(job or prepare_wiki_job(load_wiki_config(arguments)))
        self.final_task = self._run_bot
        self.progress.errand = "reading the wiki"
        self._is_finished = False

    def _normal_finish_reason(self) -> FinishReason:
        if self._is_finished:
            return FinishReason.FINISHED
        return FinishReason.MAX_LINKS if self.stopped_by in (None, FinishReason.FINISHED) else self.stopped_by

    async def _run_bot(self) -> None:
        job, config = self.job, self.job.config
        context = await self._context()
        job.crawl.record(config.start_url, Outcome(Reason.OK, 200, "GET"))
        bot = WikiBot(
            context,
            job.run_id,
            job.writer,
            self._scan,
            lambda errand: setattr(self.progress, "errand", errand),
        )
        self._is_finished = await bot.run(_resumable_cursor(config, context.store))

    async def _context(self) -> BotContext:
        errands = ApiDownloader(self.crawler)
        context = await create_bot_context(self.policy, self.job.database, errands.fetch, errands.is_private)
        context.recheck, self.job.extra_notes = self._scan_again, context.notes
        stored = context.store.load()
        listed = [f"{key}={str(value).lower()}" for key, value in stored.options.items()]
        listed += ["citation templates"] * (stored.citations is not None)
        logger.info(f"Profile: {context.profile_name}{''.join(f'; stored: {each}' for each in listed)}")
        return context

    async def _scan(self, links: list[str], scan: bool) -> bool:
        job = self.job
        # An earlier batch, or an earlier sitting, may have checked some. Any pin is applied afresh.
        done = ResultReader(job.database, job.run_id).already_requested(links)
        job.crawl.start_batch((url for url in links if url not in done or self.policy.pin_reason(url)), scan)
        await self._until_recorded(links)
        return not job.crawl.pending

    async def _scan_again(self, url: str) -> None:
        self.job.crawl.recheck(url)
        await self._until_recorded([url])

    async def _until_recorded(self, links: list[str]) -> None:
        job, engine = self.job, self.crawler.engine
        assert engine
        job.crawl.runner.run()
        if request := self.next_request():
            engine.crawl(request)
        while job.crawl.has_work or not engine.spider_is_idle():
            await asyncio.sleep(_POLL_SECONDS)
        job.crawl.finish()
        if job.crawl.failure:
            raise LinkspiderError(failure_message(*job.crawl.failure))
        job.commit()
        HistoryStore(job.database).record_run(job.run_id, time.time(), count_failures=True, only=links)
