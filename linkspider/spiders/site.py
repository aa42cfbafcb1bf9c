"""The spider that checks a site."""

from linkspider.config import load_config
from linkspider.crawl.ending import Ending
from linkspider.render.failures import failure_message
from linkspider.spiders.base import BaseSpider
from linkspider.spiders.job import Job, prepare_job


class SiteSpider(BaseSpider):
    """Its arguments are the settings; or a `job` that was prepared from them."""

    name = "linkspider"
    custom_settings = {  # noqa: RUF012
        "ITEM_PIPELINES": {
            "linkspider.pipelines.parents.ParentsPipeline": 100,
            "linkspider.pipelines.errors.ErrorsPipeline": 200,
            "linkspider.pipelines.archives.ArchivesPipeline": 300,
            "linkspider.pipelines.report.ReportPipeline": 900,
        }
    }

    def __init__(self, job: Job | None = None, **arguments: str) -> None:
        self.job = job or prepare_job(load_config(arguments))
        super().__init__(self.job.crawl)

    def ending(self) -> tuple[Ending, str]:
        """How the run ended and, if it failed, why."""
        self.job.crawl.finish()
        if self.job.crawl.failure:
            return Ending.FAILED, failure_message(*self.job.crawl.failure)
        if self.error:
            return Ending.FAILED, self.error
        if not (self.checking.pending or self.checking.runner.has_work):
            # Ctrl-C during the archive look-ups must keep the mails back too.
            return Ending.INTERRUPTED if self.stopped_by is Ending.INTERRUPTED else Ending.FINISHED, ""
        return Ending.MAX_LINKS if self.stopped_by in (None, Ending.FINISHED) else self.stopped_by, ""
