"""What a finding's URL should become."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Self

from linkspider import urls
from linkspider.history.health import State
from linkspider.judge.moves import leap_in
from linkspider.judge.outcome import NO_NAME_SERVER, Outcome, Reason, Verdict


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
    def of(cls, record: Mapping[str, Any]) -> Self:
        outcome = Outcome(record["reason"], final_url=record["final_url"], detail=record.get("detail") or "")
        stored = (
            record["onsite"],
            record["state"],
            record["archive_url"],
            record.get("suggestion"),
            record["parents"],
        )
        return cls(record["url"], outcome, *stored, record.get("lines") or {})


class Kind(StrEnum):
    ARCHIVE = "archive"
    MOVED = "moved"
    SIMILAR = "similar"


class Advice(NamedTuple):
    kind: Kind | None = None
    new_url: str | None = None
    doubt: str = ""  # why a person must decide, or why there is no new URL


UNREAD = "its destination has not been read"


def is_finding(outcome: Outcome) -> bool:
    return outcome.verdict is Verdict.BROKEN or outcome.reason == Reason.MOVED


def advise(finding: Finding, now: bool = False) -> Advice:
    """`now` takes a 404, a 410 or a vanished domain at its word."""
    outcome = finding.outcome
    if outcome.reason == Reason.MOVED:
        advice = _about_move(finding.url, outcome)
        return advice._replace(doubt=advice.doubt or UNREAD)
    if finding.suggestion:
        return Advice(Kind.SIMILAR, finding.suggestion, "it has a near match")
    if not finding.archive_url:
        could_have_one = finding.state and not finding.onsite
        return Advice(doubt="the report has no archive copy of it" if could_have_one else "")
    if finding.state in (State.DEAD, State.PERMADEAD) or (now and _is_plainly_gone(outcome)):
        return Advice(Kind.ARCHIVE, finding.archive_url)
    hint = "; --now takes this answer at its word" if _is_plainly_gone(outcome) else ""
    return Advice(Kind.ARCHIVE, finding.archive_url, f"it is not dead yet{hint}")


def after_reading(finding: Finding, outcome: Outcome) -> Advice:
    """Takes what came of following a moved link once more."""
    if outcome.reason != Reason.MOVED or not outcome.final_url:
        return Advice(doubt=f"when followed again, it gave {outcome.reason}")
    # Such as a session's id, which must not be written down.
    if outcome.final_url.partition("#")[0] != finding.outcome.final_url:
        return Advice(doubt="it does not lead to the same place each time")
    return _about_move(finding.url, outcome)


def _about_move(url: str, outcome: Outcome) -> Advice:
    destination = outcome.final_url or url
    if outcome.detail:
        return Advice(doubt=f"it leads {outcome.detail}")
    if any(urls.parts(each).has_credentials() for each in (url, destination)):
        return Advice(doubt="it holds a login")
    leap = leap_in(url, destination)
    return Advice(Kind.MOVED, destination, leap and f"it has moved {leap}")


def _is_plainly_gone(outcome: Outcome) -> bool:
    is_vanished = outcome.reason == Reason.DNS_FAILURE and outcome.detail != NO_NAME_SERVER
    return is_vanished or outcome.reason in ("http-404", "http-410")
