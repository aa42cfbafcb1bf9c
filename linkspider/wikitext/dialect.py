"""A profile, as it applies to one wiki: with the templates, redirects and tags that this wiki has."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from linkspider.archives.addresses import KnownServices
from linkspider.wikitext.dates import Calendar
from linkspider.wikitext.profile import ArchiveTemplate, Citation, Profile


class Mark(Enum):
    DEAD = auto()
    PERMANENTLY_DEAD = auto()
    PAYWALL = auto()
    IGNORE = auto()
    HARMLESS = auto()
    TALK_ONLY = auto()
    NO_TALK = auto()
    REFERENCE_LISTS = auto()
    BOTS = auto()
    NOBOTS = auto()


Role = Citation | ArchiveTemplate | Mark | str  # a text names a date format


@dataclass(frozen=True)
class Installation:
    """What a wiki has."""

    templates: Mapping[str, frozenset[str]] = field(default_factory=dict)  # each with all its other names
    namespace_names: frozenset[str] = frozenset({"Template"})
    extension_tags: frozenset[str] = frozenset()
    is_case_sensitive: bool = False  # in the first letter of a title too
    own_urls: tuple[str, ...] = ()  # how links to itself start, after the scheme


def normal_name(name: str) -> str:
    spaced = " ".join(name.replace("_", " ").split())
    return spaced[:1].upper() + spaced[1:]


def templates_in(wikitext: str) -> list[str]:
    return [normal_name(name) for name in re.findall(r"\{\{\s*([^|{}#!=][^|{}]*)", wikitext)]


def roles_in(profile: Profile) -> dict[str, Role]:
    roles: dict[str, Role] = {"Bots": Mark.BOTS, "Nobots": Mark.NOBOTS, **profile.dates.templates}
    for mark in Mark:
        roles |= dict.fromkeys(getattr(profile.marks, mark.name.lower(), ()), mark)
    kinds: Iterable[Citation | ArchiveTemplate] = (*profile.citations, *profile.archive_templates)
    roles |= {name: kind for kind in kinds for name in kind.names}
    return {normal_name(name): role for name, role in roles.items()}


def templates_named_in(profile: Profile) -> set[str]:
    written = (name for form in profile.write.all() for name in templates_in(form))
    return {*roles_in(profile), *map(normal_name, profile.typical), *written}


class Dialect:
    def __init__(self, profile: Profile, installation: Installation, services: KnownServices) -> None:
        self.profile = profile
        self.installation = installation
        self.services = services
        self.calendar = Calendar(profile.dates)
        self._prefixes = {name.lower() for name in installation.namespace_names}
        named = roles_in(profile)
        # Where a deprecated name redirects to the preferred template, the other redirects are that one's.
        by_rank = sorted(named.items(), key=lambda entry: not getattr(entry[1], "deprecated", False))
        aliases = {alias: role for name, role in by_rank for alias in installation.templates.get(name, ())}
        self._roles = aliases | named

    def role_of(self, written_name: str) -> Role | None:
        prefix, colon, rest = written_name.partition(":")
        name = normal_name(rest if colon and prefix.strip().lower() in self._prefixes else written_name)
        # Whoever writes {{NoBots}} means it, whether or not the wiki knows that spelling.
        return self._roles.get(name) or {"bots": Mark.BOTS, "nobots": Mark.NOBOTS}.get(name.lower())

    def can_write(self, form: str) -> bool:
        return all(name in self.installation.templates for name in templates_in(form))

    def spelled_for_wiki(self, form: str) -> str:
        if not self.installation.is_case_sensitive:
            return form
        return re.sub(r"\{\{\s*\w", lambda start: start[0].upper(), form)
