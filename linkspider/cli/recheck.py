"""`linkspider recheck`."""

import time
from argparse import Namespace
from collections import Counter

from linkspider.config import Config, load_config
from linkspider.crawl.recheck import Recheck
from linkspider.errors import CANNOT_DO_JOB, LinkspiderError
from linkspider.judge.outcome import Outcome, Reason, Verdict
from linkspider.judge.scope import Scope
from linkspider.render.log_lines import FAILED, LogLine, read_logs, start_url_in
from linkspider.render.screen import Line, show
from linkspider.render.wording import wording_of
from linkspider.spiders.base import policy_for
from linkspider.spiders.launch import run_spider
from linkspider.spiders.recheck import RecheckSpider
from linkspider.store.database import existing_database
from linkspider.store.pins import load_pins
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
    config = _config_for(start_url, failed, arguments.settings)
    policy = policy_for(config)
    with existing_database(config.db) as database:
        policy.pinned = load_pins(database, config).reason_for
    recheck = Recheck(policy, time.monotonic, (line.url for line in failed))
    spider = run_spider(RecheckSpider, checking=recheck)
    if spider is None or spider.error:
        raise LinkspiderError(spider.error if spider else "the check did not start")
    outcomes = {line.url: _outcome_of(line, recheck, config) for line in failed}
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


def _config_for(start_url: str, failed: list[LogLine], flags: dict[str, str]) -> Config:
    config = load_config(flags)
    changes: dict[str, object] = {
        "url": start_url,
        "api": "",
        "robots": False,
        "sitemaps": False,
        "max_links": None,
    }
    if config.url and not Scope(config).is_onsite(start_url):
        # The settings at hand are another site's, and so is their login.
        changes |= {key: "" for key in ("domains", "auth", "cookie", "headers") if key not in flags}
    elif config.auth:
        changes["auth"] = config.auth
    if any(line.last in _SEEN_IN_THE_BODY for line in failed):
        changes["deep"] = True
    return load_config(flags | changes)


def _outcome_of(line: LogLine, recheck: Recheck, config: Config) -> Outcome:
    outcome = recheck.outcome_of(line.url)
    if line.last == Reason.RENDER_FAILED and outcome.verdict is Verdict.OK and config.render == "never":
        return Outcome(Reason.RENDER_FAILED, detail="add --render always to test that")
    return outcome


def _line(url: str, outcome: Outcome) -> Line:
    word, style = _WORDS[outcome.verdict]
    cause = "" if outcome.verdict is Verdict.OK else f"  {outcome.reason}: {wording_of(outcome).cause}"
    return f"{word:<13}{url}{cause}", style
