"""`linkspider check`."""

from argparse import Namespace

from linkspider.config import Config
from linkspider.jobs.launch import run_spider
from linkspider.spiders.site import SiteSpider, load_site_config, prepare_site_job


def run(arguments: Namespace) -> int:
    return check_site(load_site_config(arguments.settings))


def check_site(config: Config) -> int:
    job = prepare_site_job(config)
    run_spider(SiteSpider, job=job)
    return job.exit_status
