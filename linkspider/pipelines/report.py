"""The last pipeline, which renders the report and sends the mails."""

import time
from collections import Counter
from functools import partial
from pathlib import Path

from scrapy.crawler import Crawler

from linkspider.core.checks.outcome import Verdict
from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.errors import EXIT_ERROR, CheckFailedError, LinkspiderError, UnavailableError
from linkspider.log import log_error, log_output
from linkspider.pipelines.base import BasePipeline
from linkspider.report.builder import build_report
from linkspider.report.folder import contains_report, lock_folder
from linkspider.report.formats.github import write_github_output
from linkspider.report.formats.terminal import print_summary, report_location_message, superseded_message
from linkspider.report.mail.smtp import DeliveryResult, send_mails
from linkspider.report.model import Report, failing_records
from linkspider.report.wording.failures import is_rate_limit_failure, with_resume_hint
from linkspider.report.writer import register_report, write_report
from linkspider.store.history import HistoryStore, replace_broken_links
from linkspider.store.maintenance import prune_old_data
from linkspider.store.notifications import load_pending_mail_ids, record_sent_mails, replace_pending_mails
from linkspider.store.reports import find_report
from linkspider.store.results import ResultReader
from linkspider.store.runs import finish_run, is_superseded, record_broken_count


class ReportPipeline(BasePipeline):
    """Adds the run to the history, writes the report folder, sends the mails and logs the summary.

    It sets the job's `exit_status`, and its `report` or its `error`.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._database = self.job.database
        self._folder = self.job.config.report_folder
        self._site = self.job.config.site_name

    async def finish_run(self) -> None:
        group = self.job.group
        try:
            if await self.spider.is_reporter():
                reason, message = self._report_and_mail()
                if group:
                    group.publish(self.job.exit_status, message, reason)
            else:
                assert group and group.result
                self._adopt_reporter_result(*group.result)
        finally:
            self.job.close()

    def _report_and_mail(self) -> tuple[FinishReason, str]:
        """Write the report and send the mails. Return how the run ended, and a message for other workers."""
        try:
            # Without the lock, two runs of one site would send the same mails, or prune each other's results.
            with self._database.lock(self._site), lock_folder(self._folder):
                self._store_end_of_run()
                record_sent_mails(self._database, self._folder, self._site)
                report = build_report(self._database, self.job.run_id)
                self._raise_if_stopped(report)
                # Not sooner, because the report compares this run's results with those of earlier runs.
                prune_old_data(self._database, self._site, self.job.run_id, time.time())
                if not report.config.api and is_superseded(self._database, report.run):
                    return self._set_result(report, self._report_superseded_run(report))
                self._save_report(report)
                delivery = self._send_mails(report)
        except LinkspiderError as error:
            message = str(error)
            # After a lost connection everything else fails too, so the first error is the cause.
            if isinstance(error, UnavailableError) and self.spider.error:
                message = self.spider.error
            self.job.error = error
            message = with_resume_hint(message)
            log_error(message)
            return FinishReason.FAILED, message
        print_summary(report, self._folder, delivery)
        result = self._set_result(report, report_location_message(report, self._folder))
        if self.job.config.smtp and delivery.unsent and self._is_stopped(report):
            self.job.exit_status = log_error("interrupted while sending the mails")
        return result

    def _is_stopped(self, report: Report) -> bool:
        """Return True if Ctrl-C or SIGTERM came after the crawl. One that ended it still gets a report."""
        return self.spider.interrupted.is_set() and report.run.ending != FinishReason.INTERRUPTED

    def _raise_if_stopped(self, report: Report) -> None:
        # A wiki's finished pass cannot be resumed, so its report is always written.
        if self._is_stopped(report) and not report.config.api:
            raise CheckFailedError("interrupted before the report was written; resume=true will write it")

    def _set_result(self, report: Report, message: str) -> tuple[FinishReason, str]:
        """Set the job's report and exit status, the stats and the output for GitHub Actions."""
        write_github_output(report)
        self._set_stats(report)
        self.job.report = report
        if report.has_usable_result:
            self.job.exit_status = 1 if failing_records(report) else 0
        return FinishReason(report.run.ending or ""), report.run.message or message

    def _set_stats(self, report: Report) -> None:
        stats = self.spider.crawler.stats
        self.spider.set_link_stats(report.counts, report.counts[Verdict.PENDING])
        stats.set_value("linkspider/pages", report.page_count)
        for reason, count in Counter(record.outcome.reason for record in report.records).items():
            stats.set_value(f"linkspider/reasons/{reason}", count)

    def _report_superseded_run(self, report: Report) -> str:
        """Handle a run that a later one has overtaken: it sends no mail and replaces no report."""
        latest = find_report(self._database, site=self._site)
        is_folder_taken = latest is not None and Path(latest.folder) == self._folder.resolve()
        if not is_folder_taken:
            write_report(report, ResultReader(self._database, report.run.id).requests(), self._folder)
        message = superseded_message(report, self._folder, is_folder_taken)
        log_output([(message, "")])
        if report.run.ending == FinishReason.FAILED:
            log_error(report.run.message)
        return message

    def _store_end_of_run(self) -> None:
        job = self.job
        reason, message = self.spider.finish_reason()
        self.spider.commit()
        job.crawl.runner.clear_urls()
        # If the run failed, our own network may be why a link did.
        count_failures = reason is not FinishReason.FAILED
        HistoryStore(self._database).record_run(job.run_id, time.time(), count_failures=count_failures)
        seconds, notes = time.monotonic() - self.spider.started, job.crawl.notes() + job.extra_notes
        finish_run(self._database, job.run_id, reason, message, notes, seconds, time.time())

    def _save_report(self, report: Report) -> None:
        """Write the report folder, and store what the next run will be compared with."""
        database, folder, run_id = self._database, self._folder, self.job.run_id
        has_failed = report.run.ending == FinishReason.FAILED
        was_turned_away = not report.page_count or is_rate_limit_failure(report.run.message)
        if has_failed and was_turned_away and contains_report(folder):
            raise CheckFailedError(f"{report.run.message.rstrip('.')}. The last report stays in {folder}.")
        unsent_ids = load_pending_mail_ids(database, self._site)
        requests = ResultReader(database, run_id).requests()
        mails = write_report(report, requests, folder, unsent_ids, partial(self._raise_if_stopped, report))
        register_report(database, report, folder)
        replace_pending_mails(database, self._site, folder, mails, time.time())
        if not has_failed:
            replace_broken_links(database, self._site, report.comparison.broken_links)
            record_broken_count(database, run_id, len(report.broken))

    def _send_mails(self, report: Report) -> DeliveryResult:
        delivery = send_mails(
            self._folder, self.job.config, report.has_usable_result, partial(self._is_stopped, report)
        )
        record_sent_mails(self._database, self._folder)
        return delivery

    def _adopt_reporter_result(self, status: int, message: str) -> None:
        """End a worker that does not write the report, with the status and message of the one that does."""
        self.job.exit_status = status
        if status == EXIT_ERROR:
            log_error(with_resume_hint(message))
        else:
            log_output([(message, "")])
