"""Holds a citation template that a person has described against the mistakes that would damage pages."""

import re
from collections.abc import Iterator

from linkspider.wiki.wikitext.dialect import normalize_title, template_roles
from linkspider.wiki.wikitext.profile import CitationTemplate, Profile

PARAMETER_ROLES = ("url", "archive_url", "archive_date", "title", "access_date", "other_urls", "paywall")
_MAX_NAMES = 200
_ILLEGAL_IN_NAME = re.compile(r"[|{}\[\]<>\x00-\x1f\x7f]|~~~")
_MAX_NAME_LENGTH = 255


def validate_citation(citation: CitationTemplate, others: Profile) -> Iterator[tuple[str, str]]:
    """Each with the field that has it. `others` is the profile without this citation."""
    yield from _validate_words("names", citation.names, also_barred="#")
    if any(name.lower().startswith("template:") for name in citation.names):
        yield "names", "leave out “Template:”"
    taken = template_roles(others)
    yield from (
        ("names", f"“{name}” has another role already")
        for name in citation.names
        if normalize_title(name) in taken
    )
    yield from (
        (field, "name at least one")
        for field in ("names", "url", "archive_url")
        if not getattr(citation, field)
    )
    named = [(role, getattr(citation, role)) for role in PARAMETER_ROLES]
    named += [(f"status{number}_names", status.names) for number, status in enumerate(citation.status)]
    seen: set[str] = set()
    for field, names in named:
        yield from _validate_words(field, names, also_barred="=")
        yield from ((field, f"“{name}” has another role already") for name in names if name in seen)
        seen.update(names)
    yield from _validate_words("paywall_values", citation.paywall_values)
    for number, status in enumerate(citation.status):
        for key in ("dead", "live", "unknown", "dead_too", "live_too"):
            value = getattr(status, key)
            yield from _validate_words(f"status{number}_{key}", (value,) if isinstance(value, str) else value)
        if not status.names:
            yield f"status{number}_names", "name at least one, or empty the other fields"
        if not status.dead:
            yield f"status{number}_dead", "give the value that is written for a dead link"
        elif _lowercase_set(status.dead, *status.dead_too) & _lowercase_set(status.live, *status.live_too):
            yield f"status{number}_live", "a value cannot mean both dead and live"


def _lowercase_set(*values: str) -> set[str]:
    return set(map(str.lower, values))


def _validate_words(field: str, words: tuple[str, ...], also_barred: str = "") -> Iterator[tuple[str, str]]:
    if len(words) > _MAX_NAMES:
        yield field, f"there can be {_MAX_NAMES} at most"
    for word in words:
        if len(word) > _MAX_NAME_LENGTH:
            yield field, f"each has {_MAX_NAME_LENGTH} characters at most"
        elif barred := _ILLEGAL_IN_NAME.search(word) or (also_barred and re.search(also_barred, word)):
            yield field, f"“{word}” holds {barred[0]!r}, which would break the wikitext"
