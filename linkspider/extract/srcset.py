"""The URLs of a `srcset` attribute, by the HTML standard's algorithm: a URL may hold commas."""

import re
from collections.abc import Iterator

_URL = re.compile(r"[ \t\n\f\r,]*([^ \t\n\f\r,][^ \t\n\f\r]*)")
_DESCRIPTORS = re.compile(r"(?:[^,(]+|\([^)]*\)?)*+")


def srcset_urls(srcset: str) -> Iterator[str]:
    position = 0
    while url := _URL.match(srcset, position):
        yield url[1].rstrip(",")
        descriptors = None if url[1].endswith(",") else _DESCRIPTORS.match(srcset, url.end())
        position = (descriptors or url).end()
