"""What a finding's URL should become.

Reads a report folder's findings.
"""

import json
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, Self

from linkspider.core import urls
from linkspider.core.checks.moves import move_risk
from linkspider.core.checks.outcome import NO_NAME_SERVER, Outcome, Reason, Verdict
from linkspider.core.history.health import HealthState
from linkspider.errors import LinkspiderError


class Finding(NamedTuple):
    """A broken or moved link, as links.jsonl has it."""

    url: str
    outcome: Outcome
    onsite: bool
    state: str | None
    archive_url: str | None
    suggestion: str | None
    parents: Sequence[str]
    lines: Mapping[str, Sequence[int]]

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        outcome = Outcome(record["reason"], final_url=record["final_url"], detail=record.get("detail") or "")
        stored = (
            record["onsite"],
            record["state"],
            record["archive_url"],
            record.get("suggestion"),
            record["parents"],
        )
        return cls(record["url"], outcome, *stored, record.get("lines") or {})


class ReplacementKind(StrEnum):
    ARCHIVE = "archive"
    MOVED = "moved"
    SIMILAR = "similar"


class RepairAdvice(NamedTuple):
    kind: ReplacementKind | None = None
    new_url: str | None = None
    doubt: str = ""  # why a person must decide, or why there is no new URL


DESTINATION_UNCHECKED = "its destination has not been read"


def is_finding(outcome: Outcome) -> bool:
    return outcome.verdict is Verdict.BROKEN or outcome.reason == Reason.MOVED


def choose_replacement(finding: Finding, now: bool = False) -> RepairAdvice:
    """`now` takes a 404, a 410 or a vanished domain at its word."""
    outcome = finding.outcome
    if outcome.reason == Reason.MOVED:
        advice = _assess_move(finding.url, outcome)
        return advice._replace(doubt=advice.doubt or DESTINATION_UNCHECKED)
    if finding.suggestion:
        return RepairAdvice(ReplacementKind.SIMILAR, finding.suggestion, "it has a near match")
    if not finding.archive_url:
        could_have_one = finding.state and not finding.onsite
        return RepairAdvice(doubt="the report has no archive copy of it" if could_have_one else "")
    if finding.state in (HealthState.DEAD, HealthState.PERMADEAD) or (now and _is_definitely_gone(outcome)):
        return RepairAdvice(ReplacementKind.ARCHIVE, finding.archive_url)
    hint = "; --now takes this answer at its word" if _is_definitely_gone(outcome) else ""
    return RepairAdvice(ReplacementKind.ARCHIVE, finding.archive_url, f"it is not dead yet{hint}")


def apply_move_check(finding: Finding, outcome: Outcome) -> RepairAdvice:
    """Takes what came of following a moved link once more."""
    if outcome.reason != Reason.MOVED or not outcome.final_url:
        return RepairAdvice(doubt=f"when followed again, it gave {outcome.reason}")
    # Such as a session's id, which must not be written down.
    if outcome.final_url.partition("#")[0] != finding.outcome.final_url:
        return RepairAdvice(doubt="it does not lead to the same place each time")
    return _assess_move(finding.url, outcome)


def _assess_move(url: str, outcome: Outcome) -> RepairAdvice:
    destination = outcome.final_url or url
    if outcome.detail:
        return RepairAdvice(doubt=f"it leads {outcome.detail}")
    if any(urls.parse(each).has_credentials() for each in (url, destination)):
        return RepairAdvice(doubt="it holds a login")
    leap = move_risk(url, destination)
    return RepairAdvice(ReplacementKind.MOVED, destination, leap and f"it has moved {leap}")


def _is_definitely_gone(outcome: Outcome) -> bool:
    is_vanished = outcome.reason == Reason.DNS_FAILURE and outcome.detail != NO_NAME_SERVER
    return is_vanished or outcome.reason in ("http-404", "http-410")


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
