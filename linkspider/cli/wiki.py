"""`linkspider wiki`."""

from argparse import Namespace

from linkspider.errors import EXIT_ERROR
from linkspider.jobs.launch import run_spider
from linkspider.spiders.wiki import WikiSpider, prepare_wiki_job
from linkspider.wiki.bot.settings import load_wiki_config


def run(arguments: Namespace) -> int:
    job = prepare_wiki_job(load_wiki_config(arguments.settings))
    run_spider(WikiSpider, job=job)
    # Dead links are what the bot is there for, and no failure of its own.
    return EXIT_ERROR if job.exit_status == EXIT_ERROR else 0
