"""Small helpers for text that people read."""

import re

# Controls, line separators and the marks that reorder text: with these a page could forge a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def make_printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def truncate(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def pluralize(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def to_sentence(error: object) -> str:
    """A message of the command line, for a page. A name at its start keeps its spelling."""
    text = str(error)
    first = text.partition(" ")[0].removesuffix(",")
    is_word = first.isalpha() and first.islower()
    return (text[:1].upper() + text[1:] if is_word else text).removesuffix(".") + "."
