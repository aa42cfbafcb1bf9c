"""Reads a report folder's findings."""

import json
from pathlib import Path
from typing import Any

from linkspider.errors import LinkspiderError
from linkspider.repair.advice import Finding, is_finding


def read_summary(folder: Path) -> dict[str, Any]:
    path = folder / "summary.json"
    try:
        summary: dict[str, Any] = json.loads(path.read_bytes())
        if summary["url"] and summary["ending"]:
            return summary
    except OSError as error:
        raise LinkspiderError(f"cannot read {path}: {error.strerror}; is that a report folder?") from None
    except (ValueError, KeyError, TypeError):
        pass
    raise LinkspiderError(f"{path} is not as linkspider wrote it; run the check again")


def read_findings(folder: Path) -> list[Finding]:
    path, number = folder / "links.jsonl", 0
    findings = []
    try:
        with path.open("rb") as file:
            for line in file:
                number += 1
                if line.strip() and is_finding((finding := Finding.from_dict(json.loads(line))).outcome):
                    findings.append(finding)
    except OSError as error:
        raise LinkspiderError(f"cannot read {path}: {error.strerror}; is that a report folder?") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise LinkspiderError(f"{path}, line {number}: this is not a record; run the check again") from None
    return findings
