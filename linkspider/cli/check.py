"""`linkspider check`."""

from argparse import Namespace

from linkspider.config import Config
from linkspider.spiders.launch import run_spider
from linkspider.spiders.site import SiteSpider, prepare_site_job, site_config


def run(arguments: Namespace) -> int:
    return check_site(site_config(arguments.settings))


def check_site(config: Config) -> int:
    job = prepare_site_job(config)
    run_spider(SiteSpider, job=job)
    return job.exit_status
