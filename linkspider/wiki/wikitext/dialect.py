"""A profile, as it applies to one wiki: with the templates, redirects and tags that this wiki has."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from linkspider.archives.archive_urls import ArchiveUrlParser
from linkspider.wiki.wikitext.dates import DateFormatter
from linkspider.wiki.wikitext.profile import ArchiveTemplate, CitationTemplate, Profile


class Marker(Enum):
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


TemplateRole = CitationTemplate | ArchiveTemplate | Marker | str  # a text names a date format


@dataclass(frozen=True)
class WikiInstallation:
    """What a wiki has."""

    templates: Mapping[str, frozenset[str]] = field(default_factory=dict)  # each with all its other names
    template_namespace_names: frozenset[str] = frozenset({"Template"})
    extension_tags: frozenset[str] = frozenset()
    is_case_sensitive: bool = False  # in the first letter of a title too
    internal_url_prefixes: tuple[str, ...] = ()  # how links to itself start, after the scheme


def normalize_title(name: str) -> str:
    spaced = " ".join(name.replace("_", " ").split())
    return spaced[:1].upper() + spaced[1:]


def find_template_names(wikitext: str) -> list[str]:
    return [normalize_title(name) for name in re.findall(r"\{\{\s*([^|{}#!=][^|{}]*)", wikitext)]


def template_roles(profile: Profile) -> dict[str, TemplateRole]:
    roles: dict[str, TemplateRole] = {"Bots": Marker.BOTS, "Nobots": Marker.NOBOTS, **profile.dates.templates}
    for mark in Marker:
        roles |= dict.fromkeys(getattr(profile.marks, mark.name.lower(), ()), mark)
    kinds: Iterable[CitationTemplate | ArchiveTemplate] = (*profile.citations, *profile.archive_templates)
    roles |= {name: kind for kind in kinds for name in kind.names}
    return {normalize_title(name): role for name, role in roles.items()}


def profile_template_names(profile: Profile) -> set[str]:
    written = (name for form in profile.write.all() for name in find_template_names(form))
    return {*template_roles(profile), *map(normalize_title, profile.typical), *written}


class WikiDialect:
    def __init__(self, profile: Profile, installation: WikiInstallation, services: ArchiveUrlParser) -> None:
        self.profile = profile
        self.installation = installation
        self.services = services
        self.date_formatter = DateFormatter(profile.dates)
        self._template_prefixes = {name.lower() for name in installation.template_namespace_names}
        named = template_roles(profile)
        # Where a deprecated name redirects to the preferred template, the other redirects are that one's.
        by_rank = sorted(named.items(), key=lambda entry: not getattr(entry[1], "deprecated", False))
        aliases = {alias: role for name, role in by_rank for alias in installation.templates.get(name, ())}
        self._roles = aliases | named

    def template_role(self, written_name: str) -> TemplateRole | None:
        prefix, colon, rest = written_name.partition(":")
        name = normalize_title(
            rest if colon and prefix.strip().lower() in self._template_prefixes else written_name
        )
        # Whoever writes {{NoBots}} means it, whether or not the wiki knows that spelling.
        return self._roles.get(name) or {"bots": Marker.BOTS, "nobots": Marker.NOBOTS}.get(name.lower())

    def has_templates(self, form: str) -> bool:
        return all(name in self.installation.templates for name in find_template_names(form))

    def fix_template_case(self, form: str) -> str:
        if not self.installation.is_case_sensitive:
            return form
        return re.sub(r"\{\{\s*\w", lambda start: start[0].upper(), form)
