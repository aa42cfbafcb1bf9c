"""`scrapy crawl`, with one-line errors and an exit status that tells whether the job was done."""

import argparse

from scrapy.commands import crawl

from linkspider.errors import CANNOT_DO_JOB, LinkspiderError, SettingsError, complain
from linkspider.spiders.site import SiteSpider, prepare_site_job, site_config
from linkspider.spiders.wiki import WikiSpider, prepare_wiki_job
from linkspider.wikibot.settings import wiki_config


class Command(crawl.Command):
    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if args not in ([SiteSpider.name], [WikiSpider.name]):
            super().run(args, opts)
            return
        try:
            if opts.output or opts.overwrite_output:
                raise SettingsError(
                    "-o is not supported: the records are in links.jsonl, in the folder 'out'"
                )
            is_wiki = args == [WikiSpider.name]
            job = (
                prepare_wiki_job(wiki_config(opts.spargs))
                if is_wiki
                else prepare_site_job(site_config(opts.spargs))
            )
        except LinkspiderError as error:
            self.exitcode = complain(error)
            return
        opts.spargs = {"job": job}
        super().run(args, opts)
        self.exitcode = CANNOT_DO_JOB if job.exit_status == CANNOT_DO_JOB else 0
