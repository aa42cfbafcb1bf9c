"""The ways in which archives write a time."""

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
    return datetime.fromtimestamp(seconds, UTC).strftime(_TIMESTAMP_FORMAT)


def parse_timestamp(digits: str) -> float | None:
    """A shorter one stands for the start of its year, month or day."""
    if not re.fullmatch(r"(\d\d){2,7}", digits, re.ASCII):
        return None
    padded = digits + _START_OF_YEAR[len(digits) :]
    try:
        return datetime.fromisoformat(f"{padded[:8]}T{padded[8:]}Z").timestamp()
    except ValueError:
        return None


def parse_capture_time(text: str) -> float | None:
    """A timestamp with or without punctuation, Unix time, or a date in words. The default zone is UTC."""
    text = text.strip().rstrip(".")
    if re.fullmatch(r"(1[0-8]|[89])\d{8}", text):
        return float(text)
    if re.fullmatch(r"[\d.-]+", text):
        return parse_timestamp(re.sub("[.-]", "", text))
    for read in (datetime.fromisoformat, parsedate_to_datetime, _parse_written_date):
        with suppress(ValueError, OverflowError):
            moment = read(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def _parse_written_date(text: str) -> datetime:
    for form in _WRITTEN_DATE_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text.removesuffix(" UTC"), form)
    raise ValueError(text)


def from_base62(digits: str) -> int:
    return sum(_BASE62.index(digit) * 62**place for place, digit in enumerate(reversed(digits)))


def to_base62(number: int) -> str:
    return (to_base62(number // 62) if number >= 62 else "") + _BASE62[number % 62]
