"""A wiki's conventions, as data: its templates, their parameters, its dates and the bot's messages.

Reads a profile: a shipped one by its name, or a user's from its file.
"""

import tomllib
from collections.abc import Iterator
from enum import StrEnum
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from linkspider.errors import SettingsError

Names = tuple[str, ...]


class ChangeKind(StrEnum):
    """What a change does to a link."""

    ARCHIVED = "archived"
    REPLACED = "replaced"
    STATUS = "status"
    TAGGED = "tagged"
    UNTAGGED = "untagged"
    TIDIED = "tidied"


def _placeholder_validator(*placeholders: str) -> AfterValidator:
    def checked(text: str) -> str:
        if not Template(text).is_valid() or set(Template(text).get_identifiers()) - set(placeholders):
            raise ValueError(f"it can use ${', $'.join(placeholders)}; write $$ for a dollar sign")
        return text

    return AfterValidator(checked)


_LINK_PLACEHOLDERS = ("url", "label", "bot", "mark", "month")
_ARCHIVE_PLACEHOLDERS = ("archive_url", "archive_date", "iso_date", "wayback", "status")
DateFormat = Annotated[str, _placeholder_validator("day", "dd", "month", "mm", "year")]
Snippet = Annotated[str, _placeholder_validator(*_LINK_PLACEHOLDERS, *_ARCHIVE_PLACEHOLDERS)]
MessageFormat = Annotated[str, _placeholder_validator("page", "revision", "month")]


class _ProfileModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class BotOptions(_ProfileModel):
    """The settings that a profile gives defaults for, and that can be changed while the bot runs."""

    scan: bool = True
    tag_override: bool = True
    convert_to_cites: bool = True
    archive_live: bool = False
    archive_save: bool = False
    mode: Literal["edit", "talk", "both"] = "edit"
    edit_delay: float = Field(10, ge=0, allow_inf_nan=False)


class DateSettings(_ProfileModel):
    months: Names = Field(min_length=12, max_length=12)
    formats: dict[str, DateFormat]
    default: str
    tag: DateFormat
    parameter: str = ""  # of a citation; its value starts with a format's name
    templates: dict[str, str] = {}  # that set a page's format


class StatusParameter(_ProfileModel):
    """A parameter that says whether a link is dead, and its values."""

    names: Names = Field(min_length=1)
    dead: str
    live: str = ""
    unknown: str = ""
    dead_too: Names = ()  # values that are read, not written; "*" is any other
    live_too: Names = ()

    def means_live(self, value: str) -> bool:
        return bool(value) and value.lower() in map(str.lower, (self.live, *self.live_too))

    def means_dead(self, value: str) -> bool:
        is_named = "*" in self.dead_too or value.lower() in map(str.lower, (self.dead, *self.dead_too))
        return bool(value) and is_named and not self.means_live(value)


class CitationTemplate(_ProfileModel):
    names: Names
    url: Names = Field(min_length=1)
    archive_url: Names = Field(min_length=1)
    archive_date: Names = ()
    other_urls: Names = ()
    title: Names = ()
    access_date: Names = ()
    paywall: Names = ()
    paywall_values: Names = ()
    status: tuple[StatusParameter, ...] = ()
    status_is_tag: bool = False  # with no copy, the status is set in place of a tag
    bot_mark: str = ""
    date_format: str = ""


class ArchiveTemplate(_ProfileModel):
    names: Names
    archive_url: Names = ()
    original: Names = ()
    wayback: Names = ()  # a timestamp in the Wayback Machine
    date: Names = ()
    title: Names = ()
    remarks: Names = ()  # parameters that may be dropped
    deprecated: bool = False
    stands_alone: bool = False  # it takes a link's place, and does not follow one


