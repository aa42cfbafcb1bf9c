"""links.jsonl: one record per URL."""

import json
from collections.abc import Iterator

import orjson

from linkspider.report.model import LinkRecord, Report


def serialize_record(record: LinkRecord) -> dict[str, object]:
    outcome = record.outcome
    fields: dict[str, object] = {
        "url": record.url,
        "verdict": outcome.verdict,
        "reason": outcome.reason,
        "status": outcome.status,
        "method": outcome.method,
        "final_url": outcome.final_url,
        "onsite": record.onsite,
        "maintainer": record.maintainer,
        "parents": record.parents,
        "state": record.state,
        "archive_url": record.archive_url,
    }
    if outcome.detail or record.occurrences:
        lines = {spot.page.url: spot.link.lines for spot in record.occurrences if spot.link.lines}
        more = {"detail": outcome.detail, "suggestion": record.suggestion, "lines": lines}
        fields |= {key: value for key, value in more.items() if value}
    return fields


def render_jsonl(report: Report) -> Iterator[str]:
    for fields in map(serialize_record, report.records):
        line = orjson.dumps(fields).decode()
        # Escaped, a line separator in an href cannot split a record for any reader.
        yield (line if line.isascii() else json.dumps(fields, separators=(",", ":"))) + "\n"
