"""`linkspider fix`. Standard output has the diff and nothing else."""

import logging
import sys
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

from linkspider.archives.lookup import MANUAL_SOURCE
from linkspider.cli.recheck import load_recheck_config
from linkspider.config import Config
from linkspider.core import urls
from linkspider.core.checks.outcome import Verdict
from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.core.crawl.recheck import MoveCheckCrawl
from linkspider.core.history.health import HealthState
from linkspider.core.text import pluralize
from linkspider.errors import EXIT_ERROR, LinkspiderError, SettingsError
from linkspider.log import log_error
from linkspider.repair.advice import (
    DESTINATION_UNCHECKED,
    Finding,
    RepairAdvice,
    apply_move_check,
    choose_replacement,
    read_findings,
    read_summary,
)
from linkspider.repair.files import FileRepairer
from linkspider.repair.matching import FindingMatcher
from linkspider.repair.patch import make_diff, patch_root
from linkspider.repair.sources import find_sources, replace_file
from linkspider.report.formats.repairs import format_totals, unfixed_lines, write_replacements_csv
from linkspider.report.wording.overview import format_iso_time
from linkspider.spiders.recheck import run_recheck
from linkspider.store.database import open_existing_database
from linkspider.store.history import HistoryStore
from linkspider.store.pins import load_pins
from linkspider.store.snapshots import load_lookups

logger = logging.getLogger(__name__)


def run(arguments: Namespace) -> int:
    if not (arguments.sources or arguments.csv):
        raise SettingsError("name the FOLDER of source files, or a --csv file; see 'linkspider fix --help'")
    summary = read_summary(arguments.report)
    if summary["ending"] == FinishReason.FAILED:
        raise LinkspiderError(f"the check in {arguments.report} failed, so its findings prove nothing")
    config = load_recheck_config(summary["url"], arguments.settings, summary)
    findings = _refresh_findings(read_findings(arguments.report), config, str(summary.get("finished", "")))
    mending = None
    if arguments.sources:
        site_url = config.base_url if config.folder else config.url
        mending = FileRepairer(
            find_sources(arguments.sources, config.max_page_size), FindingMatcher(findings, site_url)
        )
    wanted = [each for each in findings if arguments.csv or (mending and each.url in mending.urls_found)]
    advice = {finding.url: choose_replacement(finding, arguments.now) for finding in findings}
    advice |= _check_destinations(
        [each for each in wanted if advice[each.url].doubt == DESTINATION_UNCHECKED], config
    )
    advice = {url: _reject_bad_replacement(each, advice) for url, each in advice.items()}
    if arguments.csv:
        _write_csv(arguments.csv, advice)
    return _repair_files(arguments, mending, findings, advice) if mending else 0


def _refresh_findings(findings: list[Finding], config: Config, reported_at: str) -> list[Finding]:
    """Since the check, a link may have been pinned, given a copy by hand, or found alive."""
    broken = [finding.url for finding in findings if finding.outcome.verdict is Verdict.BROKEN]
    with open_existing_database(config.db) as database:
        pins = load_pins(database, config)
        health = HistoryStore(database).load_health(broken) if database else {}
        lookups = load_lookups(database, broken) if database else {}
    current = []
    for finding in findings:
        pin, known, lookup = pins.find(finding.url), health.get(finding.url), lookups.get(finding.url)
        if lookup and lookup.sources == MANUAL_SOURCE:
            finding = finding._replace(archive_url=lookup.archive_url)
        is_back = (
            known
            and known.state is HealthState.ALIVE
            and format_iso_time(known.last_good or 0) >= reported_at
        )
        if pin and pin.state is HealthState.PERMADEAD:
            current.append(finding._replace(state=pin.state))
        elif not (pin or is_back):
            current.append(finding)
    return current


def _check_destinations(moved: list[Finding], config: Config) -> dict[str, RepairAdvice]:
    if not moved:
        return {}
    logger.info(f"Reading the destinations of {pluralize(len(moved), 'moved link')}")
    check = run_recheck(MoveCheckCrawl, config, (finding.url for finding in moved))
    if check.halted and check.pending and not config.max_time:
        raise LinkspiderError("interrupted; no file was changed")
    done = check.runner.done
    return {each.url: apply_move_check(each, done[each.url]) for each in moved if each.url in done}


def _reject_bad_replacement(advice: RepairAdvice, findings: Mapping[str, RepairAdvice]) -> RepairAdvice:
    """A second run would replace it again."""
    url = advice.new_url
    is_faulty = url and not advice.doubt and urls.parse(url).href.partition("#")[0] in findings
    return advice._replace(doubt="its replacement is a finding of this report too") if is_faulty else advice


def _write_csv(path: Path, advice: Mapping[str, RepairAdvice]) -> None:
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            write_replacements_csv(file, advice.items())
    except OSError as error:
        raise LinkspiderError(f"--csv: cannot write {path}: {error.strerror}") from None
    logger.info(f"Old and new URLs: {path}")


def _repair_files(
    arguments: Namespace, mending: FileRepairer, findings: list[Finding], advice: dict[str, RepairAdvice]
) -> int:
    top, tally, failures = patch_root(arguments.sources, mending.sources.root), mending.stats, []
    for source, text in mending.iter_edits(advice):
        if problem := arguments.write and replace_file(source, text):
            failures.append(f"{source.name} was not replaced: {problem}")
        else:
            sys.stdout.buffer.write(make_diff(source.path.relative_to(top).as_posix(), source.text, text))
    sys.stdout.flush()
    done = tally.fixed.keys() | mending.urls_archived
    # A moved link that no source has still works, and is nobody's to mend here.
    unmended = [
        each
        for each in findings
        if each.url in tally.unfixed
        or not (each.url in done or advice[each.url].doubt == DESTINATION_UNCHECKED)
    ]
    for line in unfixed_lines(unmended, advice, tally):
        logger.info(line)
    for name, why in mending.sources.skipped.items():
        logger.info(f"Skipped {name}: {why}.")
    for failure in failures:
        log_error(failure)
    if failures:
        return EXIT_ERROR
    logger.info(format_totals(tally, len(unmended), arguments.write))
    if tally.files_changed and not arguments.write and top != Path.cwd():
        logger.info(f"Apply it in {top}, where its paths start.")
    return 0
