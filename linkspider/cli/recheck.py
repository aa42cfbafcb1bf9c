"""`linkspider recheck`."""

from argparse import Namespace
from collections import Counter

from linkspider import urls
from linkspider.cli.revisiting import load_recheck_config
from linkspider.config import Config
from linkspider.crawl.recheck import RecheckCrawl
from linkspider.disk import require_folder
from linkspider.errors import EXIT_ERROR
from linkspider.judge.outcome import Outcome, Reason, Verdict
from linkspider.render.log_lines import FAILED_LOG, LogLine, find_start_url, read_logs
from linkspider.render.screen import Line, show
from linkspider.render.wording import describe_outcome
from linkspider.repair.findings import read_summary
from linkspider.spiders.recheck import run_recheck
from linkspider.text import pluralize

# The status said that these were fine, so only the page itself can show that they are mended.
_REASONS_NEEDING_BODY = {
    Reason.SOFT_404,
    Reason.PARKED,
    Reason.MISSING_ANCHOR,
    Reason.SCRIPTED_ANCHOR,
    Reason.BOT_WALL,
}
_VERDICT_LABELS = {
    Verdict.OK: ("mended", "green"),
    Verdict.BROKEN: ("still broken", "red"),
    Verdict.UNSURE: ("unsure", "yellow"),
    Verdict.IGNORED: ("not tested", "dim"),
    Verdict.PENDING: ("not reached", "dim"),
}


def run(arguments: Namespace) -> int:
    logs = read_logs(arguments.folder)
    start_url, failed = find_start_url(logs), logs[FAILED_LOG]
    if not failed:
        show([("This report has no failed links.", "")])
        return 0
    # The logs of a folder check have only paths.
    is_folder = not urls.is_web_url(start_url)
    summary = read_summary(arguments.folder) if is_folder else {}
    needs_bodies = any(line.last_field in _REASONS_NEEDING_BODY for line in failed)
    flags = arguments.settings | ({"deep": True} if needs_bodies else {})
    config = load_recheck_config(summary.get("url", start_url), flags, summary)
    if config.folder:
        require_folder(config.folder, arguments.folder)
    links = {
        line.url: config.folder.from_display_url(line.url) if config.folder else line.url for line in failed
    }
    recheck = run_recheck(RecheckCrawl, config, links.values())
    outcomes = {
        line.url: _keep_render_failure(recheck.get_outcome(links[line.url]), line, config) for line in failed
    }
    counts = Counter(outcome.verdict for outcome in outcomes.values())
    totals = ", ".join(
        f"{counts[verdict]:,} {word}" for verdict, (word, _) in _VERDICT_LABELS.items() if counts[verdict]
    )
    lines = [
        _format_outcome(url, outcome)
        for verdict in _VERDICT_LABELS
        for url, outcome in outcomes.items()
        if outcome.verdict is verdict
    ]
    show([*lines, (f"Of {pluralize(len(outcomes), 'failed link')}: {totals}.", "bold")])
    if counts[Verdict.PENDING] or counts[Verdict.IGNORED] == len(outcomes):
        return EXIT_ERROR
    return int(bool(counts[Verdict.BROKEN]))


def _keep_render_failure(outcome: Outcome, line: LogLine, config: Config) -> Outcome:
    if line.last_field == Reason.RENDER_FAILED and outcome.verdict is Verdict.OK and config.render == "never":
        return Outcome(Reason.RENDER_FAILED, detail="add --render always to test that")
    return outcome


def _format_outcome(url: str, outcome: Outcome) -> Line:
    word, style = _VERDICT_LABELS[outcome.verdict]
    cause = "" if outcome.verdict is Verdict.OK else f"  {outcome.reason}: {describe_outcome(outcome).cause}"
    return f"{word:<13}{url}{cause}", style
