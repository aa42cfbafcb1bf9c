"""`linkspider demo`."""

import os
import signal
import threading
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from linkspider.cli.check import check_site
from linkspider.config import Config
from linkspider.demo import serving_demo
from linkspider.errors import CANNOT_DO_JOB


def run(arguments: Namespace) -> int:
    os.environ["no_proxy"] = "*"
    with serving_demo() as url:
        # The user's own settings stay out: they may name a real mail server.
        settings = {"url": url, "site": "demo", "out": arguments.out, "db": Path(arguments.out, "demo.db")}
        mail = {"maintainer": "webmaster@example.org", "mail_domains": "example.org"}
        status = check_site(Config.model_validate(settings | mail | {"host_delay": 0, "retries": 0}))
        if arguments.serve and status != CANNOT_DO_JOB:
            _wait_for_ctrl_c(url)
    return CANNOT_DO_JOB if status == CANNOT_DO_JOB else 0


def _wait_for_ctrl_c(url: str) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Scrapy has put in its own
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    print(f"The demo site stays at {url} until Ctrl-C.", flush=True)
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
