"""Writes every file of a report."""

from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from linkspider.items import RequestSent
from linkspider.outbox import Outbox
from linkspider.render.edits import diff_file
from linkspider.render.folder import replacing
from linkspider.render.junit import junit_xml
from linkspider.render.logs import STATE_LOGS, request_log, state_log
from linkspider.render.mails import mails_of
from linkspider.render.page import report_page
from linkspider.render.records import fields_of, record_lines
from linkspider.render.repairs import write_replacements
from linkspider.render.spreadsheet import write_rows
from linkspider.render.summary import summary_json
from linkspider.repair.advice import Finding, advise, is_finding
from linkspider.report.model import Report
from linkspider.store.letters import Letter


def publish(report: Report, requests: Iterable[RequestSent], folder: Path) -> list[Letter]:
    letters = []
    texts = {
        "index.html": report_page(report),
        "links.jsonl": record_lines(report),
        "summary.json": [summary_json(report)],
        "junit.xml": junit_xml(report),
        "LinkTest.log": request_log(requests),
        **{name: state_log(report, name) for name in STATE_LOGS},
    }
    if report.config.api:
        texts["edits.diff"] = diff_file(report)
    with replacing(folder) as stage:
        for name, pieces in texts.items():
            with _create(stage / name) as file:
                file.writelines(pieces)
        with _create(stage / "broken.csv") as file:
            write_rows(file, ((record, spot) for record in report.broken for spot in record.spots))
        with _create(stage / "replacements.csv") as file:
            findings = (Finding.of(fields_of(each)) for each in report.records if is_finding(each.outcome))
            write_replacements(
                file, ((finding.url, advise(finding)) for finding in findings if finding.parents)
            )
        for address, mail, letter in mails_of(report):
            Outbox(stage).add(address, mail)
            letters.append(letter)
    return letters


def _create(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", newline="")
