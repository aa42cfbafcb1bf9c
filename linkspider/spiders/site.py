"""The spider that checks a site."""

import time
from collections.abc import Mapping

from linkspider.config import Config, load_config
from linkspider.crawl.ending import Ending
from linkspider.crawl.folder import FolderCrawl
from linkspider.crawl.site import SiteCrawl
from linkspider.disk import require_folder
from linkspider.extract.document import Links
from linkspider.judge.traps import Source
from linkspider.spiders.job import Job, open_store, say
from linkspider.spiders.recording import PIPELINES, RecordingSpider
from linkspider.store.earlier import EarlierPages
from linkspider.store.findings import StoredFindings
from linkspider.store.journal import Journal
from linkspider.store.runs import begin_run, reopen_run


def site_config(arguments: Mapping[str, object]) -> Config:
    """The same file may name a wiki too."""
    return load_config({**arguments, "api": ""})


def prepare_site_job(config: Config) -> Job[SiteCrawl]:
    if folder := config.folder:
        require_folder(folder, config.report_folder)
    policy, database, memory = open_store(config)
    if config.conditional and not folder:
        policy.earlier = EarlierPages(database, config).of
    arguments = (policy, time.monotonic, memory)
    crawl = FolderCrawl(*arguments, folder) if folder else SiteCrawl(*arguments)
    run_id = reopen_run(database, config) if config.resume else None
    if run_id is None:
        say(f"{'There is no unfinished run to resume. ' * config.resume}Checking {config.url}")
        run_id = begin_run(database, config, time.time())
        crawl.start()
    else:
        say(f"Resuming the check of {config.url}")
        _resume(crawl, StoredFindings(database, run_id))
    return Job(config, crawl, database, run_id, Journal(database, run_id))


def _resume(crawl: SiteCrawl, stored: StoredFindings) -> None:
    pages = ((Source(url, depth), Links.from_packed(links)) for url, depth, links in stored.followed_pages())
    crawl.resume(stored.outcomes(), pages)


class SiteSpider(RecordingSpider[SiteCrawl]):
    """Its arguments are the settings; or a `job` that was prepared from them."""

    name = "linkspider"
    custom_settings = {  # noqa: RUF012
        "ITEM_PIPELINES": PIPELINES | {"linkspider.pipelines.archives.ArchivesPipeline": 300}
    }

    def __init__(self, job: Job[SiteCrawl] | None = None, **arguments: str) -> None:
        super().__init__(job or prepare_site_job(site_config(arguments)))

    def _unfailed_ending(self) -> Ending:
        if not (self.checking.pending or self.checking.runner.has_work):
            # Ctrl-C during the archive look-ups must keep the mails back too.
            return Ending.INTERRUPTED if self.stopped_by is Ending.INTERRUPTED else Ending.FINISHED
        return Ending.MAX_LINKS if self.stopped_by in (None, Ending.FINISHED) else self.stopped_by
