"""Reads an archive's URL: which page it is a copy of, from when, and whether it is fit to cite."""

import html
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from urllib.parse import unquote

from linkspider.archives import timestamps
from linkspider.archives.services import SERVICES, ArchiveService, ServiceStatus, custom_service
from linkspider.core import urls

_MIN_CAPTURE_TIME = 820_454_400  # 1996
_MAX_CLOCK_SKEW = 24 * 3600
_MAX_NESTING = 5
_PLACEHOLDERS = {"{time}": r"(?P<time>\d{1,14}\*?|\*)([a-z]{2}_)?", "{url}": "(?P<url>.+)"}


@dataclass(frozen=True)
class ArchiveUrl:
    service: ArchiveService
    parts: Mapping[str, str]  # the named groups of its shape, its host and its #fragment
    captured: str | None  # the URL inside it, which may be an archive's again
    original: str | None  # the innermost URL
    time: float | None
    is_exact: bool = True  # it names one capture, not whichever is nearest to a month or a year

    @property
    def lookup_url(self) -> str | None:
        """For a short link: where to ask for what the URL itself does not tell."""
        if self.service.lookup and "id" in self.parts and not (self.captured and self.time):
            return self.service.lookup.url.format_map(self.parts)
        return None

    def validation_error(self, now: float) -> str | None:
        """Why it is not valid, if it is not."""
        if self.service.status in (ServiceStatus.DEFUNCT, ServiceStatus.DEPRECATED):
            return f"the service is {self.service.status}"
        if self.lookup_url:
            return "it is a short link that is not resolved"
        if self.original is None:
            return "it holds no web address"
        if self.time is None:
            return "it names no time of capture"
        if not _MIN_CAPTURE_TIME <= self.time <= now + _MAX_CLOCK_SKEW:
            return "its time is before 1996 or in the future"
        return None if self.is_exact else "its time is too short to name one capture"

    def is_copy_of(self, url: str) -> bool:
        return self.original is not None and is_same_page(self.original, url)

    @property
    def long_form(self) -> str | None:
        """Over https where the service has that."""
        if self.captured is None or (self.time is None and "{time}" in self.service.long_form):
            return None
        seconds = max(self.time or 0, 0)
        values = {
            **self.parts,
            "time": timestamps.format_timestamp(seconds) if self.is_exact else self.parts["time"],
            "url": self.captured,
            "webcite_id": self.parts.get("id")
            or timestamps.to_base62(int(seconds) * timestamps.MICROSECONDS_PER_SECOND),
        }
        return self.service.long_form.format_map(values) + self.parts["fragment"]


class ArchiveUrlParser:
    def __init__(self, own_archive: str | None = None) -> None:
        self._services: tuple[ArchiveService, ...] = SERVICES
        if own_archive and not self.parse(f"{own_archive}/web/2000/example.org"):
            own = urls.parse(own_archive)
            folder = re.escape(own.pathname.rstrip("/"))
            base = own_archive.replace("{", "{{").replace("}", "}}")
            self._services = (custom_service(own.host, re.escape(own.host), folder, base), *SERVICES)

    def parse(self, url: str, depth: int = 0) -> ArchiveUrl | None:
        """None if it is no archive's URL, or is one of an archive's ordinary pages."""
        url = f"https:{url}" if url.startswith("//") else url
        if not urls.is_web_url(url):
            return None
        parsed = urls.parse(url)
        for service in self._services:
            if _compile_pattern(service.hosts).fullmatch(parsed.host):
                for shape in service.url_patterns:
                    if found := _compile_pattern(shape).fullmatch(parsed.pathname + parsed.search):
                        groups = {name: text for name, text in found.groupdict().items() if text is not None}
                        parts = groups | {"host": parsed.host, "fragment": parsed.hash}
                        return self._with_embedded_url(
                            _build_archive_url(service, parts), parts.get("url"), depth
                        )
        return None

    def resolve(self, short: ArchiveUrl, reply: str) -> ArchiveUrl:
        """Fills in what the service's `reply` to `short.lookup_url` tells."""
        assert short.service.lookup
        original, time, long_url = (_first_match(pattern, reply) for pattern in short.service.lookup[1:])
        if long_url and (spelled_out := self.parse(long_url)) and spelled_out.service == short.service:
            return replace(spelled_out, parts={**spelled_out.parts, "fragment": short.parts["fragment"]})
        dated = replace(short, time=short.time or timestamps.parse_capture_time(time))
        return self._with_embedded_url(dated, original or short.captured, 0)

    def _with_embedded_url(self, archived: ArchiveUrl, embedded: str | None, depth: int) -> ArchiveUrl:
        captured = (embedded and _normalize_embedded_url(embedded)) or None
        inner = self.parse(captured, depth + 1) if captured and depth < _MAX_NESTING else None
        return replace(archived, captured=captured, original=(inner and inner.original) or captured)


def is_same_page(one: str, other: str) -> bool:
    """As archives match URLs: whatever the scheme, `www.`, default port, escapes and order of the query."""
    return urls.is_web_url(one) and urls.is_web_url(other) and _comparison_key(one) == _comparison_key(other)


def _comparison_key(url: str) -> tuple[object, ...]:
    parsed = urls.parse(url)
    return (
        re.sub(r"^www\d?\.", "", parsed.hostname).rstrip("."),
        "" if parsed.port in ("80", "443") else parsed.port,
        unquote(parsed.pathname).removesuffix("/"),
        sorted(unquote(pair) for pair in parsed.search[1:].split("&") if pair),
    )


@cache
def _compile_pattern(shape: str) -> re.Pattern[str]:
    for placeholder, pattern in _PLACEHOLDERS.items():
        shape = shape.replace(placeholder, pattern)
    return re.compile(shape)


def _build_archive_url(service: ArchiveService, parts: Mapping[str, str]) -> ArchiveUrl:
    if "base62" in parts or "microseconds" in parts:
        count = int(parts.get("microseconds") or timestamps.from_base62(parts["base62"]))
        return ArchiveUrl(service, parts, None, None, count // timestamps.MICROSECONDS_PER_SECOND)
    written = unquote(parts.get("time", "")).replace("+", " ")
    if written.isdigit():
        return ArchiveUrl(service, parts, None, None, timestamps.parse_timestamp(written), len(written) == 14)
    return ArchiveUrl(service, parts, None, None, timestamps.parse_capture_time(written))


def _normalize_embedded_url(text: str) -> str | None:
    """People and archives leave out its scheme or a slash, or escape all of it."""
    if re.match(r"https?%3a|[\w.-]+%2f", text, re.IGNORECASE):
        text = unquote(text)
    if re.match(r"[a-z]+://", text, re.IGNORECASE) and urls.has_other_scheme(text):
        return None
    scheme = re.match(r"(https?):/*", text, re.IGNORECASE)
    url = f"{scheme[1]}://{text[scheme.end() :]}" if scheme else f"http://{text.lstrip('/')}"
    return urls.parse(url).href.partition("#")[0] if urls.is_valid(url) else None


def _first_match(pattern: str, reply: str) -> str:
    found = re.search(pattern, reply, re.DOTALL) if pattern else None
    if found is None:
        return ""
    if not found[1].startswith('"'):
        return html.unescape(found[1]).strip()
    try:
        return str(json.loads(found[1]))
    except ValueError:
        return ""
