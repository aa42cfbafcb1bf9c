"""Formats and parses the machine-readable lines in the logs of pending, checked and failed URLs.

Such a line has the form `@ URL;method;parent|parent;last field`. The commands `tree` and `recheck` read them.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from linkspider.errors import LinkspiderError

PENDING_LOG, CHECKED_LOG, FAILED_LOG = "LinkTest.NEU.LOG", "LinkTest.ERL.LOG", "LinkTest.ERR.LOG"
_LINE_PREFIX = "@ "
_ESCAPES = str.maketrans({"\\": "\\\\", ";": "\\;", "|": "\\|", "\n": "\\n", "\r": "\\r"})
_FIELD = r"((?:[^\\;]++|\\.)*+)"
_LINE = re.compile(_LINE_PREFIX + ";".join([_FIELD] * 4))
_PARENT = re.compile(r"(?:[^\\|]++|\\.)++")


class LogLine(NamedTuple):
    """One URL's machine-readable line. `str()` formats it, with delimiters escaped by a backslash."""

    url: str
    scheme: str  # http or https
    parents: Sequence[str]
    last_field: str  # the maintainer of a checked URL, the reason code of a failed one

    def __str__(self) -> str:
        is_plain = not _needs_escaping("".join(self.parents))
        parents = "|".join(self.parents if is_plain else map(_escape, self.parents))
        return f"{_LINE_PREFIX}{_escape(self.url)};{self.scheme};{parents};{_escape(self.last_field)}"


def parse_line(line: str) -> LogLine | None:
    """Parse a machine-readable line. Return None if it is malformed."""
    fields = _LINE.fullmatch(line)
    if fields is None:
        return None
    parents = [_unescape(parent) for parent in _PARENT.findall(fields[3])]
    return LogLine(_unescape(fields[1]), fields[2], parents, _unescape(fields[4]))


def read_logs(folder: Path) -> dict[str, list[LogLine]]:
    """Read the three URL logs in a report folder, and return their lines by file name."""
    return {name: list(read_log(folder / name)) for name in (CHECKED_LOG, FAILED_LOG, PENDING_LOG)}


def find_start_url(logs: Mapping[str, list[LogLine]]) -> str:
    """Return the start URL of the crawl that wrote the logs.

    This is the first URL that no page links to. If there is none, it is the first URL of all, because the
    start page comes first in its log.
    """
    orphans = (line for lines in logs.values() for line in lines if not line.parents)
    start = next(orphans, None) or next((lines[0] for lines in logs.values() if lines), None)
    if start is None:
        raise LinkspiderError("the logs of this report hold no URL")
    return start.url


def read_log(path: Path) -> Iterator[LogLine]:
    """Yield the machine-readable lines of a log, skipping the lines that are meant for people."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if not line.startswith(_LINE_PREFIX):
                    continue
                parsed = parse_line(line.removesuffix("\n"))
                if parsed is None:
                    raise LinkspiderError(
                        f"{path}, line {number}: expected '@ URL;method;parents;last field'"
                    )
                yield parsed
    except OSError as error:
        raise LinkspiderError(f"cannot read {path}: {error.strerror}; is that a report folder?") from None
    except UnicodeDecodeError:
        raise LinkspiderError(f"{path}: the file is not in UTF-8") from None


def _escape(text: str) -> str:
    return text.translate(_ESCAPES) if _needs_escaping(text) else text


def _needs_escaping(text: str) -> bool:
    """Return True if the text has a character to escape.

    Few URLs do, and this test is many times faster than `str.translate`.
    """
    return ";" in text or "|" in text or "\\" in text or "\n" in text or "\r" in text


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: {"n": "\n", "r": "\r"}.get(escape[1], escape[1]), text)
