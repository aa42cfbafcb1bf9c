"""The overview of all sites, and the view that serves the files of their reports."""

import re
from pathlib import Path
from typing import NamedTuple

from flask import Blueprint, abort, render_template, send_file
from flask.typing import ResponseReturnValue

from linkspider.console.context import get_database, get_field
from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.errors import LinkspiderError
from linkspider.repair.advice import read_summary
from linkspider.report.comparison import MAX_TREND_RUNS
from linkspider.report.trend import TrendBar, build_bars
from linkspider.report.wording.overview import format_duration
from linkspider.store.reports import StoredReport, find_report
from linkspider.store.runs import Run, TrendPoint, find_last_run, list_sites, load_trend
from linkspider.store.wikis import WikiStore

blueprint = Blueprint("sites", __name__)
_SITES_PER_PAGE = 20
_DOWNLOADS = ("broken.csv", "replacements.csv", "links.jsonl", "edits.diff")
_REPORT_CSP_HASHES = re.compile(
    r"style-src &#39;(sha256-[\w+/=]+)&#39;; script-src &#39;(sha256-[\w+/=]+)&#39;"
)


class _SiteRow(NamedTuple):
    """One site in the overview: its last run, its last report and the bars of its trend chart."""

    run: Run
    report: StoredReport | None
    bars: list[TrendBar]
    bot_is_on: bool | None  # None unless it is a wiki


@blueprint.get("/")
def overview() -> ResponseReturnValue:
    """Show each site's last run."""
    names = list_sites(get_database(), get_field("after"), _SITES_PER_PAGE + 1)
    last_runs = [find_last_run(get_database(), name) for name in names[:_SITES_PER_PAGE]]
    sites = [_build_site_row(run) for run in last_runs if run]
    after = sites[-1].run.site if len(names) > _SITES_PER_PAGE else None
    return render_template("overview.html", sites=sites, after=after, duration=format_duration)


def _build_site_row(run: Run) -> _SiteRow:
    points = load_trend(get_database(), run, MAX_TREND_RUNS - 1)
    if run.broken is not None:
        points.append(TrendPoint(run.started_at, run.broken, run.ending == FinishReason.FINISHED))
    is_on = WikiStore(get_database(), run.site).load().is_on if run.settings.get("api") else None
    return _SiteRow(run, find_report(get_database(), site=run.site), build_bars(points), is_on)


@blueprint.get("/reports/<int(max=2147483647):run_id>/<name>")
def report_file(run_id: int, name: str) -> ResponseReturnValue:
    """Serve the HTML page or one of the downloads of a site's last report."""
    stored = find_report(get_database(), run_id=run_id)
    if stored is None or name not in ("index.html", *_DOWNLOADS):
        abort(404, "There is no such report, or a later run has replaced it.")
    path = Path(stored.folder, name)
    try:
        if read_summary(path.parent).get("site") != stored.site:
            abort(404, f"The report of another site has taken its place in {stored.folder}.")
        if name in _DOWNLOADS:
            return send_file(path, "text/plain", as_attachment=True)
        with path.open(encoding="utf-8", errors="replace") as file:
            hashes = _REPORT_CSP_HASHES.search(file.read(1000))
        response = send_file(path, "text/html")
    except (LinkspiderError, OSError):
        abort(404, f"The report is no longer in {stored.folder}.")
    # A report has an inline script and style, which the console's policy would block. Allow them by the
    # hashes that the report declares.
    if hashes:
        allowed = f"img-src data:; style-src '{hashes[1]}'; script-src '{hashes[2]}'"
        policy = f"default-src 'none'; {allowed}; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
        response.headers["Content-Security-Policy"] = policy
    response.headers["Cache-Control"] = "no-store"
    return response
