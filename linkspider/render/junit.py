"""junit.xml: one test case per URL that is not ignored."""

import re
from collections import Counter
from collections.abc import Iterator
from html import escape

from linkspider.judge.outcome import Verdict
from linkspider.render import overview, spots
from linkspider.render.wording import advice_for, wording_of
from linkspider.report.failing import fails
from linkspider.report.model import Record, Report
from linkspider.text import printable

_PLACES_LISTED = 20
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def junit_xml(report: Report) -> Iterator[str]:
    results = Counter(_result_of(record, report) for record in report.records)
    errors = int(not report.did_its_job)
    site = _text(report.run.site)
    tests, failures, skipped = (
        results.total() - results[None] + errors,
        results["failure"],
        results["skipped"],
    )
    totals = f'tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}"'
    totals += f' time="{report.run.seconds:.3f}"'
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="linkspider" {totals}>\n'
    yield f'<testsuite name="{site}" {totals} timestamp="{overview.moment(report.run.started_at)[:-1]}">\n'
    if errors:
        message = _text(f"{overview.headline(report)}. {overview.completeness(report)}")
        yield f'<testcase classname="{site}" name="The check"><error message="{message}"/></testcase>\n'
    for record in report.records:
        if result := _result_of(record, report):
            opening = f'<testcase classname="{site}" name="{_text(record.url)}"'
            yield f"{opening}/>\n" if result == "passed" else opening + _finding(record, result, report)
    yield "</testsuite>\n</testsuites>\n"


def _result_of(record: Record, report: Report) -> str | None:
    match record.outcome.verdict:
        case Verdict.OK:
            return "passed"
        case Verdict.IGNORED:
            return None
        case Verdict.BROKEN if fails(record, report):
            return "failure"
    return "skipped"


def _finding(record: Record, result: str, report: Report) -> str:
    wording, place = wording_of(record.outcome, record.onsite), ""
    if (folder := report.config.folder) and record.spots:
        first = record.spots[0]
        place = f' file="{_text(spots.path_in_checkout(first, folder))}"'
        place += f' line="{first.link.lines[0]}"' if first.link.lines else ""
    message = f"{wording.label}: {record.url}"
    if result == "skipped" and record.outcome.verdict is Verdict.BROKEN:
        message += f" (broken, but fail_on is {report.config.fail_on})"
    lines = [f"{wording.cause} {advice_for(record)}"]
    lines += [
        f"{spots.place_of(spot)}: {spots.described(spot.link)}" for spot in record.spots[:_PLACES_LISTED]
    ]
    if len(record.spots) > _PLACES_LISTED:
        lines.append(f"and {len(record.spots) - _PLACES_LISTED:,} more pages")
    kind = f' type="{record.outcome.reason}"' if result == "failure" else ""
    body = "\n".join(map(_text, lines))
    return f'{place}><{result} message="{_text(message)}"{kind}>{body}</{result}></testcase>\n'


def _text(text: str) -> str:
    return escape(text if text.isprintable() else _NOT_XML.sub("\ufffd", printable(text)))
