"""Lists of a URL's captures: from a Wayback-style CDX API, and from a Memento TimeMap."""

import json
import re
from typing import NamedTuple, Protocol
from urllib.parse import urlencode

from linkspider.archives import timestamps
from linkspider.archives.requester import (
    ArchiveRequester,
    ArchiveUnavailableError,
    DelayFactor,
    describe_archive_error,
)
from linkspider.core import urls
from linkspider.core.checks.steps import ApiRequest

_MAX_CDX_ROWS = 1000
BLOCKED_BY_ARCHIVE = re.compile(rb"AccessControlException|Blocked Site Error|URL has been excluded")
_LINK_ENTRY = re.compile(r'<([^<>]*)>((?:\s*;\s*[\w-]+\s*=\s*(?:"[^"]*"|[^,;\s]*))*)')
_LINK_PARAMETER = re.compile(r'([\w-]+)\s*=\s*(?:"([^"]*)"|([^,;\s]*))')


class Capture(NamedTuple):
    time: float
    url: str
    digest: str = ""  # the same for captures with the same content


class CaptureIndex(Protocol):
    base: str

    async def list_captures(self, url: str, time: float, before: bool) -> list[Capture]:
        """Those up to `time`, or those after it, in any order."""


class CdxIndex:
    def __init__(self, base: str, caller: ArchiveRequester) -> None:
        self.base = base
        self._requester = caller

    async def list_captures(self, url: str, time: float, before: bool) -> list[Capture]:
        query = {
            # A final star would ask for all that starts like the URL.
            "url": re.sub(r"\*$", "%2A", url),
            "output": "json",
            "fl": "timestamp,original,statuscode,digest",
            "filter": "statuscode:200",
            "to" if before else "from": timestamps.format_timestamp(time),
            "limit": -_MAX_CDX_ROWS if before else _MAX_CDX_ROWS,
        }
        answer = await self._requester.get(
            ApiRequest(f"{self.base}/cdx/search/cdx?{urlencode(query)}"), DelayFactor.INDEX
        )
        rows = _parse_cdx_rows(answer.body) if answer.is_success else None
        if rows is None:
            if BLOCKED_BY_ARCHIVE.search(answer.body):
                return []
            raise ArchiveUnavailableError(describe_archive_error(answer))
        return [
            Capture(
                at, f"{self.base}/web/{row['timestamp']}/{row.get('original', url)}", row.get("digest", "")
            )
            for row in rows
            if row.get("statuscode", "200") == "200" and (at := timestamps.parse_timestamp(row["timestamp"]))
        ]


def _parse_cdx_rows(body: bytes) -> list[dict[str, str]] | None:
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
    def __init__(self, prefix: str, caller: ArchiveRequester) -> None:
        self.base = prefix
        self._requester = caller
        self._cached: tuple[str, list[Capture]] = ("", [])  # one TimeMap serves both directions

    async def list_captures(self, url: str, time: float, before: bool) -> list[Capture]:
        if self._cached[0] != url:
            self._cached = (url, await self._fetch_timemap(url))
        return self._cached[1]

    async def _fetch_timemap(self, url: str) -> list[Capture]:
        call = ApiRequest(self.base + url, headers={"Accept": "application/link-format"})
        answer = await self._requester.get(call, DelayFactor.INDEX)
        text = answer.body.decode("utf-8", "replace")
        if answer.status == 404 or (answer.is_success and not text.strip()):
            return []
        entries = [(href, _parse_link_parameters(rest)) for href, rest in _LINK_ENTRY.findall(text)]
        if not answer.is_success or not any("rel" in parameters for _, parameters in entries):
            raise ArchiveUnavailableError(describe_archive_error(answer))
        return [
            Capture(at, target)
            for href, parameters in entries
            if "memento" in parameters.get("rel", "").split()
            and (at := timestamps.parse_capture_time(parameters.get("datetime", "")))
            and (target := urls.resolve(answer.url, href))
        ]


def parse_original_url(link_header: str) -> str:
    entries = _LINK_ENTRY.findall(link_header)
    return next(
        (href for href, rest in entries if "original" in _parse_link_parameters(rest).get("rel", "").split()),
        "",
    )


def _parse_link_parameters(text: str) -> dict[str, str]:
    return {name.lower(): quoted or bare for name, quoted, bare in _LINK_PARAMETER.findall(text)}
