"""Parses and formats the capture times in archive URLs and responses. Times are Unix times."""

import re
import string
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_TIMESTAMP_FORMAT = "%Y%m%d%H%M%S"
_START_OF_YEAR = "00000101000000"
_BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase
_WRITTEN_DATE_FORMATS = ("%Y-%b-%d", "%d-%b-%Y %H:%M:%S", "%d-%b-%Y %H:%M", "%d-%b-%Y", "%B %d, %Y")
MICROSECONDS_PER_SECOND = 1_000_000


def format_timestamp(seconds: float) -> str:
    """Return a time as a Wayback timestamp: YYYYMMDDhhmmss in UTC."""
    return datetime.fromtimestamp(seconds, UTC).strftime(_TIMESTAMP_FORMAT)


def parse_timestamp(digits: str) -> float | None:
    """Parse a Wayback timestamp, or return None if it is invalid.

    A shortened timestamp, such as "2019" or "201905", stands for the start of that period.
    """
    if not re.fullmatch(r"(\d\d){2,7}", digits, re.ASCII):
        return None
    padded = digits + _START_OF_YEAR[len(digits) :]
    try:
        return datetime.fromisoformat(f"{padded[:8]}T{padded[8:]}Z").timestamp()
    except ValueError:
        return None


def parse_capture_time(text: str) -> float | None:
    """Parse a capture time in any format that archives use, or return None.

    It may be a timestamp with or without punctuation, Unix time, or a written date. The default zone is UTC.
    """
    text = text.strip().rstrip(".")
    if re.fullmatch(r"(1[0-8]|[89])\d{8}", text):
        return float(text)
    if re.fullmatch(r"[\d.-]+", text):
        return parse_timestamp(re.sub("[.-]", "", text))
    for parse in (datetime.fromisoformat, parsedate_to_datetime, _parse_written_date):
        with suppress(ValueError, OverflowError):
            moment = parse(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def _parse_written_date(text: str) -> datetime:
    for date_format in _WRITTEN_DATE_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text.removesuffix(" UTC"), date_format)
    raise ValueError(text)


def from_base62(digits: str) -> int:
    """Decode a base-62 number, such as a WebCite id, which is a capture time in microseconds."""
    return sum(_BASE62.index(digit) * 62**power for power, digit in enumerate(reversed(digits)))


def to_base62(number: int) -> str:
    if number < 62:
        return _BASE62[number % 62]
    return to_base62(number // 62) + _BASE62[number % 62]
