"""`linkspider demo`: checks a small built-in site that is served on loopback."""

import os
import threading
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from scrapy.settings import Settings

from linkspider.cli.demo_site import serve_demo_site
from linkspider.config import Config
from linkspider.errors import EXIT_ERROR
from linkspider.jobs.launch import run_spider
from linkspider.jobs.site import prepare_site_job
from linkspider.log import log_output
from linkspider.spiders.site import SiteSpider


def run(arguments: Namespace) -> int:
    os.environ["no_proxy"] = "*"  # a proxy could not reach the demo site on loopback
    # The database is temporary: the site's ports change, so a history would show every link as new.
    with serve_demo_site() as (url, archive), TemporaryDirectory() as temp_dir:
        settings = {"url": url, "site": "demo", "out": arguments.out, "db": Path(temp_dir, "demo.db")}
        mail = {"maintainer": "webmaster@example.org", "mail_domains": "example.org"}
        speed = {"archive": archive, "archive_delay": 0, "host_delay": 0, "retries": 0}
        status = check_site(Config.model_validate(settings | mail | speed))
        if status == EXIT_ERROR:
            return EXIT_ERROR
        if arguments.serve:
            log_output([(f"The demo site stays at {url} until Ctrl-C.", "")])
            with suppress(KeyboardInterrupt):
                threading.Event().wait()
    return 0


def check_site(config: Config) -> int:
    """Run a check with this configuration alone, and return its exit status.

    The user's own settings are left out, since they may name a real mail server, pipeline or feed.
    """
    job = prepare_site_job(config)
    run_spider(SiteSpider, Settings({"LOG_VERSIONS": []}), job=job)
    return job.exit_status
