"""When the crawl has ended: adds it to the history, renders the outputs, sends the mails and sums up."""

import time
from pathlib import Path

from scrapy import signals
from scrapy.crawler import Crawler

from linkspider.crawl.ending import Ending
from linkspider.errors import CANNOT_DO_JOB, LinkspiderError, UnavailableError, complain
from linkspider.mailing import Delivery, send_mails
from linkspider.pipelines import SitePipeline
from linkspider.render.failures import with_way_on
from linkspider.render.folder import holds_report, locked
from linkspider.render.github import tell_github
from linkspider.render.outputs import publish
from linkspider.render.screen import show
from linkspider.render.terminal import overtaken, print_summary, where_reported
from linkspider.report.assemble import assemble
from linkspider.report.failing import failing
from linkspider.report.listing import list_report
from linkspider.report.model import Report
from linkspider.store.faults import replace_faults
from linkspider.store.findings import StoredFindings
from linkspider.store.history import History
from linkspider.store.letters import note_accepted, replace_letters
from linkspider.store.pruning import prune
from linkspider.store.reports import find_report
from linkspider.store.runs import end_run, is_overtaken, note_broken


class ReportPipeline(SitePipeline):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._database, self._folder = self.job.database, self.job.config.report_folder
        self._site = self.job.config.site_name
        # Pipelines close side by side; this signal comes when all have.
        crawler.signals.connect(self._finish, signals.spider_closed)

    async def _finish(self) -> None:
        team = self.job.team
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

    def _report(self) -> tuple[Ending, str]:
        """Gives how it ended, in words for the other workers too."""
        try:
            # Two runs of one site would both find that nobody has been told, or prune each other's findings.
            with self._database.lock_for(self._site), locked(self._folder):
                self._end_run()
                note_accepted(self._database, self._folder, self._site)
                report = assemble(self._database, self.job.run_id)
                if not report.config.api and is_overtaken(self._database, report.run):
                    return self._stand_back(report)
                self._write_report(report)
                delivery = self._mail(report)
        except LinkspiderError as error:
            # What went wrong first is the cause: a lost connection fails all that follows.
            message = self.spider.error if isinstance(error, UnavailableError) else ""
            complain(message := with_way_on(message or str(error)))
            return Ending.FAILED, message
        print_summary(report, self._folder, delivery)
        return self._conclude(report, where_reported(report, self._folder))

    def _conclude(self, report: Report, message: str) -> tuple[Ending, str]:
        tell_github(report)
        self.job.exit_status = int(bool(failing(report))) if report.did_its_job else CANNOT_DO_JOB
        return Ending(report.run.ending or ""), report.run.message or message

    def _stand_back(self, report: Report) -> tuple[Ending, str]:
        """Its findings are the older ones: they replace nothing, and nobody is told of them."""
        latest = find_report(self._database, site=self._site)
        is_taken = latest is not None and Path(latest.folder) == self._folder.resolve()
        if not is_taken:
            publish(report, StoredFindings(self._database, report.run.id).requests(), self._folder)
        message = overtaken(report, self._folder, is_taken)
        show([(message, "")])
        if report.run.ending == Ending.FAILED:
            complain(report.run.message)
        return self._conclude(report, message)

    def _end_run(self) -> None:
        job = self.job
        ending, message = self.spider.ending()
        job.commit()
        job.crawl.runner.forget_urls()
        # In a run that failed, a failure may be ours.
        History(self._database).add_run(job.run_id, time.time(), count_failures=ending is not Ending.FAILED)
        seconds = time.monotonic() - self.spider.started
        end_run(
            self._database,
            job.run_id,
            ending,
            message,
            job.crawl.notes() + job.more_notes,
            seconds,
            time.time(),
        )
        prune(self._database, self._site, job.run_id, time.time())

    def _write_report(self, report: Report) -> None:
        database, folder, run_id = self._database, self._folder, self.job.run_id
        # A run that could not read one page has nothing to put in the last report's place.
        if report.run.ending == Ending.FAILED and not report.page_count and holds_report(folder):
            raise LinkspiderError(f"{report.run.message.rstrip('.')}. The last report stays in {folder}.")
        letters = publish(report, StoredFindings(database, run_id).requests(), folder)
        list_report(database, report, folder)
        replace_letters(database, self._site, folder, letters, time.time())
        if report.run.ending != Ending.FAILED:
            replace_faults(database, self._site, report.past.faults)
            note_broken(database, run_id, len(report.broken))

    def _mail(self, report: Report) -> Delivery:
        delivery = send_mails(self._folder, self.job.config, send=report.did_its_job)
        note_accepted(self._database, self._folder)
        return delivery


def _follow(status: int, message: str) -> int:
    """For a worker that does not report."""
    if status == CANNOT_DO_JOB:
        return complain(with_way_on(message))
    show([(message, "")])
    return status
