"""A repair as a patch for `git apply`."""

import os
import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from linkspider.core.folders import find_repository_root

_CONTEXT_LINES = 3
_NEEDS_QUOTES = re.compile(rb'[\x00-\x1f"\\\x7f-\xff]')


def patch_root(given: Path, root: Path) -> Path:
    """Where the patch's paths start: git takes them from the top of the repository, wherever it is run."""
    return find_repository_root(root) or (
        Path.cwd() if not given.is_absolute() and root.is_relative_to(Path.cwd()) else root
    )


def make_diff(name: str, old: str, new: str) -> bytes:
    """A repair never adds or removes a line. For git, only LF ends one."""
    before, after = (BytesIO(text.encode()).readlines() for text in (old, new))
    a, b = (_quote_path(os.fsencode(f"{side}/{name}")) for side in "ab")
    tab = b"\t" if " " in name else b""
    lines = [b"diff --git %b %b\n--- %b%b\n+++ %b%b\n" % (a, b, a, tab, b, tab)]
    for start, end in _hunks(before, after):
        lines.append(b"@@ -%d,%d +%d,%d @@\n" % (start + 1, end - start, start + 1, end - start))
        for was, now in zip(before[start:end], after[start:end], strict=True):
            lines += [b" " + was] if was == now else [b"-" + was, b"+" + now]
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
    )


def _hunks(before: list[bytes], after: list[bytes]) -> Iterator[tuple[int, int]]:
    start = end = 0
    for index in (n for n, (was, now) in enumerate(zip(before, after, strict=True)) if was != now):
        if end == 0 or index - _CONTEXT_LINES > end:
            yield from [(start, end)] if end else ()
            start = max(index - _CONTEXT_LINES, 0)
        end = min(index + 1 + _CONTEXT_LINES, len(before))
    yield start, end


def _quote_path(name: bytes) -> bytes:
    escaped = _NEEDS_QUOTES.sub(lambda byte: b"\\%03o" % byte[0][0], name)
    return name if escaped == name else b'"%b"' % escaped
