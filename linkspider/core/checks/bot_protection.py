"""Bot walls: the vendors' signs, in one table. A wall is reported, never evaded."""

import re
from typing import NamedTuple

from linkspider.core.checks.steps import FetchResult


class _VendorSignature(NamedTuple):
    vendor: str
    header: str = ""
    header_value: str = ""
    script: str = ""  # part of a script's id or source
    title: str = ""
    only_when_blocked: bool = False  # ordinary pages show this sign too


_SIGNATURES = (
    _VendorSignature("Cloudflare", header="cf-mitigated", header_value="challenge"),
    _VendorSignature("Cloudflare", title="just a moment...", only_when_blocked=True),
    _VendorSignature("Cloudflare", title="attention required! | cloudflare", only_when_blocked=True),
    _VendorSignature("AWS WAF", header="x-amzn-waf-action"),
    _VendorSignature("Vercel", header="x-vercel-mitigated"),
    _VendorSignature("DataDome", header="x-datadome", only_when_blocked=True),
    _VendorSignature("SiteGround", header="sg-captcha", header_value="challenge"),
    _VendorSignature("Anubis", script="anubis_challenge"),
    _VendorSignature("Anubis", script="/.within.website/x/cmd/anubis/"),
    _VendorSignature("Anubis", title="making sure you're not a bot!"),
)
_HEADERS, _TITLES = {wall.header for wall in _SIGNATURES}, {wall.title for wall in _SIGNATURES}
_ANY_SCRIPT = re.compile("|".join(re.escape(wall.script) for wall in _SIGNATURES if wall.script))
_BLOCKED_STATUSES = (403, 429, 503)
_MAX_CHALLENGE_LENGTH = 1500


def detect_bot_protection(answer: FetchResult) -> str | None:
    """The vendor of the wall that gave this answer."""
    gist = answer.page_text
    is_marked = gist and (
        _ANY_SCRIPT.search(gist.script_ids_and_sources) or _normalize_title(gist.title) in _TITLES
    )
    if not is_marked and _HEADERS.isdisjoint(answer.headers):
        return None
    return next((wall.vendor for wall in _SIGNATURES if _matches_signature(wall, answer)), None)


def _normalize_title(title: str) -> str:
    return title.lower().replace("’", "'")


def _matches_signature(wall: _VendorSignature, answer: FetchResult) -> bool:
    if wall.only_when_blocked and answer.status not in _BLOCKED_STATUSES:
        return False
    if wall.header:
        return wall.header in answer.headers and wall.header_value in answer.headers[wall.header].lower()
    gist = answer.page_text
    if gist is None:
        return False
    if wall.script:
        return wall.script in gist.script_ids_and_sources
    return _normalize_title(gist.title) == wall.title and len(gist.text) < _MAX_CHALLENGE_LENGTH
