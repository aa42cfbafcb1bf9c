"""The spider that checks a site."""

import time
from collections.abc import Mapping

from linkspider.config import Config, load_config
from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.core.crawl.site import SiteCrawl
from linkspider.errors import SettingsError, require_extra
from linkspider.jobs.job import Job
from linkspider.jobs.site import open_site_store, start_or_resume_run
from linkspider.net.folder.crawl import FolderCrawl
from linkspider.net.folder.disk import require_folder
from linkspider.spiders.recording import PIPELINES, RecordingSpider
from linkspider.store.runs import reopen_run
from linkspider.store.writer import BatchWriter


def load_site_config(arguments: Mapping[str, object]) -> Config:
    """The same file may name a wiki too, and the environment a Redis for the sites that can use one."""
    config = load_config({**arguments, "api": ""})
    if config.folder and arguments.get("redis"):
        raise SettingsError("redis: a folder is checked by one process; leave redis out")
    if config.run_id and not config.redis:
        raise SettingsError("run_id names a run that workers share; set redis too")
    return config


def prepare_site_job(config: Config) -> Job[SiteCrawl]:
    if folder := config.folder:
        require_folder(folder, config.report_folder)
    elif config.redis:
        with require_extra("redis", "redis"):
            from linkspider.jobs.worker import prepare_worker_job
        return prepare_worker_job(config)
    policy, database, memory = open_site_store(config)
    arguments = (policy, time.monotonic, memory)
    crawl = FolderCrawl(*arguments, folder) if folder else SiteCrawl(*arguments)
    run_id = start_or_resume_run(
        config, database, crawl, reopen_run(database, config) if config.resume else None
    )
    return Job(config, crawl, database, run_id, BatchWriter(database, run_id))


class SiteSpider(RecordingSpider[SiteCrawl]):
    """Its arguments are the settings; or a `job` that was prepared from them."""

    name = "linkspider"
    custom_settings = {  # noqa: RUF012
        "ITEM_PIPELINES": PIPELINES | {"linkspider.pipelines.archives.ArchivesPipeline": 300}
    }

    def __init__(self, job: Job[SiteCrawl] | None = None, **arguments: str) -> None:
        super().__init__(job or prepare_site_job(load_site_config(arguments)))

    def _normal_finish_reason(self) -> FinishReason:
        if not (self.crawl.pending or self.crawl.runner.has_work):
            # Ctrl-C during the archive look-ups must keep the mails back too.
            return (
                FinishReason.INTERRUPTED
                if self.stopped_by is FinishReason.INTERRUPTED
                else FinishReason.FINISHED
            )
        return FinishReason.MAX_LINKS if self.stopped_by in (None, FinishReason.FINISHED) else self.stopped_by
