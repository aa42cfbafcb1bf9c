"""The sentences about a run as a whole, which the terminal, the report and the mails share."""

from collections import Counter
from datetime import UTC, datetime

from linkspider.archives.lookup import LookupStatus
from linkspider.core.checks.outcome import LIMIT_REASONS, PINNED_REASONS, Verdict
from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.core.history.health import HealthState
from linkspider.core.text import pluralize
from linkspider.report.model import Report, fails_check
from linkspider.report.wording.history import format_date
from linkspider.report.wording.reasons import describe_outcome
from linkspider.store.wikis import EditStatus

_MAX_LISTED_NAMES = 5


def format_iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def format_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def headline(report: Report) -> str:
    if report.run.ending == FinishReason.FAILED:
        return "The check failed"
    if report.broken:
        pages = {parent for record in report.broken for parent in record.parents}
        return f"{pluralize(len(report.broken), 'broken link')} on {pluralize(len(pages), 'page')}"
    if not report.checked or ((report.config.api or report.config.folder) and not report.page_count):
        return "Nothing was checked"
    return "No broken links" if report.complete else "No broken links so far"


def describe_completeness(report: Report) -> str:
    done = f"{pluralize(report.checked, 'link')} from {pluralize(report.page_count, 'page')}"
    if report.complete:
        return f"The crawl is complete: it checked {done} in {format_duration(report.run.seconds)}."
    if report.run.ending == FinishReason.FAILED:
        return f"The crawl is incomplete: {report.run.message}"
    if (
        not (report.counts[Verdict.PENDING] or report.config.api)
        and report.run.ending == FinishReason.INTERRUPTED
    ):
        return f"The run is incomplete: it was interrupted after it checked {done}. Go on with resume=true."
    cause = (
        "was interrupted"
        if report.run.ending == FinishReason.INTERRUPTED
        else f"stopped at {report.run.ending}"
    )
    return (
        f"The crawl is incomplete: it {cause} after {done},"
        f" with {'more' if report.config.api else f'{report.counts[Verdict.PENDING]:,}'} still to check."
        f" Run it again{'' if report.config.api else ' with resume=true'} to go on."
    )


def describe_changes(report: Report) -> str:
    past = report.comparison
    if not past.earlier_runs or report.run.ending == FinishReason.FAILED:
        return ""
    since = f"Since the last run, on {format_date(past.earlier_runs[-1].started_at)}"
    return f"{since}: {len(past.new):,} newly broken, {len(past.fixed):,} mended."


def describe_fail_on(report: Report) -> str:
    """Says why the exit status is not what the headline suggests."""
    rule, count = report.config.fail_on, sum(fails_check(record, report) for record in report.broken)
    if rule == "any" or not report.broken:
        return ""
    if rule == "new" and not report.comparison.earlier_runs:
        return (
            "fail_on is new, and the database has no earlier run of this site, so every broken link is new."
        )
    if count == 0:
        return f"With fail_on={rule}, none of them fails the check."
    return f"With fail_on={rule}, the check fails on {count:,} of them."


def describe_edits(report: Report) -> str:
    if not report.config.api:
        return ""
    fates = Counter(edit.fate for edit in report.edits)
    words = {
        EditStatus.EDITED: "edited",
        EditStatus.POSTED: "got a note on the talk page",
        EditStatus.PROPOSED: "would be changed",
        EditStatus.SKIPPED: "skipped",
    }
    listed = ", ".join(f"{fates[fate]:,} {word}" for fate, word in words.items() if fates[fate])
    dry = "" if report.config.apply else " This was a dry run; apply=true writes to the wiki."
    waiting = sum(
        record.state is HealthState.DYING and record.outcome.verdict is Verdict.BROKEN
        for record in report.records
    )
    dying = (
        f" Not dead yet, which takes nine days of failures: {pluralize(waiting, 'link')}." if waiting else ""
    )
    return f"Articles: {listed or 'none to change'}.{dry}{dying}"


def describe_archives(report: Report) -> str:
    lookups = [record.lookup for record in report.records if record.lookup]
    results = Counter(lookup.result for lookup in lookups)
    problem = next((lookup.detail for lookup in lookups if lookup.result is LookupStatus.COULD_NOT_ASK), "")
    words = {
        LookupStatus.FOUND: "found",
        LookupStatus.NONE: "with none",
        LookupStatus.WITHHELD: "kept from the archives as private",
        LookupStatus.COULD_NOT_ASK: f"could not be asked ({problem})",
    }
    listed = ", ".join(f"{results[result]:,} {word}" for result, word in words.items() if results[result])
    return listed and f"Archive copies: {listed}."


def caveats(report: Report) -> list[str]:
    """What the reader must know not to take the result for more than it is."""
    left_out = report.left_out
    reasons = (record.outcome.reason for record in report.records)
    groups = (
        ("Subdomains not crawled (add them to domains)", left_out.subdomains),
        ("Barred by robots.txt (set robots=false to check them)", left_out.barred),
        ("Left out by exclude", left_out.excluded),
        ("Checked but not followed, being outside include", left_out.not_included),
        ("Skipped, since opening them may act (skip_actions)", left_out.actions),
        ("Private addresses not requested (allow_private)", left_out.private),
        ("Pinned, so not requested", Counter(reason for reason in reasons if reason in PINNED_REASONS)),
        ("Limits reached", _count_limits_reached(report)),
    )
    lines = [f"{title}: {_format_counts(counts)}" for title, counts in groups if counts]
    if left_out.offsite:
        lines.append(
            f"Not checked, since offsite is false: {pluralize(left_out.offsite, 'link')} to other servers"
        )
    if recalled := sum(record.outcome.recalled and "#" not in record.url for record in report.records):
        lines.append(f"Not due, so the last verdict stands (due_only): {pluralize(recalled, 'link')}")
    if report.config.ignore_selectors:
        lines.append(
            f"Links passed over (ignore_selectors): those inside {', '.join(report.config.ignore_selectors)}"
        )
    if report.start_page_needs_rendering:
        lines.append(
            "The start page is a shell that scripts fill in. Set render=auto to read its links in a browser."
        )
    elif report.complete and len(report.records) == 1 and not (report.config.api or report.config.folder):
        lines.append("The start page has no links, so nothing else was checked.")
    if report.run.ending == FinishReason.MAX_TIME and any(
        each.is_offsite and not each.lookup for each in report.broken
    ):
        lines.append("No archive was asked, since max_time was used up; max_links leaves time for that.")
    return lines + report.run.notes


def _count_limits_reached(report: Report) -> Counter[str]:
    outcomes = (record.outcome for record in report.records)
    return Counter(
        describe_outcome(outcome).label.lower() for outcome in outcomes if outcome.reason in LIMIT_REASONS
    )


def _format_counts(counts: Counter[str]) -> str:
    ranked = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))
    named = ", ".join(f"{name} ({number:,})" for name, number in ranked[:_MAX_LISTED_NAMES])
    return (
        named if len(ranked) <= _MAX_LISTED_NAMES else f"{named} and {len(ranked) - _MAX_LISTED_NAMES:,} more"
    )
