"""`scrapy crawl`, with one-line errors and an exit status that tells whether the job was done."""

import argparse

from scrapy.commands import crawl

from linkspider.commands.job_log import begin_job_log, note
from linkspider.errors import EXIT_ERROR, LinkspiderError, SettingsError
from linkspider.log import log_error
from linkspider.spiders.site import SiteSpider, load_site_config, prepare_site_job
from linkspider.spiders.wiki import WikiSpider, prepare_wiki_job
from linkspider.wiki.bot.settings import load_wiki_config


class Command(crawl.Command):
    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if args not in ([SiteSpider.name], [WikiSpider.name]):
            super().run(args, opts)
            return
        log = self.settings and "_job" in opts.spargs and self.settings["LOG_FILE"]
        if log:
            begin_job_log(log)
            self._behave_as_a_job()
        try:
            status = self._crawl(args, opts)
        except LinkspiderError as error:
            status = log_error(error)
        except KeyboardInterrupt:
            status = log_error("interrupted")
        self.exitcode = EXIT_ERROR if status == EXIT_ERROR else 0
        if log:
            note("The job failed or was cancelled." if self.exitcode else "The job is done.")

    def _behave_as_a_job(self) -> None:
        assert self.crawler_process
        self.crawler_process.settings["FEEDS"].clear()  # Scrapyd's items_dir
        # Cancelling twice must not cost the report. Scrapyd can send KILL instead.
        vars(self.crawler_process)["_signal_kill"] = lambda *_: None

    def _crawl(self, args: list[str], opts: argparse.Namespace) -> int:
        if opts.output or opts.overwrite_output:
            raise SettingsError("-o is not supported: the records are in links.jsonl, in the folder 'out'")
        is_wiki = args == [WikiSpider.name]
        job = (
            prepare_wiki_job(load_wiki_config(opts.spargs))
            if is_wiki
            else prepare_site_job(load_site_config(opts.spargs))
        )
        opts.spargs = {"job": job}
        super().run(args, opts)
        return job.exit_status
