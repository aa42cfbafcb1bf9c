"""Recognises the challenge and block pages of bot protection services.

The vendors' signatures are in one table. Bot protection is reported, never evaded.
"""

import re
from typing import NamedTuple

from linkspider.core.checks.steps import FetchResult


class _VendorSignature(NamedTuple):
    """One sign of a vendor's bot protection: a header, a script, a page title or a text."""

    vendor: str
    header: str = ""
    header_value: str = ""
    script: str = ""  # part of a script's id or source
    title: str = ""
    body: bytes = b""  # part of the page's source
    without_links: bool = False  # an ordinary page may have this title, but it would have links
    statuses: tuple[int, ...] = ()  # it needs one of these, if ordinary pages show the sign too


_BLOCKED = (403, 429, 503)
_SIGNATURES = (
    _VendorSignature("Cloudflare", header="cf-mitigated", header_value="challenge"),
    _VendorSignature("Cloudflare", title="just a moment...", statuses=_BLOCKED),
    _VendorSignature("Cloudflare", title="attention required! | cloudflare", statuses=_BLOCKED),
    _VendorSignature("AWS WAF", header="x-amzn-waf-action"),
    _VendorSignature("Vercel", header="x-vercel-mitigated"),
    _VendorSignature("DataDome", header="x-datadome", statuses=_BLOCKED),
    _VendorSignature("SiteGround", header="sg-captcha", header_value="challenge"),
    _VendorSignature("Sucuri", header="x-sucuri-block"),
    _VendorSignature("Sucuri", header="x-sucuri-id", statuses=(307,)),
    _VendorSignature("Fastly", title="client challenge", without_links=True),
    _VendorSignature("Amazon", title="robot check", statuses=_BLOCKED),
    _VendorSignature("Amazon", body=b"To discuss automated access to Amazon", statuses=_BLOCKED),
    _VendorSignature("Anubis", script="anubis_challenge"),
    _VendorSignature("Anubis", script="/.within.website/x/cmd/anubis/"),
    _VendorSignature("Anubis", title="making sure you're not a bot!"),
)
_HEADERS = {signature.header for signature in _SIGNATURES}
_TITLES = {signature.title for signature in _SIGNATURES}
_ANY_SCRIPT = re.compile(
    "|".join(re.escape(signature.script) for signature in _SIGNATURES if signature.script)
)
_MAX_CHALLENGE_LENGTH = 1500


def detect_bot_protection(response: FetchResult) -> str | None:
    """Return the name of the vendor whose bot protection sent this response, or None."""
    page_text = response.page_text
    # Most responses match nothing, so rule them out before trying each signature.
    has_known_script_or_title = page_text and (
        _ANY_SCRIPT.search(page_text.script_ids_and_sources) or _normalize_title(page_text.title) in _TITLES
    )
    if not has_known_script_or_title and response.is_success and _HEADERS.isdisjoint(response.headers):
        return None
    for signature in _SIGNATURES:
        if _matches_signature(signature, response):
            return signature.vendor
    return None


def _normalize_title(title: str) -> str:
    return title.lower().replace("’", "'")


def _matches_signature(signature: _VendorSignature, response: FetchResult) -> bool:
    # A challenge has no Location, so a real redirect is never one.
    if signature.statuses and (response.status not in signature.statuses or "location" in response.headers):
        return False
    if signature.body:
        return signature.body in response.body
    if signature.header:
        value = response.headers.get(signature.header)
        return value is not None and signature.header_value in value.lower()
    page_text = response.page_text
    if page_text is None:
        return False
    if signature.without_links and response.page and any(link.kind == "link" for link in response.page.links):
        return False
    if signature.script:
        return signature.script in page_text.script_ids_and_sources
    return (
        _normalize_title(page_text.title) == signature.title and len(page_text.text) < _MAX_CHALLENGE_LENGTH
    )
