"""A wiki's conventions, as data: its templates, their parameters, its dates and the bot's messages."""

from collections.abc import Iterator
from enum import StrEnum
from string import Template
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

Names = tuple[str, ...]


class Kind(StrEnum):
    """What a change does to a link."""

    ARCHIVED = "archived"
    REPLACED = "replaced"
    STATUS = "status"
    TAGGED = "tagged"
    UNTAGGED = "untagged"
    TIDIED = "tidied"


def _using(*placeholders: str) -> AfterValidator:
    def checked(text: str) -> str:
        if not Template(text).is_valid() or set(Template(text).get_identifiers()) - set(placeholders):
            raise ValueError(f"it can use ${', $'.join(placeholders)}; write $$ for a dollar sign")
        return text

    return AfterValidator(checked)


_OF_A_LINK = ("url", "label", "bot", "mark", "month")
_OF_A_COPY = ("archive_url", "archive_date", "iso_date", "wayback", "status")
DateFormat = Annotated[str, _using("day", "dd", "month", "mm", "year")]
Form = Annotated[str, _using(*_OF_A_LINK, *_OF_A_COPY)]
Message = Annotated[str, _using("page", "revision", "month")]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Options(_Part):
    """The settings that a profile gives defaults for, and that can be changed while the bot runs."""

    scan: bool = True
    tag_override: bool = True
    convert_to_cites: bool = True
    archive_live: bool = False
    archive_save: bool = False
    mode: Literal["edit", "talk", "both"] = "edit"
    edit_delay: float = Field(10, ge=0, allow_inf_nan=False)


class Dates(_Part):
    months: Names = Field(min_length=12, max_length=12)
    formats: dict[str, DateFormat]
    default: str
    tag: DateFormat
    parameter: str = ""  # of a citation; its value starts with a format's name
    templates: dict[str, str] = {}  # that set a page's format


class Status(_Part):
    """A parameter that says whether a link is dead, and its values."""

    names: Names = Field(min_length=1)
    dead: str
    live: str = ""
    unknown: str = ""
    dead_too: Names = ()  # values that are read, not written; "*" is any other
    live_too: Names = ()

    def says_live(self, value: str) -> bool:
        return bool(value) and value.lower() in map(str.lower, (self.live, *self.live_too))

    def says_dead(self, value: str) -> bool:
        is_named = "*" in self.dead_too or value.lower() in map(str.lower, (self.dead, *self.dead_too))
        return bool(value) and is_named and not self.says_live(value)


class Citation(_Part):
    names: Names
    url: Names = Field(min_length=1)
    archive_url: Names = Field(min_length=1)
    archive_date: Names = ()
    other_urls: Names = ()
    title: Names = ()
    access_date: Names = ()
    paywall: Names = ()
    paywall_values: Names = ()
    status: tuple[Status, ...] = ()
    status_is_tag: bool = False  # with no copy, the status is set in place of a tag
    bot_mark: str = ""
    date_format: str = ""


class ArchiveTemplate(_Part):
    names: Names
    archive_url: Names = ()
    original: Names = ()
    wayback: Names = ()  # a timestamp in the Wayback Machine
    date: Names = ()
    title: Names = ()
    remarks: Names = ()  # parameters that may be dropped
    deprecated: bool = False
    stands_alone: bool = False  # it takes a link's place, and does not follow one


class Marks(_Part):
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


class Forms(_Part):
    """Of each list, the first is written whose templates the wiki has, and whose values are at hand."""

    citation: tuple[Form, ...] = ()
    instead_of_link: tuple[Form, ...] = ()
    after_link: tuple[Form, ...] = ()
    archive_template: tuple[Form, ...] = ()
    dead_tag: tuple[Annotated[str, _using(*_OF_A_LINK)], ...] = ()
    no_label: str = ""

    def all(self) -> Iterator[str]:
        yield from (
            *self.citation,
            *self.instead_of_link,
            *self.after_link,
            *self.archive_template,
            *self.dead_tag,
        )


class Messages(_Part):
    summary: Annotated[str, _using("changes")]
    talk_summary: str
    done_title: Message
    done_text: Message
    done_end: Message
    proposed_title: Message
    proposed_text: Message
    proposed_end: Message
    counts: dict[Kind, Annotated[str, _using("count")]] = Field(min_length=len(Kind))
    lines: dict[Kind, Annotated[str, _using("url", "archive_url")]] = Field(min_length=len(Kind))


class Profile(_Part):
    language: str
    typical: Names = ()  # templates by which a wiki is known to follow it
    archives_on_live_links: bool = True
    options: Options = Options()
    dates: Dates
    citations: tuple[Citation, ...] = ()
    archive_templates: tuple[ArchiveTemplate, ...] = ()
    marks: Marks
    write: Forms
    messages: Messages

    @model_validator(mode="after")
    def _names_known_formats(self) -> Self:
        named = {
            self.dates.default,
            *self.dates.templates.values(),
            *(each.date_format for each in self.citations),
        }
        if unknown := named - self.dates.formats.keys() - {""}:
            raise ValueError(f"dates.formats has no format {min(unknown)!r}")
        return self
