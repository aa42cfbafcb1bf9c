"""`linkspider check`."""

from argparse import Namespace

from linkspider.config import Config, load_config
from linkspider.spiders.job import prepare_job
from linkspider.spiders.launch import run_spider
from linkspider.spiders.site import SiteSpider


def run(arguments: Namespace) -> int:
    return check_site(load_config(arguments.settings))


def check_site(config: Config) -> int:
    job = prepare_job(config)
    run_spider(SiteSpider, job=job)
    return job.exit_status
