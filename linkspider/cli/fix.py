"""`linkspider fix`. Standard output has the diff and nothing else."""

import sys
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

from linkspider import urls
from linkspider.archives.lookup import BY_HAND
from linkspider.cli.revisiting import config_for
from linkspider.config import Config
from linkspider.crawl.ending import Ending
from linkspider.crawl.moves import MoveCheck
from linkspider.errors import CANNOT_DO_JOB, LinkspiderError, SettingsError, complain
from linkspider.history.health import State
from linkspider.judge.outcome import Verdict
from linkspider.render.overview import moment
from linkspider.render.repairs import totals, unmended_lines, write_replacements
from linkspider.repair.advice import UNREAD, Advice, Finding, advise, after_reading
from linkspider.repair.diffs import diff_of, patch_root
from linkspider.repair.findings import read_findings, read_summary
from linkspider.repair.matching import Matcher
from linkspider.repair.mending import Mending
from linkspider.repair.sources import replace_file, sources_in
from linkspider.spiders.job import say
from linkspider.spiders.recheck import revisit
from linkspider.store.database import existing_database
from linkspider.store.history import History
from linkspider.store.pins import load_pins
from linkspider.store.snapshots import load_lookups
from linkspider.text import counted


def run(arguments: Namespace) -> int:
    if not (arguments.sources or arguments.csv):
        raise SettingsError("name the FOLDER of source files, or a --csv file; see 'linkspider fix --help'")
    summary = read_summary(arguments.report)
    if summary["ending"] == Ending.FAILED:
        raise LinkspiderError(f"the check in {arguments.report} failed, so its findings prove nothing")
    config = config_for(summary["url"], arguments.settings, summary)
    findings = _as_known_now(read_findings(arguments.report), config, str(summary.get("finished", "")))
    mending = None
    if arguments.sources:
        site_url = config.base_url if config.folder else config.url
        mending = Mending(sources_in(arguments.sources, config.max_page_size), Matcher(findings, site_url))
    wanted = [each for each in findings if arguments.csv or (mending and each.url in mending.urls_found)]
    advice = {finding.url: advise(finding, arguments.now) for finding in findings}
    advice |= _read_destinations([each for each in wanted if advice[each.url].doubt == UNREAD], config)
    advice = {url: _unless_faulty(each, advice) for url, each in advice.items()}
    if arguments.csv:
        _write_csv(arguments.csv, advice)
    return _mend(arguments, mending, findings, advice) if mending else 0


def _as_known_now(findings: list[Finding], config: Config, reported_at: str) -> list[Finding]:
    """Since the check, a link may have been pinned, given a copy by hand, or found alive."""
    broken = [finding.url for finding in findings if finding.outcome.verdict is Verdict.BROKEN]
    with existing_database(config.db) as database:
        pins = load_pins(database, config)
        health = History(database).health_of(broken) if database else {}
        lookups = load_lookups(database, broken) if database else {}
    current = []
    for finding in findings:
        pin, known, lookup = pins.of(finding.url), health.get(finding.url), lookups.get(finding.url)
        if lookup and lookup.sources == BY_HAND:
            finding = finding._replace(archive_url=lookup.archive_url)
        is_back = known and known.state is State.ALIVE and moment(known.last_good or 0) >= reported_at
        if pin and pin.state is State.PERMADEAD:
            current.append(finding._replace(state=pin.state))
        elif not (pin or is_back):
            current.append(finding)
    return current


def _read_destinations(moved: list[Finding], config: Config) -> dict[str, Advice]:
    if not moved:
        return {}
    say(f"Reading the destinations of {counted(len(moved), 'moved link')}")
    check = revisit(MoveCheck, config, (finding.url for finding in moved))
    if check.halted and check.pending and not config.max_time:
        raise LinkspiderError("interrupted; no file was changed")
    done = check.runner.done
    return {each.url: after_reading(each, done[each.url]) for each in moved if each.url in done}


def _unless_faulty(advice: Advice, findings: Mapping[str, Advice]) -> Advice:
    """A second run would replace it again."""
    url = advice.new_url
    is_faulty = url and not advice.doubt and urls.parts(url).href.partition("#")[0] in findings
    return advice._replace(doubt="its replacement is a finding of this report too") if is_faulty else advice


def _write_csv(path: Path, advice: Mapping[str, Advice]) -> None:
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            write_replacements(file, advice.items())
    except OSError as error:
        raise LinkspiderError(f"--csv: cannot write {path}: {error.strerror}") from None
    say(f"Old and new URLs: {path}")


def _mend(arguments: Namespace, mending: Mending, findings: list[Finding], advice: dict[str, Advice]) -> int:
    top, tally, failures = patch_root(arguments.sources, mending.sources.root), mending.tally, []
    for source, text in mending.edits(advice):
        if problem := arguments.write and replace_file(source, text):
            failures.append(f"{source.name} was not replaced: {problem}")
        else:
            sys.stdout.buffer.write(diff_of(source.path.relative_to(top).as_posix(), source.text, text))
    sys.stdout.flush()
    done = tally.mended.keys() | mending.urls_archived
    # A moved link that no source has still works, and is nobody's to mend here.
    unmended = [
        each
        for each in findings
        if each.url in tally.left or not (each.url in done or advice[each.url].doubt == UNREAD)
    ]
    for line in unmended_lines(unmended, advice, tally):
        say(line)
    for name, why in mending.sources.skipped.items():
        say(f"Skipped {name}: {why}.")
    for failure in failures:
        complain(failure)
    if failures:
        return CANNOT_DO_JOB
    say(totals(tally, len(unmended), arguments.write))
    if tally.files and not arguments.write and top != Path.cwd():
        say(f"Apply it in {top}, where its paths start.")
    return 0
