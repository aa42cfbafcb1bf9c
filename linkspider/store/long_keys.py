"""Lets PostgreSQL index keys of any length.

A long key, or one that contains a NUL, is stored as its prefix plus a digest. The `long_keys` table maps the
digest back to the full key.
"""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from hashlib import sha256
from typing import Any

from sqlalchemy import Column, LargeBinary, MetaData, Table, Text

_MAX_KEY_BYTES = 600  # four such keys and their digests fit in one index entry
_DIGEST_SEPARATOR = "\x01"

table = Table(
    "long_keys",
    MetaData(),
    Column("digest", Text, primary_key=True),
    Column("whole", LargeBinary, nullable=False),
)


class LongKeyStore:
    """Converts keys to and from their stored form, for one database connection."""

    def __init__(self, connect: Callable[[], Any]) -> None:
        self._connect = connect
        self._unsaved: dict[str, bytes] = {}
        self._load_cached = lru_cache(1024)(self._load_full_key)

    def shorten(self, key: str) -> str:
        """Return the stored form of a key. If it was shortened, `before_statement` saves the full key."""
        encoded = key.encode()
        if len(encoded) <= _MAX_KEY_BYTES and "\0" not in key and _DIGEST_SEPARATOR not in key:
            return key
        digest = sha256(encoded).hexdigest()[:40]
        self._unsaved[digest] = encoded
        prefix = re.split("[\0\x01]", encoded[:_MAX_KEY_BYTES].decode(errors="ignore"))[0]
        return f"{prefix}{_DIGEST_SEPARATOR}{digest}"

    def expand(self, stored: str) -> str:
        """Return the full key for a stored one."""
        if _DIGEST_SEPARATOR not in stored:
            return stored
        return self._load_cached(stored.partition(_DIGEST_SEPARATOR)[2])

    def before_statement(self, inserts: bool) -> None:
        """Save the keys that were shortened for the next statement if it inserts rows, or else drop them."""
        rows, self._unsaved = list(self._unsaved.items()), {}
        if not inserts:
            return
        for row in rows:
            self._connection.execute("INSERT INTO long_keys VALUES (%s, %s) ON CONFLICT DO NOTHING", row)

    def close(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()

    def _load_full_key(self, digest: str) -> str:
        [encoded] = self._connection.execute(
            "SELECT whole FROM long_keys WHERE digest = %s", [digest]
        ).fetchone()
        return str(encoded, "utf-8")

    @cached_property
    def _connection(self) -> Any:
        """A separate autocommit connection. In the writers' transactions, these inserts could deadlock."""
        return self._connect()
