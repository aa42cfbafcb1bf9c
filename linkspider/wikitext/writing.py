"""The wikitext of each kind of change to one reference."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from string import Template
from typing import NamedTuple

from linkspider.archives.lookup import Snapshot
from linkspider.wikitext.calls import Call, Span, rewritten
from linkspider.wikitext.dialect import Dialect
from linkspider.wikitext.layout import Layout
from linkspider.wikitext.links import as_wikitext
from linkspider.wikitext.profile import ArchiveTemplate, Citation
from linkspider.wikitext.references import Copy, Reference

_IN_THE_WAYBACK_MACHINE = re.compile(r"https://web\.archive\.org/web/(\d{14})/")
_WRAPPERS = (("<small>", "</small>"), ("<sup>", "</sup>"), ("'''", "'''"), ("''", "''"), ("(", ")"))


class Splice(NamedTuple):
    span: Span
    text: str


@dataclass(frozen=True)
class Writer:
    """Each method gives no splices if this wiki has no way to write the change."""

    layout: Layout
    dialect: Dialect
    bot: str
    now: datetime

    def add_copy(self, reference: Reference, copy: Snapshot, is_dead: bool, convert: bool) -> list[Splice]:
        values = self._values(reference, copy) | {"status": "dead" if is_dead else "live"}
        if reference.call and reference.citation:
            changes = self._archive(reference.call, reference.citation, values) | self._status(
                reference, is_dead
            )
            return [self._in_citation(reference, changes), *self.untag(reference)]
        forms = self.dialect.profile.write
        label = reference.label_span
        # A wiki link or a comment cannot move into a template with the rest of the label.
        can_move = label is None or label.of(self.layout.prose) == label.of(self.layout.text)
        whole = (*(forms.citation if convert and reference.is_convertible else ()), *forms.instead_of_link)
        if can_move and (text := self._first(whole, values | {"label": values["label"] or forms.no_label})):
            return [Splice(reference.span, text), *self.untag(reference)]
        text = self._first(forms.after_link, values)
        return [self._after(reference, text), *self.untag(reference)] if text else []

    def replace_copy(self, reference: Reference, old: Copy, copy: Snapshot, is_dead: bool) -> list[Splice]:
        values = self._values(reference, copy)
        holder = old.holder
        if holder and isinstance(holder.role, Citation):
            changes = self._archive(holder, holder.role, values) | (
                self._status(reference, True) if is_dead else {}
            )
            return [self._in_citation(reference, changes), *self.untag(reference)]
        if holder is None or not isinstance(holder.role, ArchiveTemplate):
            return []
        label, write = holder.value(holder.role.title), self.dialect.profile.write
        if holder.role.stands_alone:
            text = self._first(write.instead_of_link, values | {"label": label or write.no_label})
        else:
            text = self._first(write.archive_template, values | {"label": label}, needs=label and "label")
        return [Splice(holder.span, text)] if text else []

    def move_copy_out_of_url(self, reference: Reference, original: str, copy: Snapshot) -> list[Splice]:
        call, citation = reference.call, reference.citation
        assert call and citation
        changes: dict[str, str | None] = {
            call.spelling(citation.url): _escaped(original + reference.fragment)
        }
        changes |= self._archive(call, citation, self._values(reference, copy))
        present = reference.status
        status = present[0] if present else next(iter(citation.status), None)
        # "Live" was said of the archive's URL, and would now put the original first.
        if status and reference.is_declared_live:
            changes[call.spelling(status.names)] = status.unknown or status.dead
        elif status and status.unknown and not (present and present[1].value):
            changes[call.spelling(status.names)] = status.unknown
        return [self._in_citation(reference, changes)]

    def respell_copy(self, reference: Reference, old: Copy, url: str, mark_dead: bool) -> list[Splice]:
        """Gives the copy the URL `url`, which may be the one that it has."""
        holder = old.holder
        if old.span:
            return [Splice(old.span, url)] if url != old.written else []
        if holder is None or not isinstance(holder.role, Citation | ArchiveTemplate):
            return []
        changes: dict[str, str | None] = {}
        if url != old.written and holder.value(holder.role.archive_url):
            changes[holder.spelling(holder.role.archive_url)] = url
        if mark_dead:
            return [
                self._in_citation(reference, changes | self._status(reference, True)),
                *self.untag(reference),
            ]
        return [self._in_call(holder, changes)] if changes else []

    def tag(self, reference: Reference) -> list[Splice]:
        if reference.tags:
            call, permanent = reference.tags[0].call, self.dialect.profile.marks.permanent
            is_done = any(tag.is_permanent for tag in reference.tags)
            return [self._in_call(call, permanent)] if call and not is_done else []
        if reference.citation and reference.citation.status_is_tag:
            return (
                [] if reference.is_tagged else [self._in_citation(reference, self._status(reference, True))]
            )
        text = self._first(self.dialect.profile.write.dead_tag, self._values(reference, None))
        return [self._after(reference, text)] if text else []

    def untag(self, reference: Reference) -> list[Splice]:
        return [self._without(tag.span) for tag in reference.tags]

    def clear_status(self, reference: Reference) -> list[Splice]:
        """Where the status is the tag."""
        status, citation = reference.status, reference.citation
        if not (reference.call and citation and citation.status_is_tag and status and status[1].value):
            return []
        return [self._in_call(reference.call, {status[1].name: None, citation.bot_mark: None})]

    def _without(self, span: Span) -> Splice:
        """With the blanks before it, unless words or a URL would then run together."""
        text = self.layout.text
        for opening, closing in _WRAPPERS * 2:
            if text.endswith(opening, 0, span.start) and text.startswith(closing, span.end):
                span = Span(span.start - len(opening), span.end + len(closing))
        if text[span.start - 1 : span.start] in ("", "\n"):  # a blank would make the line preformatted
            rest = text[span.end : span.end + 100]
            return Splice(Span(span.start, span.end + len(rest) - len(rest.lstrip(" "))), "")
        start = span.start
        while start and text[start - 1] == " ":
            start -= 1
        follows = text[span.end : span.end + 2]
        if re.match(r"$|\s|<|[.,;:!?](\s|<|$)", follows):
            return Splice(Span(start, span.end), "")
        touches_url = start == span.start and text[start - 1 : start] not in "]}\n>"
        return Splice(span, " " * touches_url)

    def _after(self, reference: Reference, text: str) -> Splice:
        is_bare = reference.call is None and reference.label_span is None
        return Splice(Span(reference.span.end, reference.span.end), f" {text.lstrip()}" if is_bare else text)

    def _archive(self, call: Call, citation: Citation, values: Mapping[str, str]) -> dict[str, str | None]:
        roles = {citation.archive_url: "archive_url", citation.archive_date: "archive_date"}
        return {call.spelling(names): values[key] for names, key in roles.items() if names}

    def _status(self, reference: Reference, is_dead: bool) -> dict[str, str | None]:
        """A status such as "usurped" says more than we know, and stays."""
        assert reference.call and reference.citation
        present = reference.status
        status = present[0] if present else next(iter(reference.citation.status), None)
        if status is None or (present and present[1].value and not reference.is_declared_live):
            return {}
        value = status.dead if is_dead else status.live
        return {reference.call.spelling(status.names): value} if value else {}

    def _in_citation(self, reference: Reference, changes: Mapping[str, str | None]) -> Splice:
        assert reference.call and reference.citation
        mark = reference.citation.bot_mark
        return self._in_call(reference.call, {**changes, mark: self._mark} if mark else changes)

    def _in_call(self, call: Call, changes: Mapping[str, str | None]) -> Splice:
        return Splice(call.span, rewritten(call, self.layout.text, changes))

    @property
    def _mark(self) -> str:
        return f"{self.now:%Y-%m-%d %H:%M:%S} {self.bot}"

    def _values(self, reference: Reference, copy: Snapshot | None) -> dict[str, str]:
        calendar = self.dialect.calendar
        label = reference.label.replace("[", "&#91;").replace("]", "&#93;")
        values = {
            "url": as_wikitext(reference.written),
            "label": label.replace("{", "&#123;").replace("}", "&#125;").replace("|", "{{!}}"),
            "bot": self.bot,
            "mark": self._mark,
            "month": calendar.write(self.now.date(), self.dialect.profile.dates.tag),
        }
        if copy is None:
            return values
        day: date = datetime.fromtimestamp(copy.time, UTC).date()
        stamp = _IN_THE_WAYBACK_MACHINE.match(copy.url)
        return values | {
            "archive_url": _escaped(copy.url if "#" in copy.url else copy.url + reference.fragment),
            "archive_date": calendar.write(day, reference.date_format),
            "iso_date": day.isoformat(),
            "wayback": stamp[1] if stamp else "",
        }

    def _first(self, forms: Iterable[str], values: Mapping[str, str], needs: str = "") -> str:
        for form in filter(self.dialect.can_write, forms):
            used = Template(form).get_identifiers()
            if all(map(values.get, used)) and needs in ("", *used):
                return Template(self.dialect.spelled_for_wiki(form)).substitute(values)
        return ""


def _escaped(url: str) -> str:
    """For a URL that does not come from wikitext, in which "&copy;" is no entity."""
    return re.sub(r"&(?=#?\w+;)", "&amp;", as_wikitext(url))
