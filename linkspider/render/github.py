"""Under GitHub Actions: annotations on the files, and the job's summary."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from linkspider.errors import complain
from linkspider.render import overview, spots
from linkspider.render.screen import show
from linkspider.render.templating import templates
from linkspider.render.wording import advice_for, wording_of
from linkspider.report.failing import fails
from linkspider.report.model import Record, Report
from linkspider.text import counted, printable, shortened

_ANNOTATIONS = 200  # GitHub shows ten of a kind beside the code; the rest are in the log
_LINKS_IN_SUMMARY = 100  # it takes a megabyte at most
_LONGEST_TEXT = 300


def tell_github(report: Report) -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true" or report.config.api:
        return
    # What fails the job goes first, and of that what is new.
    broken = sorted(
        report.broken, key=lambda each: (not fails(each, report), each.url not in report.past.new)
    )
    if commands := list(islice(_annotations(report, broken), _ANNOTATIONS)):
        show([(command, "") for command in commands])
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(_summary(report, broken))
        except OSError as error:
            complain(f"cannot write the job summary {path}: {error.strerror}")


def _annotations(report: Report, broken: list[Record]) -> Iterator[str]:
    if not report.did_its_job:
        yield _command("error", {"title": overview.headline(report)}, overview.completeness(report))
    folder = report.config.folder
    for record in broken:
        level, wording = "error" if fails(record, report) else "warning", wording_of(record.outcome)
        title = {"title": wording.label}
        message = f"{shortened(record.url, _LONGEST_TEXT)} - {wording.cause} {advice_for(record)}"
        if not (folder and record.spots):
            pages = (
                f" On {counted(len(record.parents), 'page')}, such as {record.parents[0]}"
                if record.parents
                else ""
            )
            yield _command(level, title, message + pages)
            continue
        for spot in record.spots:
            file = {"file": spots.path_in_checkout(spot, folder)}
            line = {"line": str(spot.link.lines[0])} if spot.link.lines else {}
            yield _command(level, file | line | title, message)


def _command(level: str, properties: dict[str, str], message: str) -> str:
    listed = (
        f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{level} {','.join(listed)}::{_escaped(message)}"


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")


def _summary(report: Report, broken: list[Record]) -> str:
    """One block of HTML with no blank line, within which nothing is read as Markdown."""
    html = (
        templates()
        .get_template("job.html")
        .render(
            report=report,
            overview=overview,
            listed=broken[:_LINKS_IN_SUMMARY],
            more=max(0, len(broken) - _LINKS_IN_SUMMARY),
            short=lambda text: shortened(text, _LONGEST_TEXT),
            spots=spots,
            wording_of=wording_of,
        )
    )
    return "\n" + "".join(f"{line}\n" for line in html.split("\n") if line.strip()) + "\n"
