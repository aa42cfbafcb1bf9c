"""Notes a report in the database, for the console."""

from operator import attrgetter
from pathlib import Path

from linkspider.report.model import Report
from linkspider.store.database import Database
from linkspider.store.reports import save_report


def register_report(database: Database, report: Report, folder: Path) -> None:
    records = sorted(report.records, key=attrgetter("url"))
    linked = ((record.url, record.parents) for record in records if record.state and record.url[0] != "/")
    save_report(database, report.run.site, report.run.id, folder, linked)
