"""Lists of a URL's captures: from a Wayback-style CDX API, and from a Memento TimeMap."""

import json
import re
from typing import NamedTuple, Protocol
from urllib.parse import urlencode

from linkspider import urls
from linkspider.archives import times
from linkspider.archives.calls import Caller, CannotAskError, Pace, problem_in
from linkspider.judge.steps import Errand

_ROWS_ASKED = 1000
BLOCKED = re.compile(rb"AccessControlException|Blocked Site Error|URL has been excluded")
_ENTRY = re.compile(r'<([^<>]*)>((?:\s*;\s*[\w-]+\s*=\s*(?:"[^"]*"|[^,;\s]*))*)')
_PARAMETER = re.compile(r'([\w-]+)\s*=\s*(?:"([^"]*)"|([^,;\s]*))')


class Capture(NamedTuple):
    time: float
    url: str
    digest: str = ""  # the same for captures with the same content


class Index(Protocol):
    base: str

    async def captures(self, url: str, time: float, before: bool) -> list[Capture]:
        """Those up to `time`, or those after it, in any order."""


class CdxIndex:
    def __init__(self, base: str, caller: Caller) -> None:
        self.base = base
        self._caller = caller

    async def captures(self, url: str, time: float, before: bool) -> list[Capture]:
        query = {
            # A final star would ask for all that starts like the URL.
            "url": re.sub(r"\*$", "%2A", url),
            "output": "json",
            "fl": "timestamp,original,statuscode,digest",
            "filter": "statuscode:200",
            "to" if before else "from": times.timestamp(time),
            "limit": -_ROWS_ASKED if before else _ROWS_ASKED,
        }
        answer = await self._caller.get(Errand(f"{self.base}/cdx/search/cdx?{urlencode(query)}"), Pace.INDEX)
        rows = _rows_in(answer.body) if answer.is_success else None
        if rows is None:
            if BLOCKED.search(answer.body):
                return []
            raise CannotAskError(problem_in(answer))
        return [
            Capture(
                at, f"{self.base}/web/{row['timestamp']}/{row.get('original', url)}", row.get("digest", "")
            )
            for row in rows
            if row.get("statuscode", "200") == "200" and (at := times.from_timestamp(row["timestamp"]))
        ]


def _rows_in(body: bytes) -> list[dict[str, str]] | None:
    """None unless it is a table whose first row names the fields."""
    try:
        table = json.loads(body)
    except (ValueError, RecursionError):
        return None
    if not isinstance(table, list) or not all(isinstance(row, list) for row in table):
        return None
    if table and "timestamp" not in table[0]:
        return None
    rows = (row for row in table[1:] if len(row) == len(table[0]))
    return [dict(zip(map(str, table[0]), map(str, row), strict=True)) for row in rows]


class TimeMapIndex:
    def __init__(self, prefix: str, caller: Caller) -> None:
        self.base = prefix
        self._caller = caller
        self._last: tuple[str, list[Capture]] = ("", [])  # one TimeMap serves both directions

    async def captures(self, url: str, time: float, before: bool) -> list[Capture]:
        if self._last[0] != url:
            self._last = (url, await self._read(url))
        return self._last[1]

    async def _read(self, url: str) -> list[Capture]:
        call = Errand(self.base + url, headers={"Accept": "application/link-format"})
        answer = await self._caller.get(call, Pace.INDEX)
        text = answer.body.decode("utf-8", "replace")
        if answer.status == 404 or (answer.is_success and not text.strip()):
            return []
        entries = [(href, _parameters(rest)) for href, rest in _ENTRY.findall(text)]
        if not answer.is_success or not any("rel" in parameters for _, parameters in entries):
            raise CannotAskError(problem_in(answer))
        return [
            Capture(at, target)
            for href, parameters in entries
            if "memento" in parameters.get("rel", "").split()
            and (at := times.from_text(parameters.get("datetime", "")))
            and (target := urls.resolve(answer.url, href))
        ]


def original_in(link_header: str) -> str:
    entries = _ENTRY.findall(link_header)
    return next(
        (href for href, rest in entries if "original" in _parameters(rest).get("rel", "").split()), ""
    )


def _parameters(text: str) -> dict[str, str]:
    return {name.lower(): quoted or bare for name, quoted, bare in _PARAMETER.findall(text)}
