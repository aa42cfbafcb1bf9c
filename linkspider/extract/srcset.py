"""The URLs of a `srcset` attribute, by the HTML standard's algorithm: a URL may hold commas."""

import re
from collections.abc import Iterator

_SRCSET_URL = re.compile(r"[ \t\n\f\r,]*([^ \t\n\f\r,][^ \t\n\f\r]*)")
_SRCSET_DESCRIPTORS = re.compile(r"(?:[^,(]+|\([^)]*\)?)*+")


def parse_srcset(srcset: str) -> Iterator[str]:
    position = 0
    while url := _SRCSET_URL.match(srcset, position):
        yield url[1].rstrip(",")
        descriptors = None if url[1].endswith(",") else _SRCSET_DESCRIPTORS.match(srcset, url.end())
        position = (descriptors or url).end()