class MarkerTemplates(_ProfileModel):
    dead: Names = ()
    permanently_dead: Names = ()
    permanent: dict[str, str] = {}  # parameters of a dead tag that say "no copy was found"
    dead_texts: Names = ()
    paywall: Names = ()
    ignore: Names = ()
    harmless: Names = ()  # may stand between a link and its tag
    talk_only: Names = ()
    no_talk: Names = ()
    reference_lists: Names = ()  # the <ref> elements inside these are read


class WikitextSnippets(_ProfileModel):
    """Of each list, the first is written whose templates the wiki has, and whose values are at hand."""

    citation: tuple[Snippet, ...] = ()
    instead_of_link: tuple[Snippet, ...] = ()
    after_link: tuple[Snippet, ...] = ()
    archive_template: tuple[Snippet, ...] = ()
    dead_tag: tuple[Annotated[str, _placeholder_validator(*_LINK_PLACEHOLDERS)], ...] = ()
    no_label: str = ""

    def all(self) -> Iterator[str]:
        yield from (
            *self.citation,
            *self.instead_of_link,
            *self.after_link,
            *self.archive_template,
            *self.dead_tag,
        )


class BotMessages(_ProfileModel):
    summary: Annotated[str, _placeholder_validator("changes")]
    talk_summary: str
    done_title: MessageFormat
    done_text: MessageFormat
    done_end: MessageFormat
    proposed_title: MessageFormat
    proposed_text: MessageFormat
    proposed_end: MessageFormat
    counts: dict[ChangeKind, Annotated[str, _placeholder_validator("count")]] = Field(
        min_length=len(ChangeKind)
    )
    lines: dict[ChangeKind, Annotated[str, _placeholder_validator("url", "archive_url")]] = Field(
        min_length=len(ChangeKind)
    )


class Profile(_ProfileModel):
    language: str
    typical: Names = ()  # templates by which a wiki is known to follow it
    archives_on_live_links: bool = True
    options: BotOptions = BotOptions()
    dates: DateSettings
    citations: tuple[CitationTemplate, ...] = ()
    archive_templates: tuple[ArchiveTemplate, ...] = ()
    marks: MarkerTemplates
    write: WikitextSnippets
    messages: BotMessages

    @model_validator(mode="after")
    def _check_date_formats(self) -> Self:
        named = {
            self.dates.default,
            *self.dates.templates.values(),
            *(each.date_format for each in self.citations),
        }
        if unknown := named - self.dates.formats.keys() - {""}:
            raise ValueError(f"dates.formats has no format {min(unknown)!r}")
        return self


BUILTIN_PROFILES = ("plain", "en", "de")


def load_profile(name: str) -> Profile:
    try:
        return Profile.model_validate(_read_profile_toml(name))
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{part}: " for part in [".".join(map(str, problem["loc"]))] if part)
        cause = "no such key" if problem["type"] == "extra_forbidden" else problem["msg"]
        raise SettingsError(f"{name}: {where}{cause.removeprefix('Value error, ')}") from None


def _read_profile_toml(name: str) -> dict[str, Any]:
    file = (
        files(__package__) / "profiles" / f"{name}.toml"
        if name in BUILTIN_PROFILES
        else Path(name).expanduser()
    )
    try:
        table = tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(
            f"profile: expected {', '.join(BUILTIN_PROFILES)} or a file; {name}: {error.strerror}"
        ) from None
    except UnicodeDecodeError:
        raise SettingsError(f"{name}: the file is not in UTF-8; save it with that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{name}: not valid TOML: {error}") from None
    base = table.pop("extends", "plain")
    if base not in BUILTIN_PROFILES:
        raise SettingsError(f"{name}: extends: expected one of {', '.join(BUILTIN_PROFILES)}")
    return table if name == "plain" else _deep_merge(_read_profile_toml(base), table)


def _deep_merge(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key. A list takes the other's place."""
    tables = (
        key for key in base.keys() & own.keys() if isinstance(base[key], dict) and isinstance(own[key], dict)
    )
    return base | own | {key: _deep_merge(base[key], own[key]) for key in tables}
