"""Which broken links make a check fail: the setting `fail_on`."""

from linkspider.history.health import State
from linkspider.report.model import Record, Report


def fails(record: Record, report: Report) -> bool:
    """For a broken link."""
    match report.config.fail_on:
        case "dead":
            return not record.is_offsite or record.state in (State.DEAD, State.PERMADEAD)
        case "new":
            # Were nothing new in a first run, a job that loses its database could never fail.
            return not report.past.earlier_runs or record.url in report.past.new
    return True


def failing(report: Report) -> list[Record]:
    return [record for record in report.broken if fails(record, report)]
