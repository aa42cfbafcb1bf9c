"""What is known of each link in an article."""

from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from linkspider.wikitext.calls import Call, Parameter, Span
from linkspider.wikitext.layout import Layout, Ref
from linkspider.wikitext.profile import Citation, Status


class Copy(NamedTuple):
    """An archive link that a reference has already."""

    url: str | None  # None if it cannot be made out
    written: str = ""
    day: date | None = None
    holder: Call | None = None  # the citation or archive template that it is a parameter of
    span: Span | None = None  # where it is, if it is in prose


class Tag(NamedTuple):
    span: Span
    call: Call | None  # None for a tag that is plain text
    is_permanent: bool


@dataclass(slots=True)
class Reference:
    span: Span
    url: str  # the original, as a browser would send it, without its fragment
    written: str
    fragment: str = ""
    label: str = ""
    label_span: Span | None = None
    call: Call | None = None  # its citation or archive template
    ref: Ref | None = None
    access_date: date | None = None
    copy: Copy | None = None
    is_recovered: bool = False  # only the copy is written, and `url` was read from that
    tags: list[Tag] = field(default_factory=list)
    is_paywalled: bool = False
    is_ignored: bool = False
    flaw: str = ""  # why it is not safe to edit
    is_convertible: bool = False
    date_format: str = ""

    @property
    def citation(self) -> Citation | None:
        return self.call.role if self.call and isinstance(self.call.role, Citation) else None

    @property
    def status(self) -> tuple[Status, Parameter] | None:
        if self.call is None or self.citation is None:
            return None
        present = [(kind, found) for kind in self.citation.status for found in self.call.named(kind.names)]
        return max(present, key=lambda entry: bool(entry[1].value), default=None)

    @property
    def is_declared_live(self) -> bool:
        status = self.status
        return bool(status and status[0].says_live(status[1].value))

    @property
    def is_tagged(self) -> bool:
        """A status says so too, unless it only explains an archive."""
        status = self.status
        says_dead = bool(status and status[0].says_dead(status[1].value))
        return bool(self.tags) or (says_dead and self.copy is None)

    @property
    def is_treated_as_dead(self) -> bool:
        return self.is_tagged or (self.copy is not None and not self.is_declared_live)


@dataclass
class Article:
    layout: Layout
    references: list[Reference]
    bars_bot: bool
    wants_talk_only: bool
    wants_no_talk: bool
