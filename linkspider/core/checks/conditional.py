"""Conditional requests: when a page that was read before need not be sent again."""

from collections.abc import Mapping
from typing import NamedTuple

from linkspider.core.extract.document import Document

_MAX_VALIDATOR_LENGTH = 500


class CacheValidators(NamedTuple):
    etag: str | None
    last_modified: str | None

    def to_request_headers(self) -> dict[str, str]:
        conditions = {"If-None-Match": self.etag, "If-Modified-Since": self.last_modified}
        return {name: value for name, value in conditions.items() if value}


class CachedPage(NamedTuple):
    validators: CacheValidators
    document: Document  # of its gist, only the title


def parse_validators(headers: Mapping[str, str], is_logged_in: bool) -> CacheValidators | None:
    etag, modified = (_valid_header_value(headers.get(name, "")) for name in ("etag", "last-modified"))
    varies = set(headers.get("vary", "").lower().replace(",", " ").split()) - {"accept-encoding"}
    # A date shows neither a second change within that second, nor that another login gets another page.
    if modified == headers.get("date") or "*" in varies or (varies and is_logged_in):
        modified = None
    is_kept = (etag or modified) and "no-store" not in headers.get("cache-control", "").lower()
    return CacheValidators(etag, modified) if is_kept else None


def _valid_header_value(value: str) -> str | None:
    return (
        value if 0 < len(value) <= _MAX_VALIDATOR_LENGTH and value.isascii() and value.isprintable() else None
    )
