"""Packs lists and other values into compressed JSON, to save memory and database space."""

import zlib
from typing import Any

import orjson


def pack(value: object) -> bytes:
    return zlib.compress(orjson.dumps(value), 1)


def unpack(packed: bytes) -> Any:
    return orjson.loads(zlib.decompress(packed))
