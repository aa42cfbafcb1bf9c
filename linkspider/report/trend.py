"""The bars of the report's chart: broken links over past runs."""

from typing import NamedTuple

from linkspider.core.text import pluralize
from linkspider.report.model import Report
from linkspider.report.wording.history import format_date, format_time
from linkspider.store.runs import TrendPoint

HEIGHT = 48
BAR_PITCH = 10
_MIN_BAR_HEIGHT = 1.5  # a run with nothing broken still shows


class TrendBar(NamedTuple):
    height: float
    broken: int
    day: str
    title: str


def build_report_bars(report: Report) -> list[TrendBar]:
    return build_bars(
        [
            *report.comparison.earlier_runs,
            TrendPoint(report.run.started_at, len(report.broken), report.complete),
        ]
    )


def build_bars(all_runs: list[TrendPoint]) -> list[TrendBar]:
    """Of complete runs alone, since a partial count would look like progress. None if there is just one."""
    runs = [(run.started_at, run.broken) for run in all_runs if run.complete]
    most = max((broken for _, broken in runs), default=0) or 1
    bars = [
        TrendBar(
            round(max(_MIN_BAR_HEIGHT, HEIGHT * broken / most), 1),
            broken,
            format_date(at),
            f"{format_time(at)}: {pluralize(broken, 'broken link')}",
        )
        for at, broken in runs
    ]
    return bars if len(bars) > 1 else []
