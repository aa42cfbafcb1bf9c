"""Small helpers for text that people read."""

import re

# A page could forge a line of output with control characters, line separators or bidirectional marks.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def make_printable(text: str) -> str:
    """Replace the characters that could corrupt a terminal or a log with U+FFFD."""
    return _UNPRINTABLE.sub("\ufffd", text)


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def truncate(text: str, limit: int) -> str:
    """Shorten the text to at most `limit` characters, including the ellipsis."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def pluralize(number: int, noun: str) -> str:
    """Return the number with its noun, as in "1 link" or "1,200 links"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def to_sentence(error: object) -> str:
    """Turn a command-line error message into a sentence for a web page.

    The first word is capitalised only if it is a plain word, so that a name keeps its spelling.
    """
    text = str(error)
    first = text.partition(" ")[0].removesuffix(",")
    if first.isalpha() and first.islower():
        text = text[:1].upper() + text[1:]
    return text.removesuffix(".") + "."
