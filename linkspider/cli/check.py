"""`linkspider check`: checks a site or a folder."""

from argparse import Namespace

from linkspider.jobs.launch import load_project_settings, run_spider
from linkspider.spiders.site import SiteSpider


def run(arguments: Namespace) -> int:
    job = SiteSpider.prepare_job(arguments.settings, load_project_settings())
    run_spider(SiteSpider, job=job)
    return job.exit_status
