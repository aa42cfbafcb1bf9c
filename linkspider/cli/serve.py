"""`linkspider serve`: run the web console."""

import signal
import socket
from argparse import Namespace
from contextlib import closing

from waitress.server import create_server

from linkspider.config import Config, load_config
from linkspider.console.app import MAX_POST_BYTES, create_app
from linkspider.console.auth import first_account_command
from linkspider.core import urls
from linkspider.errors import SettingsError
from linkspider.log import log_output
from linkspider.report.builder import build_report
from linkspider.report.writer import register_report
from linkspider.store.accounts import find_accounts
from linkspider.store.database import Database
from linkspider.store.reports import find_runs_with_unindexed_reports

_THREADS = 8


def run(arguments: Namespace) -> int:
    config = load_config(arguments.settings)
    with _open_socket(arguments.host, arguments.port) as listener:
        _prepare_database(config)
        server = create_server(
            create_app(config),
            sockets=[listener],
            threads=_THREADS,
            ident="linkspider",
            # The forwarded client address is used only to rate-limit logins.
            trusted_proxy="127.0.0.1",
            trusted_proxy_headers="x-forwarded-for",
            max_request_body_size=2 * MAX_POST_BYTES,
        )
        host, port = listener.getsockname()[:2]
        if not urls.is_loopback(host):
            log_output(
                [("Other machines can reach it, over plain HTTP: put a proxy with TLS before it.", "yellow")]
            )
        url_host = f"[{host}]" if ":" in host else host
        log_output([(f"The console is at http://{url_host}:{port}/ until Ctrl-C.", "bold")])
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        server.run()
    return 0


def _open_socket(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise SettingsError(f"cannot listen on {host}, port {port}: {cause}; see --host and --port") from None


def _prepare_database(config: Config) -> None:
    """Open or create the database, index any reports that lack an index, and warn if it has no account."""
    with closing(Database(config.db)) as database:
        log_output([(f"{'Created the database' if database.is_new else 'Database:'} {config.db}", "")])
        for run_id in find_runs_with_unindexed_reports(database):
            report = build_report(database, run_id)
            log_output([(f"Indexing the links of {report.run.site}, this once", "")])
            register_report(database, report, report.config.report_folder)
        if not find_accounts(database):
            log_output([(f"There is no account yet. Make one: {first_account_command(config)}", "yellow")])
