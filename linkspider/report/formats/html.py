"""index.html. The findings are data in the page, and its script shows a screenful at a time."""

import json
from base64 import b64encode
from collections.abc import Hashable, Iterator
from datetime import UTC, datetime
from hashlib import sha256
from typing import NamedTuple

from markupsafe import Markup

from linkspider import __version__
from linkspider.core.checks.outcome import LIMIT_REASONS, Outcome, Reason, Verdict
from linkspider.core.text import make_printable
from linkspider.report import trend
from linkspider.report.formats.wiki_diff import serialize_edit
from linkspider.report.model import LinkRecord, Report
from linkspider.report.templating import jinja_environment, read_asset
from linkspider.report.wording import history, occurrences, overview
from linkspider.report.wording.reasons import describe_outcome


class ReportSection(NamedTuple):
    id: str
    title: str
    explanation: str
    records: list[LinkRecord]


def render_html(report: Report) -> Iterator[str]:
    sections = _build_sections(report)
    style, script = read_asset("report.css"), read_asset("report.js")
    return (
        jinja_environment()
        .get_template("report.html")
        .generate(
            report=report,
            version=__version__,
            started=datetime.fromtimestamp(report.run.started_at, UTC),
            headline=overview.headline(report),
            completeness=overview.describe_completeness(report),
            edits=overview.describe_edits(report),
            changes=overview.describe_changes(report),
            failing=overview.describe_fail_on(report),
            archives=overview.describe_archives(report),
            trend=trend,
            history=history,
            caveats=overview.caveats(report),
            sections={section.id: section for section in sections},
            describe_outcome=describe_outcome,
            occurrences=occurrences,
            style=Markup(style),
            script=Markup(script),
            policy=f"default-src 'none'; img-src data:; style-src {_csp_hash(style)}; script-src {_csp_hash(script)}",
            data=Markup(
                json.dumps(_build_page_data(report, sections), separators=(",", ":")).replace("<", "\\u003c")
            ),
        )
    )


def _build_sections(report: Report) -> list[ReportSection]:
    lasting = [record for record in report.broken if not record.is_transient]
    unsure = report.sort_by_impact(each for each in report.records if each.outcome.verdict is Verdict.UNSURE)
    moved = report.sort_by_impact(
        each for each in report.records if each.outcome.reason == Reason.MOVED and each.occurrences
    )
    ignored = (each for each in report.records if each.outcome.verdict is Verdict.IGNORED)
    limited = report.sort_by_impact(each for each in ignored if each.outcome.reason in LIMIT_REASONS)
    return [
        ReportSection("broken", "Broken links", "Those that affect the most pages come first.", lasting),
        ReportSection(
            "passing",
            "Broken, but that may pass",
            "Other servers timed out or failed, which is often over by the next day."
            " These are mailed only once they have failed on two days.",
            [record for record in report.broken if record.is_transient],
        ),
        ReportSection(
            "unsure", "Could not be checked", "These may well work for a person, and are not mailed.", unsure
        ),
        ReportSection("moved", "Moved", "These work today, through a permanent redirect.", moved),
        ReportSection(
            "limits", "Limits reached", "The crawl stopped at these, so as not to go on for ever.", limited
        ),
    ]


def _csp_hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


class _InternTable(dict[Hashable, int]):
    """Numbers each distinct value, so that a footer link on every page costs three numbers a page."""

    def __missing__(self, value: Hashable) -> int:
        self[value] = len(self)
        return self[value]


def _build_page_data(report: Report, sections: list[ReportSection]) -> dict[str, object]:
    pages, places, maintainers, causes, scans = (_InternTable() for _ in range(5))

    def entry(record: LinkRecord) -> dict[str, object]:
        return {
            "url": make_printable(record.url),
            "target": record.outcome.final_url,
            "cause": causes[(*describe_outcome(record.outcome, record.onsite), record.outcome.reason)],
            "suggestion": record.suggestion and make_printable(record.suggestion),
            "onsite": record.onsite,
            "sitewide": record.sitewide,
            "state": record.state,
            "isNew": record.url in report.comparison.new,
            "standing": make_printable(history.describe_state(record)),
            "scans": [
                scans[
                    history.format_time(scan.at), scan.verdict, describe_outcome(Outcome(scan.reason)).label
                ]
                for scan in (record.history.health.scans if record.history else ())
            ],
            "archive": record.lookup
            and (make_printable(history.describe_lookup(record.lookup)), record.archive_url),
            "spots": [
                (
                    pages[
                        make_printable(occurrences.page_name(spot)),
                        make_printable(spot.page.title),
                        occurrences.is_in_file(spot),
                    ],
                    places[
                        make_printable(occurrences.describe_link(spot.link)),
                        occurrences.text_fragment(spot.link),
                        occurrences.format_line_numbers(spot.link),
                    ],
                    maintainers[spot.maintainer],
                )
                for spot in record.occurrences
            ],
        }

    return {
        "sections": {section.id: [entry(record) for record in section.records] for section in sections},
        "onlyInSitemap": [pages[page.url, make_printable(page.title)] for page in report.only_in_sitemap],
        "mended": [
            (
                make_printable(fault.url),
                history.describe_fix(fault),
                describe_outcome(Outcome(fault.reason)).label,
            )
            for fault in report.comparison.fixed
        ],
        "edits": list(map(serialize_edit, report.edits)),
        "scans": list(scans),
        "pages": list(pages),
        "places": list(places),
        "maintainers": list(maintainers),
        "causes": list(causes),
    }
