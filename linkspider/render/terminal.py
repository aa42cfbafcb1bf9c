"""The summary that ends a run."""

import os
import shlex
import socket
from collections.abc import Iterator
from pathlib import Path

from linkspider.crawl.ending import Ending
from linkspider.errors import complain
from linkspider.judge.outcome import Verdict
from linkspider.mailing import Delivery
from linkspider.outbox import MAIL_FOLDER
from linkspider.render import overview, spots
from linkspider.render.screen import Line, show
from linkspider.render.wording import wording_of
from linkspider.report.model import Report
from linkspider.report.telling import is_held_back, news_by_address
from linkspider.text import counted, shortened

_LINKS_LISTED = 5
_LONGEST_URL = 200


def print_summary(report: Report, folder: Path, delivery: Delivery) -> None:
    if report.run.ending == Ending.FAILED:
        if report.page_count:
            show([(f"What was checked until then is in {folder / 'index.html'}", "")])
        complain(report.run.message)
        return
    place = shlex.quote(str(folder))
    hint = (
        f"Next: `linkspider tree {place}` shows the structure; `linkspider recheck {place}` retests failures."
    )
    if report.config.folder and report.broken:
        sources = shlex.quote(min(os.path.relpath(report.config.subject), report.config.subject, key=len))
        hint = f"Next: `linkspider fix {sources} --report {place}` prints the repairs that are safe to make."
    show(
        [
            *_findings(report),
            *(
                (line, "")
                for line in (
                    overview.failing(report),
                    overview.edits(report),
                    overview.changes(report),
                    overview.archives(report),
                )
                if line
            ),
            (overview.completeness(report), "" if report.complete else "yellow"),
            *((caveat, "") for caveat in overview.caveats(report)),
            *_mail(report, folder, delivery),
            *([(f"Diffs: {folder / 'edits.diff'}", "")] if report.edits else []),
            (f"Report: {folder / 'index.html'}", "bold"),
            *([] if report.config.api else [(hint, "dim")]),
        ]
    )


def where_reported(report: Report, folder: Path) -> str:
    """For the workers that did not write it."""
    place = f"{socket.gethostname()}:{folder.resolve() / 'index.html'}"
    return f"{overview.headline(report)}. {overview.completeness(report)} Another worker has written {place}"


def overtaken(report: Report, folder: Path, is_taken: bool) -> str:
    whose = "its report stays" if is_taken else "this one's report is"
    return (
        f"{overview.headline(report)}. A check of this site that began later has finished first,"
        f" so no mail is sent, and {whose} in {folder / 'index.html'}"
    )


def _findings(report: Report) -> Iterator[Line]:
    unsure = report.counts[Verdict.UNSURE]
    style = "bold red" if report.broken else "bold green" if report.complete else "bold"
    yield overview.headline(report) + (f"; {unsure:,} could not be checked." if unsure else "."), style
    for record in report.broken[:_LINKS_LISTED]:
        yield f"  {wording_of(record.outcome).label}: {shortened(record.url, _LONGEST_URL)}", ""
        if record.spots:
            others = f" and {len(record.parents) - 1:,} more" if len(record.parents) > 1 else ""
            first = spots.place_of(record.spots[0])
            yield f"    on {shortened(first, _LONGEST_URL)}{others}", "dim"
        if record.suggestion:
            yield f"    Did you mean {shortened(record.suggestion, _LONGEST_URL)}?", "dim"
    if len(report.broken) > _LINKS_LISTED:
        yield f"  ... and {len(report.broken) - _LINKS_LISTED:,} more in the report", ""


def _mail(report: Report, folder: Path, delivery: Delivery) -> Iterator[Line]:
    if delivery.sent_now or delivery.problems:
        yield from delivery_lines(delivery, folder)
    elif delivery.written:
        how = "set smtp to send them" if report.did_its_job else "not sent, since the run was interrupted"
        yield f"Mail: {delivery.written:,} written to {folder / MAIL_FOLDER}; {how}.", ""
    if told := {url for news in news_by_address(report).values() for url in news.told_before}:
        yield f"Mail: {counted(len(told), 'link')} told before, and not yet due for a reminder.", ""
    if held := sum(is_held_back(record, report) for record in report.broken):
        until = "until dead" if report.config.wait_until_dead else "until seen to fail on a second day"
        yield f"Mail: {counted(held, 'offsite link')} held back {until}.", ""
    if not (report.config.api or report.config.folder) and any(
        spot.maintainer is None for record in report.broken for spot in record.spots
    ):
        yield "Mail: some of these pages have no maintainer; set maintainer to the site's administrator.", ""
    if report.broken and (refused := report.addresses_refused):
        yield (
            f"Mail: {counted(len(refused), 'contact')} outside mail_domains not used, such as {refused[0]}.",
            "",
        )


def delivery_lines(delivery: Delivery, folder: Path) -> Iterator[Line]:
    for problem in delivery.problems:
        yield f"Mail not sent: {problem}", "yellow"
    left = f", {delivery.unsent:,} left; `linkspider mail {shlex.quote(str(folder))}` sends what is left"
    yield f"Mail: {delivery.sent_now:,} sent{left if delivery.unsent else ''}.", ""
