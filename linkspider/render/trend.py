"""The bars of the report's chart: broken links over past runs."""

from typing import NamedTuple

from linkspider.render.history import day, minute
from linkspider.report.model import Report
from linkspider.store.runs import EarlierRun
from linkspider.text import counted

HEIGHT = 48
BAR_PITCH = 10
_LOWEST_BAR = 1.5  # a run with nothing broken still shows


class Bar(NamedTuple):
    height: float
    broken: int
    day: str
    title: str


def bars_of(report: Report) -> list[Bar]:
    return bars_for(
        [*report.past.earlier_runs, EarlierRun(report.run.started_at, len(report.broken), report.complete)]
    )


def bars_for(all_runs: list[EarlierRun]) -> list[Bar]:
    """Of complete runs alone, since a partial count would look like progress. None if there is just one."""
    runs = [(run.started_at, run.broken) for run in all_runs if run.complete]
    most = max((broken for _, broken in runs), default=0) or 1
    bars = [
        Bar(
            round(max(_LOWEST_BAR, HEIGHT * broken / most), 1),
            broken,
            day(at),
            f"{minute(at)}: {counted(broken, 'broken link')}",
        )
        for at, broken in runs
    ]
    return bars if len(bars) > 1 else []
