"""What is known of each link in an article."""

from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from linkspider.wiki.wikitext.parser import ParsedWikitext, RefTag
from linkspider.wiki.wikitext.profile import CitationTemplate, StatusParameter
from linkspider.wiki.wikitext.template_calls import Span, TemplateCall, TemplateParameter


class ArchiveLink(NamedTuple):
    """An archive link that a reference has already."""

    url: str | None  # None if it cannot be made out
    raw_url: str = ""
    archive_date: date | None = None
    call: TemplateCall | None = None  # the citation or archive template that it is a parameter of
    span: Span | None = None  # where it is, if it is in prose


class DeadLinkTag(NamedTuple):
    span: Span
    call: TemplateCall | None  # None for a tag that is plain text
    is_permanent: bool


@dataclass(slots=True)
class Reference:
    span: Span
    url: str  # the original, as a browser would send it, without its fragment
    raw_url: str
    fragment: str = ""
    label: str = ""
    label_span: Span | None = None
    call: TemplateCall | None = None  # its citation or archive template
    ref: RefTag | None = None
    access_date: date | None = None
    archive_link: ArchiveLink | None = None
    is_archive_only: bool = False  # only the copy is written, and `url` was read from that
    tags: list[DeadLinkTag] = field(default_factory=list)
    is_paywalled: bool = False
    is_ignored: bool = False
    unsafe_reason: str = ""  # why it is not safe to edit
    is_convertible: bool = False
    date_format: str = ""

    @property
    def citation(self) -> CitationTemplate | None:
        return self.call.role if self.call and isinstance(self.call.role, CitationTemplate) else None

    @property
    def status_parameter(self) -> tuple[StatusParameter, TemplateParameter] | None:
        if self.call is None or self.citation is None:
            return None
        present = [
            (kind, found) for kind in self.citation.status for found in self.call.find_parameters(kind.names)
        ]
        return max(present, key=lambda entry: bool(entry[1].value), default=None)

    @property
    def is_declared_live(self) -> bool:
        status = self.status_parameter
        return bool(status and status[0].means_live(status[1].value))

    @property
    def is_tagged(self) -> bool:
        """A status says so too, unless it only explains an archive."""
        status = self.status_parameter
        says_dead = bool(status and status[0].means_dead(status[1].value))
        return bool(self.tags) or (says_dead and self.archive_link is None)

    @property
    def is_treated_as_dead(self) -> bool:
        return self.is_tagged or (self.archive_link is not None and not self.is_declared_live)


@dataclass
class Article:
    parsed: ParsedWikitext
    references: list[Reference]
    excludes_bot: bool
    wants_talk_only: bool
    wants_no_talk: bool
