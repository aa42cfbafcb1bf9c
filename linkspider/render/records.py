"""links.jsonl: one record per URL."""

import json
from collections.abc import Iterator

import orjson

from linkspider.report.model import Report


def record_lines(report: Report) -> Iterator[str]:
    for record in report.records:
        outcome = record.outcome
        fields = {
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
        line = orjson.dumps(fields).decode()
        # Escaped, a line separator in an href cannot split a record for any reader.
        yield (line if line.isascii() else json.dumps(fields, separators=(",", ":"))) + "\n"
