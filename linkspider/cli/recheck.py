"""`linkspider recheck`."""

from argparse import Namespace
from collections import Counter

from linkspider import urls
from linkspider.cli.revisiting import config_for
from linkspider.config import Config
from linkspider.crawl.recheck import Recheck
from linkspider.disk import require_folder
from linkspider.errors import CANNOT_DO_JOB
from linkspider.judge.outcome import Outcome, Reason, Verdict
from linkspider.render.log_lines import FAILED, LogLine, read_logs, start_url_in
from linkspider.render.screen import Line, show
from linkspider.render.wording import wording_of
from linkspider.repair.findings import read_summary
from linkspider.spiders.recheck import revisit
from linkspider.text import counted

# The status said that these were fine, so only the page itself can show that they are mended.
_SEEN_IN_THE_BODY = {
    Reason.SOFT_404,
    Reason.PARKED,
    Reason.MISSING_ANCHOR,
    Reason.SCRIPTED_ANCHOR,
    Reason.BOT_WALL,
}
_WORDS = {
    Verdict.OK: ("mended", "green"),
    Verdict.BROKEN: ("still broken", "red"),
    Verdict.UNSURE: ("unsure", "yellow"),
    Verdict.IGNORED: ("not tested", "dim"),
    Verdict.PENDING: ("not reached", "dim"),
}


def run(arguments: Namespace) -> int:
    logs = read_logs(arguments.folder)
    start_url, failed = start_url_in(logs), logs[FAILED]
    if not failed:
        show([("This report has no failed links.", "")])
        return 0
    # The logs of a folder check have only paths.
    is_folder = not urls.is_web_url(start_url)
    summary = read_summary(arguments.folder) if is_folder else {}
    needs_bodies = any(line.last in _SEEN_IN_THE_BODY for line in failed)
    flags = arguments.settings | ({"deep": True} if needs_bodies else {})
    config = config_for(summary.get("url", start_url), flags, summary)
    if config.folder:
        require_folder(config.folder, arguments.folder)
    links = {line.url: config.folder.unshown(line.url) if config.folder else line.url for line in failed}
    recheck = revisit(Recheck, config, links.values())
    outcomes = {line.url: _as_tested(recheck.outcome_of(links[line.url]), line, config) for line in failed}
    counts = Counter(outcome.verdict for outcome in outcomes.values())
    totals = ", ".join(
        f"{counts[verdict]:,} {word}" for verdict, (word, _) in _WORDS.items() if counts[verdict]
    )
    lines = [
        _line(url, outcome)
        for verdict in _WORDS
        for url, outcome in outcomes.items()
        if outcome.verdict is verdict
    ]
    show([*lines, (f"Of {counted(len(outcomes), 'failed link')}: {totals}.", "bold")])
    if counts[Verdict.PENDING] or counts[Verdict.IGNORED] == len(outcomes):
        return CANNOT_DO_JOB
    return int(bool(counts[Verdict.BROKEN]))


def _as_tested(outcome: Outcome, line: LogLine, config: Config) -> Outcome:
    if line.last == Reason.RENDER_FAILED and outcome.verdict is Verdict.OK and config.render == "never":
        return Outcome(Reason.RENDER_FAILED, detail="add --render always to test that")
    return outcome


def _line(url: str, outcome: Outcome) -> Line:
    word, style = _WORDS[outcome.verdict]
    cause = "" if outcome.verdict is Verdict.OK else f"  {outcome.reason}: {wording_of(outcome).cause}"
    return f"{word:<13}{url}{cause}", style
