"""`linkspider wiki`: runs the wiki bot."""

from argparse import Namespace

from linkspider.errors import EXIT_ERROR
from linkspider.jobs.launch import load_project_settings, run_spider
from linkspider.spiders.wiki import WikiSpider


def run(arguments: Namespace) -> int:
    job = WikiSpider.prepare_job(arguments.settings, load_project_settings())
    run_spider(WikiSpider, job=job)
    # Finding dead links is the bot's job, so they do not change the exit status.
    return EXIT_ERROR if job.exit_status == EXIT_ERROR else 0
