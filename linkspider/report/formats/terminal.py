"""The summary that ends a run."""

import os
import shlex
import socket
from collections.abc import Iterator
from pathlib import Path

from linkspider.core.checks.outcome import Verdict
from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.core.text import pluralize, truncate
from linkspider.log import StyledLine, log_error, log_output
from linkspider.report.mail.digest import build_digests, is_mail_deferred
from linkspider.report.mail.smtp import DeliveryResult
from linkspider.report.model import Report
from linkspider.report.wording import occurrences, overview
from linkspider.report.wording.reasons import describe_outcome
from linkspider.store.outbox import MAIL_FOLDER

_MAX_LISTED_LINKS = 5
_MAX_URL_LENGTH = 200


def print_summary(report: Report, folder: Path, delivery: DeliveryResult) -> None:
    if report.run.ending == FinishReason.FAILED:
        if report.page_count:
            log_output([(f"What was checked until then is in {folder / 'index.html'}", "")])
        log_error(report.run.message)
        return
    place = shlex.quote(str(folder))
    hint = (
        f"Next: `linkspider tree {place}` shows the structure; `linkspider recheck {place}` retests failures."
    )
    if report.config.folder and report.broken:
        sources = shlex.quote(min(os.path.relpath(report.config.subject), report.config.subject, key=len))
        hint = f"Next: `linkspider fix {sources} --report {place}` prints the repairs that are safe to make."
    log_output(
        [
            *_finding_lines(report),
            *(
                (line, "")
                for line in (
                    overview.describe_fail_on(report),
                    overview.describe_edits(report),
                    overview.describe_changes(report),
                    overview.describe_archives(report),
                )
                if line
            ),
            (overview.describe_completeness(report), "" if report.complete else "yellow"),
            *((caveat, "") for caveat in overview.caveats(report)),
            *_mail_lines(report, folder, delivery),
            *([(f"Diffs: {folder / 'edits.diff'}", "")] if report.edits else []),
            (f"Report: {folder / 'index.html'}", "bold"),
            *([] if report.config.api else [(hint, "dim")]),
        ]
    )


def report_location_message(report: Report, folder: Path) -> str:
    """For the workers that did not write it."""
    place = f"{socket.gethostname()}:{folder.resolve() / 'index.html'}"
    return f"{overview.headline(report)}. {overview.describe_completeness(report)} Another worker has written {place}"


def superseded_message(report: Report, folder: Path, is_taken: bool) -> str:
    whose = "its report stays" if is_taken else "this one's report is"
    return (
        f"{overview.headline(report)}. A check of this site that began later has finished first,"
        f" so no mail is sent, and {whose} in {folder / 'index.html'}"
    )


def _finding_lines(report: Report) -> Iterator[StyledLine]:
    unsure = report.counts[Verdict.UNSURE]
    style = "bold red" if report.broken else "bold green" if report.complete else "bold"
    yield overview.headline(report) + (f"; {unsure:,} could not be checked." if unsure else "."), style
    for record in report.broken[:_MAX_LISTED_LINKS]:
        yield f"  {describe_outcome(record.outcome).label}: {truncate(record.url, _MAX_URL_LENGTH)}", ""
        if record.occurrences:
            others = f" and {len(record.parents) - 1:,} more" if len(record.parents) > 1 else ""
            first = occurrences.format_location(record.occurrences[0])
            yield f"    on {truncate(first, _MAX_URL_LENGTH)}{others}", "dim"
        if record.suggestion:
            yield f"    Did you mean {truncate(record.suggestion, _MAX_URL_LENGTH)}?", "dim"
    if len(report.broken) > _MAX_LISTED_LINKS:
        yield f"  ... and {len(report.broken) - _MAX_LISTED_LINKS:,} more in the report", ""


def _mail_lines(report: Report, folder: Path, delivery: DeliveryResult) -> Iterator[StyledLine]:
    if delivery.sent_now or delivery.errors:
        yield from delivery_lines(delivery, folder)
    elif delivery.written:
        how = (
            "set smtp to send them" if report.has_usable_result else "not sent, since the run was interrupted"
        )
        yield f"Mail: {delivery.written:,} written to {folder / MAIL_FOLDER}; {how}.", ""
    if told := {url for news in build_digests(report).values() for url in news.already_notified}:
        yield f"Mail: {pluralize(len(told), 'link')} told before, and not yet due for a reminder.", ""
    if held := sum(is_mail_deferred(record, report) for record in report.broken):
        until = "until dead" if report.config.wait_until_dead else "until seen to fail on a second day"
        yield f"Mail: {pluralize(held, 'offsite link')} held back {until}.", ""
    if not (report.config.api or report.config.folder) and any(
        spot.maintainer is None for record in report.broken for spot in record.occurrences
    ):
        yield "Mail: some of these pages have no maintainer; set maintainer to the site's administrator.", ""
    if report.broken and (refused := report.rejected_addresses):
        yield (
            f"Mail: {pluralize(len(refused), 'contact')} outside mail_domains not used, such as {refused[0]}.",
            "",
        )


def delivery_lines(delivery: DeliveryResult, folder: Path) -> Iterator[StyledLine]:
    for problem in delivery.errors:
        yield f"Mail not sent: {problem}", "yellow"
    left = f", {delivery.unsent:,} left; `linkspider mail {shlex.quote(str(folder))}` sends what is left"
    yield f"Mail: {delivery.sent_now:,} sent{left if delivery.unsent else ''}.", ""
