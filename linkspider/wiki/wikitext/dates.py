"""Dates as a wiki writes them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from string import Template

from linkspider.wiki.wikitext.profile import DateSettings


class DateFormatter:
    def __init__(self, dates: DateSettings) -> None:
        self._dates = dates
        lower = [month.lower() for month in dates.months]
        self._months = {name[:length]: n for n, name in enumerate(lower, 1) for length in (3, 4, None)}
        names = "|".join(map(re.escape, sorted(self._months, key=len, reverse=True)))
        parts = {
            **dict.fromkeys(("day", "dd"), r"(?P<day>\d\d?)"),
            "month": rf"(?P<month>{names})\.?",
            "mm": r"(?P<mm>\d\d?)",
            "year": r"(?P<year>\d{4})",
        }
        self._patterns = {
            name: re.compile(rf"(?<!\d){_format_to_regex(form, parts)}(?!\d)", re.IGNORECASE)
            for name, form in dates.formats.items()
        }

    def format(self, day: date, form: str) -> str:
        """`form` is a format, or the name of one."""
        return Template(self._dates.formats.get(form, form)).substitute(
            day=day.day,
            dd=f"{day.day:02}",
            month=self._dates.months[day.month - 1],
            mm=f"{day.month:02}",
            year=day.year,
        )

    def parse(self, text: str) -> date | None:
        for pattern in self._patterns.values():
            if found := pattern.search(text):
                parts = found.groupdict()
                with suppress(KeyError, ValueError):
                    month = int(parts["mm"]) if "mm" in parts else self._months[parts["month"].lower()]
                    return date(int(parts["year"]), month, int(parts["day"]))
        return None

    def detect_formats(self, text: str) -> Iterator[str]:
        """The name of each date's format."""
        return (name for name, pattern in self._patterns.items() for _ in pattern.finditer(text))


def _format_to_regex(form: str, parts: dict[str, str]) -> str:
    pieces = re.split(r"\$\{?(\w+)\}?", form)
    between = (re.escape(piece).replace(",", ",?").replace(r"\ ", r"(?:\s|&nbsp;)+") for piece in pieces[::2])
    return "".join(
        text + parts.get(name, "") for text, name in zip(between, [*pieces[1::2], ""], strict=True)
    )
