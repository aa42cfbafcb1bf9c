"""When the crawl has ended: adds it to the history, renders the outputs, sends the mails and sums up."""

import time
from pathlib import Path

from scrapy import signals
from scrapy.crawler import Crawler

from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.errors import EXIT_ERROR, LinkspiderError, UnavailableError
from linkspider.log import log_error, log_output
from linkspider.pipelines import BasePipeline
from linkspider.report.builder import build_report
from linkspider.report.folder import contains_report, lock_folder
from linkspider.report.formats.github import write_github_output
from linkspider.report.formats.terminal import print_summary, report_location_message, superseded_message
from linkspider.report.mail.smtp import DeliveryResult, send_mails
from linkspider.report.model import Report, failing_records
from linkspider.report.wording.failures import with_resume_hint
from linkspider.report.writer import register_report, write_report
from linkspider.store.history import HistoryStore, replace_broken_links
from linkspider.store.maintenance import prune_old_data
from linkspider.store.notifications import record_sent_mails, replace_pending_mails
from linkspider.store.reports import find_report
from linkspider.store.results import ResultReader
from linkspider.store.runs import finish_run, is_superseded, record_broken_count


class ReportPipeline(BasePipeline):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._database, self._folder = self.job.database, self.job.config.report_folder
        self._site = self.job.config.site_name
        # Pipelines close side by side; this signal comes when all have.
        crawler.signals.connect(self._finish, signals.spider_closed)

    async def _finish(self) -> None:
        team = self.job.group
        try:
            if not await self.spider.is_reporter():
                assert team and team.result
                self.job.exit_status = _follow(*team.result)
                return
            ending, message = self._report()
            if team:
                team.publish(self.job.exit_status, message, ending)
        finally:
            self._database.close()

    def _report(self) -> tuple[FinishReason, str]:
        """Gives how it ended, in words for the other workers too."""
        try:
            # Two runs of one site would both find that nobody has been told, or prune each other's findings.
            with self._database.lock(self._site), lock_folder(self._folder):
                self._end_run()
                record_sent_mails(self._database, self._folder, self._site)
                report = build_report(self._database, self.job.run_id)
                if not report.config.api and is_superseded(self._database, report.run):
                    return self._stand_back(report)
                self._write_report(report)
                delivery = self._mail(report)
        except LinkspiderError as error:
            # What went wrong first is the cause: a lost connection fails all that follows.
            message = self.spider.error if isinstance(error, UnavailableError) else ""
            log_error(message := with_resume_hint(message or str(error)))
            return FinishReason.FAILED, message
        print_summary(report, self._folder, delivery)
        return self._conclude(report, report_location_message(report, self._folder))

    def _conclude(self, report: Report, message: str) -> tuple[FinishReason, str]:
        write_github_output(report)
        self.job.exit_status = int(bool(failing_records(report))) if report.has_usable_result else EXIT_ERROR
        return FinishReason(report.run.ending or ""), report.run.message or message

    def _stand_back(self, report: Report) -> tuple[FinishReason, str]:
        """Its findings are the older ones: they replace nothing, and nobody is told of them."""
        latest = find_report(self._database, site=self._site)
        is_taken = latest is not None and Path(latest.folder) == self._folder.resolve()
        if not is_taken:
            write_report(report, ResultReader(self._database, report.run.id).requests(), self._folder)
        message = superseded_message(report, self._folder, is_taken)
        log_output([(message, "")])
        if report.run.ending == FinishReason.FAILED:
            log_error(report.run.message)
        return self._conclude(report, message)

    def _end_run(self) -> None:
        job = self.job
        ending, message = self.spider.finish_reason()
        job.commit()
        job.crawl.runner.clear_urls()
        # In a run that failed, a failure may be ours.
        HistoryStore(self._database).record_run(
            job.run_id, time.time(), count_failures=ending is not FinishReason.FAILED
        )
        seconds = time.monotonic() - self.spider.started
        finish_run(
            self._database,
            job.run_id,
            ending,
            message,
            job.crawl.notes() + job.extra_notes,
            seconds,
            time.time(),
        )
        prune_old_data(self._database, self._site, job.run_id, time.time())

    def _write_report(self, report: Report) -> None:
        database, folder, run_id = self._database, self._folder, self.job.run_id
        # A run that could not read one page has nothing to put in the last report's place.
        if report.run.ending == FinishReason.FAILED and not report.page_count and contains_report(folder):
            raise LinkspiderError(f"{report.run.message.rstrip('.')}. The last report stays in {folder}.")
        letters = write_report(report, ResultReader(database, run_id).requests(), folder)
        register_report(database, report, folder)
        replace_pending_mails(database, self._site, folder, letters, time.time())
        if report.run.ending != FinishReason.FAILED:
            replace_broken_links(database, self._site, report.comparison.broken_links)
            record_broken_count(database, run_id, len(report.broken))

    def _mail(self, report: Report) -> DeliveryResult:
        delivery = send_mails(self._folder, self.job.config, send=report.has_usable_result)
        record_sent_mails(self._database, self._folder)
        return delivery


def _follow(status: int, message: str) -> int:
    """For a worker that does not report."""
    if status == EXIT_ERROR:
        return log_error(with_resume_hint(message))
    log_output([(message, "")])
    return status
