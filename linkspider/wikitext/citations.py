"""Holds a citation template that a person has described against the mistakes that would damage pages."""

import re
from collections.abc import Iterator

from linkspider.wikitext.dialect import normal_name, roles_in
from linkspider.wikitext.profile import Citation, Profile

ROLES = ("url", "archive_url", "archive_date", "title", "access_date", "other_urls", "paywall")
_MOST_NAMES = 200
_NOT_IN_A_NAME = re.compile(r"[|{}\[\]<>\x00-\x1f\x7f]|~~~")
_LONGEST_NAME = 255


def problems_in(citation: Citation, others: Profile) -> Iterator[tuple[str, str]]:
    """Each with the field that has it. `others` is the profile without this citation."""
    yield from _in_words("names", citation.names, also_barred="#")
    if any(name.lower().startswith("template:") for name in citation.names):
        yield "names", "leave out “Template:”"
    taken = roles_in(others)
    yield from (
        ("names", f"“{name}” has another role already")
        for name in citation.names
        if normal_name(name) in taken
    )
    yield from (
        (field, "name at least one")
        for field in ("names", "url", "archive_url")
        if not getattr(citation, field)
    )
    named = [(role, getattr(citation, role)) for role in ROLES]
    named += [(f"status{number}_names", status.names) for number, status in enumerate(citation.status)]
    seen: set[str] = set()
    for field, names in named:
        yield from _in_words(field, names, also_barred="=")
        yield from ((field, f"“{name}” has another role already") for name in names if name in seen)
        seen.update(names)
    yield from _in_words("paywall_values", citation.paywall_values)
    for number, status in enumerate(citation.status):
        for key in ("dead", "live", "unknown", "dead_too", "live_too"):
            value = getattr(status, key)
            yield from _in_words(f"status{number}_{key}", (value,) if isinstance(value, str) else value)
        if not status.names:
            yield f"status{number}_names", "name at least one, or empty the other fields"
        if not status.dead:
            yield f"status{number}_dead", "give the value that is written for a dead link"
        elif _lowered(status.dead, *status.dead_too) & _lowered(status.live, *status.live_too):
            yield f"status{number}_live", "a value cannot mean both dead and live"


def _lowered(*values: str) -> set[str]:
    return set(map(str.lower, values))


def _in_words(field: str, words: tuple[str, ...], also_barred: str = "") -> Iterator[tuple[str, str]]:
    if len(words) > _MOST_NAMES:
        yield field, f"there can be {_MOST_NAMES} at most"
    for word in words:
        if len(word) > _LONGEST_NAME:
            yield field, f"each has {_LONGEST_NAME} characters at most"
        elif barred := _NOT_IN_A_NAME.search(word) or (also_barred and re.search(also_barred, word)):
            yield field, f"“{word}” holds {barred[0]!r}, which would break the wikitext"
