"""index.html. The findings are data in the page, and its script shows a screenful at a time."""

import json
from base64 import b64encode
from collections.abc import Hashable, Iterator
from datetime import UTC, datetime
from hashlib import sha256
from typing import NamedTuple

from markupsafe import Markup

from linkspider import __version__
from linkspider.judge.outcome import LIMITS, Outcome, Reason, Verdict
from linkspider.render import history, overview, spots, trend
from linkspider.render.edits import edit_data
from linkspider.render.templating import asset, templates
from linkspider.render.wording import wording_of
from linkspider.report.model import Record, Report
from linkspider.text import printable


class Section(NamedTuple):
    id: str
    title: str
    explanation: str
    records: list[Record]


def report_page(report: Report) -> Iterator[str]:
    sections = _sections_of(report)
    style, script = asset("report.css"), asset("report.js")
    return (
        templates()
        .get_template("report.html")
        .generate(
            report=report,
            version=__version__,
            started=datetime.fromtimestamp(report.run.started_at, UTC),
            headline=overview.headline(report),
            completeness=overview.completeness(report),
            edits=overview.edits(report),
            changes=overview.changes(report),
            failing=overview.failing(report),
            archives=overview.archives(report),
            trend=trend,
            history=history,
            caveats=overview.caveats(report),
            sections={section.id: section for section in sections},
            wording_of=wording_of,
            spots=spots,
            style=Markup(style),
            script=Markup(script),
            policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}",
            data=Markup(json.dumps(_data(report, sections), separators=(",", ":")).replace("<", "\\u003c")),
        )
    )


def _sections_of(report: Report) -> list[Section]:
    lasting = [record for record in report.broken if not record.may_pass]
    unsure = report.ranked(each for each in report.records if each.outcome.verdict is Verdict.UNSURE)
    moved = report.ranked(
        each for each in report.records if each.outcome.reason == Reason.MOVED and each.spots
    )
    ignored = (each for each in report.records if each.outcome.verdict is Verdict.IGNORED)
    limited = report.ranked(each for each in ignored if each.outcome.reason in LIMITS)
    return [
        Section("broken", "Broken links", "Those that affect the most pages come first.", lasting),
        Section(
            "passing",
            "Broken, but that may pass",
            "Other servers timed out or failed, which is often over by the next day."
            " These are mailed only once they have failed on two days.",
            [record for record in report.broken if record.may_pass],
        ),
        Section(
            "unsure", "Could not be checked", "These may well work for a person, and are not mailed.", unsure
        ),
        Section("moved", "Moved", "These work today, through a permanent redirect.", moved),
        Section(
            "limits", "Limits reached", "The crawl stopped at these, so as not to go on for ever.", limited
        ),
    ]


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


class _Table(dict[Hashable, int]):
    """Numbers each distinct value, so that a footer link on every page costs three numbers a page."""

    def __missing__(self, value: Hashable) -> int:
        self[value] = len(self)
        return self[value]


def _data(report: Report, sections: list[Section]) -> dict[str, object]:
    pages, places, maintainers, causes, scans = (_Table() for _ in range(5))

    def entry(record: Record) -> dict[str, object]:
        return {
            "url": printable(record.url),
            "target": record.outcome.final_url,
            "cause": causes[(*wording_of(record.outcome, record.onsite), record.outcome.reason)],
            "suggestion": record.suggestion and printable(record.suggestion),
            "onsite": record.onsite,
            "sitewide": record.sitewide,
            "state": record.state,
            "isNew": record.url in report.past.new,
            "standing": printable(history.standing_of(record)),
            "scans": [
                scans[history.minute(scan.at), scan.verdict, wording_of(Outcome(scan.reason)).label]
                for scan in (record.background.health.scans if record.background else ())
            ],
            "archive": record.lookup
            and (printable(history.lookup_sentence(record.lookup)), record.archive_url),
            "spots": [
                (
                    pages[printable(spots.page_of(spot)), printable(spot.page.title), spots.is_in_file(spot)],
                    places[
                        printable(spots.described(spot.link)),
                        spots.text_fragment(spot.link),
                        spots.lines_of(spot.link),
                    ],
                    maintainers[spot.maintainer],
                )
                for spot in record.spots
            ],
        }

    return {
        "sections": {section.id: [entry(record) for record in section.records] for section in sections},
        "onlyInSitemap": [pages[page.url, printable(page.title)] for page in report.only_in_sitemap],
        "mended": [
            (printable(fault.url), history.mending_of(fault), wording_of(Outcome(fault.reason)).label)
            for fault in report.past.mended
        ],
        "edits": list(map(edit_data, report.edits)),
        "scans": list(scans),
        "pages": list(pages),
        "places": list(places),
        "maintainers": list(maintainers),
        "causes": list(causes),
    }
