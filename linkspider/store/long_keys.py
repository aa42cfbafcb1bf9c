"""In PostgreSQL a long key stands as its start and a digest. The whole of it is in a table of its own."""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from hashlib import sha256
from typing import Any

from sqlalchemy import Column, LargeBinary, MetaData, Table, Text

_MAX_KEY_BYTES = 600  # four such keys, with their digests, fit one entry of an index
_DIGEST_SEPARATOR = "\x01"

table = Table(
    "long_keys",
    MetaData(),
    Column("digest", Text, primary_key=True),
    Column("whole", LargeBinary, nullable=False),
)


class LongKeyStore:
    def __init__(self, connect: Callable[[], Any]) -> None:
        self._connect = connect
        self._unsaved: dict[str, bytes] = {}
        self._load_cached = lru_cache(1024)(self._load_full_key)

    def shorten(self, key: str) -> str:
        whole = key.encode()
        if len(whole) <= _MAX_KEY_BYTES and "\0" not in key and _DIGEST_SEPARATOR not in key:
            return key
        digest = sha256(whole).hexdigest()[:40]
        self._unsaved[digest] = whole
        start = re.split("[\0\x01]", whole[:_MAX_KEY_BYTES].decode(errors="ignore"))[0]
        return f"{start}{_DIGEST_SEPARATOR}{digest}"

    def expand(self, stored: str) -> str:
        return (
            self._load_cached(stored.partition(_DIGEST_SEPARATOR)[2])
            if _DIGEST_SEPARATOR in stored
            else stored
        )

    def before_statement(self, inserts: bool) -> None:
        rows, self._unsaved = list(self._unsaved.items()), {}
        for row in rows if inserts else ():
            self._connection.execute("INSERT INTO long_keys VALUES (%s, %s) ON CONFLICT DO NOTHING", row)

    def close(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()

    def _load_full_key(self, digest: str) -> str:
        [whole] = self._connection.execute(
            "SELECT whole FROM long_keys WHERE digest = %s", [digest]
        ).fetchone()
        return str(whole, "utf-8")

    @cached_property
    def _connection(self) -> Any:
        """One that commits at once: in the writers' transactions, these rows could deadlock them."""
        return self._connect()
