"""Under GitHub Actions: annotations on the files, and the job's summary."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from linkspider.core.text import make_printable, pluralize, truncate
from linkspider.log import log_error, log_output
from linkspider.report.model import LinkRecord, Report, fails_check
from linkspider.report.templating import jinja_environment
from linkspider.report.wording import occurrences, overview
from linkspider.report.wording.reasons import advice_text, describe_outcome

_MAX_ANNOTATIONS = 200  # GitHub shows ten of a kind beside the code; the rest are in the log
_MAX_SUMMARY_LINKS = 100  # it takes a megabyte at most
_MAX_TEXT_LENGTH = 300


def write_github_output(report: Report) -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true" or report.config.api:
        return
    # What fails the job goes first, and of that what is new.
    broken = sorted(
        report.broken, key=lambda each: (not fails_check(each, report), each.url not in report.comparison.new)
    )
    if commands := list(islice(_annotations(report, broken), _MAX_ANNOTATIONS)):
        log_output([(command, "") for command in commands])
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(_render_job_summary(report, broken))
        except OSError as error:
            log_error(f"cannot write the job summary {path}: {error.strerror}")


def _annotations(report: Report, broken: list[LinkRecord]) -> Iterator[str]:
    if not report.has_usable_result:
        yield _workflow_command(
            "error", {"title": overview.headline(report)}, overview.describe_completeness(report)
        )
    folder = report.config.folder
    for record in broken:
        level, wording = (
            "error" if fails_check(record, report) else "warning",
            describe_outcome(record.outcome),
        )
        title = {"title": wording.label}
        message = f"{truncate(record.url, _MAX_TEXT_LENGTH)} - {wording.cause} {advice_text(record)}"
        if not (folder and record.occurrences):
            pages = (
                f" On {pluralize(len(record.parents), 'page')}, such as {record.parents[0]}"
                if record.parents
                else ""
            )
            yield _workflow_command(level, title, message + pages)
            continue
        for spot in record.occurrences:
            file = {"file": occurrences.path_in_checkout(spot, folder)}
            line = {"line": str(spot.link.lines[0])} if spot.link.lines else {}
            yield _workflow_command(level, file | line | title, message)


def _workflow_command(level: str, properties: dict[str, str], message: str) -> str:
    listed = (
        f"{key}={_escape(value).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    )
    return f"::{level} {','.join(listed)}::{_escape(message)}"


def _escape(text: str) -> str:
    return make_printable(text).replace("%", "%25")


def _render_job_summary(report: Report, broken: list[LinkRecord]) -> str:
    """One block of HTML with no blank line, within which nothing is read as Markdown."""
    html = (
        jinja_environment()
        .get_template("job.html")
        .render(
            report=report,
            overview=overview,
            listed=broken[:_MAX_SUMMARY_LINKS],
            more=max(0, len(broken) - _MAX_SUMMARY_LINKS),
            short=lambda text: truncate(text, _MAX_TEXT_LENGTH),
            occurrences=occurrences,
            describe_outcome=describe_outcome,
        )
    )
    return "\n" + "".join(f"{line}\n" for line in html.split("\n") if line.strip()) + "\n"
