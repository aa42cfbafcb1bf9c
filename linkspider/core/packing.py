"""Packs lists and other values into compressed JSON, to save memory and database space."""

import zlib
from collections.abc import Collection
from typing import Any

import orjson

_MAX_SEARCHED_KEYS = 10


def pack(value: object) -> bytes:
    return zlib.compress(orjson.dumps(value), 1)


def unpack(packed: bytes) -> Any:
    return orjson.loads(zlib.decompress(packed))


def unpack_rows(packed: bytes, keys: Collection[str]) -> list[list[Any]]:
    """Return the rows of a packed list that begin with one of the keys."""
    text = zlib.decompress(packed)
    # Searching the text for a few keys is much faster than parsing it.
    if len(keys) <= _MAX_SEARCHED_KEYS and not any(orjson.dumps(key) in text for key in keys):
        return []
    return [row for row in orjson.loads(text) if row[0] in keys]
