"""Which broken links make a check fail: the setting `fail_on`."""

from linkspider.history.health import HealthState
from linkspider.report.model import LinkRecord, Report


def fails_check(record: LinkRecord, report: Report) -> bool:
    """For a broken link."""
    match report.config.fail_on:
        case "dead":
            return not record.is_offsite or record.state in (HealthState.DEAD, HealthState.PERMADEAD)
        case "new":
            # Were nothing new in a first run, a job that loses its database could never fail.
            return not report.comparison.earlier_runs or record.url in report.comparison.new
    return True


def failing_records(report: Report) -> list[LinkRecord]:
    return [record for record in report.broken if fails_check(record, report)]
