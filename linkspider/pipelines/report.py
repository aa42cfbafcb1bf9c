"""When the crawl has ended: renders the outputs, sends the mails and prints the summary."""

import time

from scrapy import signals
from scrapy.crawler import Crawler

from linkspider.crawl.ending import Ending
from linkspider.errors import CANNOT_DO_JOB, LinkspiderError, complain
from linkspider.mailing import Delivery, send_mails
from linkspider.pipelines import SitePipeline
from linkspider.render.folder import holds_report
from linkspider.render.outputs import publish
from linkspider.render.terminal import print_summary
from linkspider.report.assemble import assemble
from linkspider.report.model import Report
from linkspider.store.findings import StoredFindings
from linkspider.store.runs import end_run


class ReportPipeline(SitePipeline):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # Pipelines close side by side; this signal comes when all have.
        crawler.signals.connect(self._finish, signals.spider_closed)

    def _finish(self) -> None:
        try:
            report = self._write_report()
            delivery = self._mail(report)
        except LinkspiderError as error:
            complain(error)
            return
        finally:
            self.job.database.close()
        print_summary(report, self.job.config.report_folder, delivery)
        self.job.exit_status = int(bool(report.broken)) if report.did_its_job else CANNOT_DO_JOB

    def _write_report(self) -> Report:
        job = self.job
        job.journal.flush()
        seconds = time.monotonic() - self.spider.started
        end_run(job.database, job.run_id, *self.spider.ending(), job.crawl.notes(), seconds, time.time())
        report = assemble(job.database, job.run_id)
        folder = job.config.report_folder
        # A run that could not read one page has nothing to put in the last report's place.
        if report.run.ending == Ending.FAILED and not report.page_count and holds_report(folder):
            raise LinkspiderError(f"{report.run.message.rstrip('.')}. The last report stays in {folder}.")
        publish(report, StoredFindings(job.database, job.run_id).requests(), folder)
        return report

    def _mail(self, report: Report) -> Delivery:
        return send_mails(self.job.config.report_folder, self.job.config, send=report.did_its_job)
