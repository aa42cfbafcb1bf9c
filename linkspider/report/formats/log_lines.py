"""The logs' internal form, written and read: `@ URL;method;parent|parent;last field`."""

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
    url: str
    method: str  # http or https
    parents: Sequence[str]
    last_field: str  # the maintainer of a checked URL, the reason code of a failed one

    def __str__(self) -> str:
        is_plain = not _needs_escaping("".join(self.parents))
        parents = "|".join(self.parents if is_plain else map(_escape, self.parents))
        return f"{_LINE_PREFIX}{_escape(self.url)};{self.method};{parents};{_escape(self.last_field)}"


def parse_line(line: str) -> LogLine | None:
    fields = _LINE.fullmatch(line)
    if fields is None:
        return None
    parents = [_unescape(parent) for parent in _PARENT.findall(fields[3])]
    return LogLine(_unescape(fields[1]), fields[2], parents, _unescape(fields[4]))


def read_logs(folder: Path) -> dict[str, list[LogLine]]:
    return {name: list(read_log(folder / name)) for name in (CHECKED_LOG, FAILED_LOG, PENDING_LOG)}


def find_start_url(logs: Mapping[str, list[LogLine]]) -> str:
    """The start page is the first of its log, and may be the one URL that no page links to."""
    orphans = (line for lines in logs.values() for line in lines if not line.parents)
    start = next(orphans, None) or next((lines[0] for lines in logs.values() if lines), None)
    if start is None:
        raise LinkspiderError("the logs of this report hold no URL")
    return start.url


def read_log(path: Path) -> Iterator[LogLine]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if not line.startswith(_LINE_PREFIX):
                    continue
                if (parsed := parse_line(line.removesuffix("\n"))) is None:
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
    """Many times quicker than the translation, which few URLs need."""
    return ";" in text or "|" in text or "\\" in text or "\n" in text or "\r" in text


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: {"n": "\n", "r": "\r"}.get(escape[1], escape[1]), text)
