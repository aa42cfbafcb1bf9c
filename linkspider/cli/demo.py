"""`linkspider demo`."""

import os
import signal
import threading
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from linkspider.cli.check import check_site
from linkspider.cli.demo_site import serve_demo_site
from linkspider.config import Config
from linkspider.errors import EXIT_ERROR
from linkspider.log import log_output


def run(arguments: Namespace) -> int:
    os.environ["no_proxy"] = "*"
    # Its ports change, so a history would show every link as new.
    with serve_demo_site() as (url, archive), TemporaryDirectory() as scratch:
        # The user's own settings stay out: they may name a real mail server.
        settings = {"url": url, "site": "demo", "out": arguments.out, "db": Path(scratch, "demo.db")}
        mail = {"maintainer": "webmaster@example.org", "mail_domains": "example.org"}
        quick = {"archive": archive, "archive_delay": 0, "host_delay": 0, "retries": 0}
        status = check_site(Config.model_validate(settings | mail | quick))
        if arguments.serve and status != EXIT_ERROR:
            _wait_for_ctrl_c(url)
    return EXIT_ERROR if status == EXIT_ERROR else 0


def _wait_for_ctrl_c(url: str) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Scrapy has put in its own
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    log_output([(f"The demo site stays at {url} until Ctrl-C.", "")])
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
