"""`linkspider wiki`."""

from argparse import Namespace

from linkspider.errors import CANNOT_DO_JOB
from linkspider.spiders.launch import run_spider
from linkspider.spiders.wiki import WikiSpider, prepare_wiki_job
from linkspider.wikibot.settings import wiki_config


def run(arguments: Namespace) -> int:
    job = prepare_wiki_job(wiki_config(arguments.settings))
    run_spider(WikiSpider, job=job)
    # Dead links are what the bot is there for, and no failure of its own.
    return CANNOT_DO_JOB if job.exit_status == CANNOT_DO_JOB else 0
