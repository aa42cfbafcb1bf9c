"""Conditional requests: when a page that was read before need not be sent again."""

from collections.abc import Mapping
from typing import NamedTuple

from linkspider.extract.document import Document

_LONGEST_VALIDATOR = 500


class Validators(NamedTuple):
    etag: str | None
    last_modified: str | None

    def as_conditions(self) -> dict[str, str]:
        conditions = {"If-None-Match": self.etag, "If-Modified-Since": self.last_modified}
        return {name: value for name, value in conditions.items() if value}


class Earlier(NamedTuple):
    validators: Validators
    document: Document  # of its gist, only the title


def validators_in(headers: Mapping[str, str], is_logged_in: bool) -> Validators | None:
    etag, modified = (_sendable(headers.get(name, "")) for name in ("etag", "last-modified"))
    varies = set(headers.get("vary", "").lower().replace(",", " ").split()) - {"accept-encoding"}
    # A date shows neither a second change within that second, nor that another login gets another page.
    if modified == headers.get("date") or "*" in varies or (varies and is_logged_in):
        modified = None
    is_kept = (etag or modified) and "no-store" not in headers.get("cache-control", "").lower()
    return Validators(etag, modified) if is_kept else None


def _sendable(value: str) -> str | None:
    return value if 0 < len(value) <= _LONGEST_VALIDATOR and value.isascii() and value.isprintable() else None
