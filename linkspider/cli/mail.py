"""`linkspider mail`: send the mails of a report that have not been sent yet."""

from argparse import Namespace

from linkspider.config import load_config
from linkspider.errors import EXIT_ERROR, LinkspiderError, SettingsError
from linkspider.log import log_output
from linkspider.report.formats.terminal import delivery_lines
from linkspider.report.mail.smtp import send_mails
from linkspider.store.database import open_existing_database
from linkspider.store.notifications import record_sent_mails


def run(arguments: Namespace) -> int:
    config, folder = load_config(arguments.settings), arguments.folder
    if not (folder / "summary.json").is_file():
        raise LinkspiderError(f"{folder} is not a report folder: it has no summary.json")
    delivery = send_mails(folder, config)
    if delivery.unsent and not config.smtp:
        raise SettingsError("no mail server: set smtp in linkspider.toml, in LINKSPIDER_SMTP or with --smtp")
    if delivery.sent_now or delivery.unsent:
        log_output(list(delivery_lines(delivery, folder)))
    elif delivery.written:
        log_output([("Every mail of this report is sent already.", "")])
    else:
        log_output([("This report has no mails.", "")])
    with open_existing_database(config.db) as database:
        if database:
            record_sent_mails(database, folder)
    return EXIT_ERROR if delivery.unsent else 0
