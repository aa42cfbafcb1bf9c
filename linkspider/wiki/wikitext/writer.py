"""The wikitext of each kind of change to one reference."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from string import Template
from typing import NamedTuple

from linkspider.archives.lookup import Snapshot
from linkspider.wiki.wikitext.dialect import WikiDialect
from linkspider.wiki.wikitext.external_links import url_to_wikitext
from linkspider.wiki.wikitext.parser import ParsedWikitext
from linkspider.wiki.wikitext.profile import ArchiveTemplate, CitationTemplate
from linkspider.wiki.wikitext.references import ArchiveLink, Reference
from linkspider.wiki.wikitext.template_calls import Span, TemplateCall, rewrite_call

_WAYBACK_URL = re.compile(r"https://web\.archive\.org/web/(\d{14})/")
_TAG_WRAPPERS = (("<small>", "</small>"), ("<sup>", "</sup>"), ("'''", "'''"), ("''", "''"), ("(", ")"))


class Splice(NamedTuple):
    span: Span
    text: str


@dataclass(frozen=True)
class ReferenceWriter:
    """Each method gives no splices if this wiki has no way to write the change."""

    parsed: ParsedWikitext
    dialect: WikiDialect
    bot_name: str
    now: datetime

    def add_archive_link(
        self, reference: Reference, copy: Snapshot, is_dead: bool, convert: bool
    ) -> list[Splice]:
        values = self._placeholder_values(reference, copy) | {"status": "dead" if is_dead else "live"}
        if reference.call and reference.citation:
            changes = self._archive_parameters(
                reference.call, reference.citation, values
            ) | self._status_parameters(reference, is_dead)
            return [self._edit_citation(reference, changes), *self.remove_dead_tags(reference)]
        forms = self.dialect.profile.write
        label = reference.label_span
        # A wiki link or a comment cannot move into a template with the rest of the label.
        can_move = label is None or label.slice(self.parsed.prose) == label.slice(self.parsed.text)
        whole = (*(forms.citation if convert and reference.is_convertible else ()), *forms.instead_of_link)
        if can_move and (
            text := self._render_first_usable(whole, values | {"label": values["label"] or forms.no_label})
        ):
            return [Splice(reference.span, text), *self.remove_dead_tags(reference)]
        text = self._render_first_usable(forms.after_link, values)
        return [self._insert_after(reference, text), *self.remove_dead_tags(reference)] if text else []

    def replace_archive_link(
        self, reference: Reference, old: ArchiveLink, copy: Snapshot, is_dead: bool
    ) -> list[Splice]:
        values = self._placeholder_values(reference, copy)
        holder = old.call
        if holder and isinstance(holder.role, CitationTemplate):
            changes = self._archive_parameters(holder, holder.role, values) | (
                self._status_parameters(reference, True) if is_dead else {}
            )
            return [self._edit_citation(reference, changes), *self.remove_dead_tags(reference)]
        if holder is None or not isinstance(holder.role, ArchiveTemplate):
            return []
        label, write = holder.value(holder.role.title), self.dialect.profile.write
        if holder.role.stands_alone:
            text = self._render_first_usable(
                write.instead_of_link, values | {"label": label or write.no_label}
            )
        else:
            text = self._render_first_usable(
                write.archive_template, values | {"label": label}, needs=label and "label"
            )
        return [Splice(holder.span, text)] if text else []

    def move_archive_link_out_of_url(
        self, reference: Reference, original: str, copy: Snapshot
    ) -> list[Splice]:
        call, citation = reference.call, reference.citation
        assert call and citation
        changes: dict[str, str | None] = {
            call.parameter_name(citation.url): _escape_url(original + reference.fragment)
        }
        changes |= self._archive_parameters(call, citation, self._placeholder_values(reference, copy))
        present = reference.status_parameter
        status = present[0] if present else next(iter(citation.status), None)
        # "Live" was said of the archive's URL, and would now put the original first.
        if status and reference.is_declared_live:
            changes[call.parameter_name(status.names)] = status.unknown or status.dead
        elif status and status.unknown and not (present and present[1].value):
            changes[call.parameter_name(status.names)] = status.unknown
        return [self._edit_citation(reference, changes)]

    def update_archive_url(
        self, reference: Reference, old: ArchiveLink, url: str, mark_dead: bool
    ) -> list[Splice]:
        """Gives the copy the URL `url`, which may be the one that it has."""
        holder = old.call
        if old.span:
            return [Splice(old.span, url)] if url != old.raw_url else []
        if holder is None or not isinstance(holder.role, CitationTemplate | ArchiveTemplate):
            return []
        changes: dict[str, str | None] = {}
        if url != old.raw_url and holder.value(holder.role.archive_url):
            changes[holder.parameter_name(holder.role.archive_url)] = url
        if mark_dead:
            return [
                self._edit_citation(reference, changes | self._status_parameters(reference, True)),
                *self.remove_dead_tags(reference),
            ]
        return [self._edit_call(holder, changes)] if changes else []

    def add_dead_tag(self, reference: Reference) -> list[Splice]:
        if reference.tags:
            call, permanent = reference.tags[0].call, self.dialect.profile.marks.permanent
            is_done = any(tag.is_permanent for tag in reference.tags)
            return [self._edit_call(call, permanent)] if call and not is_done else []
        if reference.citation and reference.citation.status_is_tag:
            return (
                []
                if reference.is_tagged
                else [self._edit_citation(reference, self._status_parameters(reference, True))]
            )
        text = self._render_first_usable(
            self.dialect.profile.write.dead_tag, self._placeholder_values(reference, None)
        )
        return [self._insert_after(reference, text)] if text else []

    def remove_dead_tags(self, reference: Reference) -> list[Splice]:
        return [self._delete(tag.span) for tag in reference.tags]

    def clear_status(self, reference: Reference) -> list[Splice]:
        """Where the status is the tag."""
        status, citation = reference.status_parameter, reference.citation
        if not (reference.call and citation and citation.status_is_tag and status and status[1].value):
            return []
        return [self._edit_call(reference.call, {status[1].name: None, citation.bot_mark: None})]

    def _delete(self, span: Span) -> Splice:
        """With the blanks before it, unless words or a URL would then run together."""
        text = self.parsed.text
        for opening, closing in _TAG_WRAPPERS * 2:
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

    def _insert_after(self, reference: Reference, text: str) -> Splice:
        is_bare = reference.call is None and reference.label_span is None
        return Splice(Span(reference.span.end, reference.span.end), f" {text.lstrip()}" if is_bare else text)

    def _archive_parameters(
        self, call: TemplateCall, citation: CitationTemplate, values: Mapping[str, str]
    ) -> dict[str, str | None]:
        roles = {citation.archive_url: "archive_url", citation.archive_date: "archive_date"}
        return {call.parameter_name(names): values[key] for names, key in roles.items() if names}

    def _status_parameters(self, reference: Reference, is_dead: bool) -> dict[str, str | None]:
        """A status such as "usurped" says more than we know, and stays."""
        assert reference.call and reference.citation
        present = reference.status_parameter
        status = present[0] if present else next(iter(reference.citation.status), None)
        if status is None or (present and present[1].value and not reference.is_declared_live):
            return {}
        value = status.dead if is_dead else status.live
        return {reference.call.parameter_name(status.names): value} if value else {}

    def _edit_citation(self, reference: Reference, changes: Mapping[str, str | None]) -> Splice:
        assert reference.call and reference.citation
        mark = reference.citation.bot_mark
        return self._edit_call(reference.call, {**changes, mark: self._bot_mark} if mark else changes)

    def _edit_call(self, call: TemplateCall, changes: Mapping[str, str | None]) -> Splice:
        return Splice(call.span, rewrite_call(call, self.parsed.text, changes))

    @property
    def _bot_mark(self) -> str:
        return f"{self.now:%Y-%m-%d %H:%M:%S} {self.bot_name}"

    def _placeholder_values(self, reference: Reference, copy: Snapshot | None) -> dict[str, str]:
        calendar = self.dialect.date_formatter
        label = reference.label.replace("[", "&#91;").replace("]", "&#93;")
        values = {
            "url": url_to_wikitext(reference.raw_url),
            "label": label.replace("{", "&#123;").replace("}", "&#125;").replace("|", "{{!}}"),
            "bot": self.bot_name,
            "mark": self._bot_mark,
            "month": calendar.format(self.now.date(), self.dialect.profile.dates.tag),
        }
        if copy is None:
            return values
        day: date = datetime.fromtimestamp(copy.time, UTC).date()
        stamp = _WAYBACK_URL.match(copy.url)
        return values | {
            "archive_url": _escape_url(copy.url if "#" in copy.url else copy.url + reference.fragment),
            "archive_date": calendar.format(day, reference.date_format),
            "iso_date": day.isoformat(),
            "wayback": stamp[1] if stamp else "",
        }

    def _render_first_usable(self, forms: Iterable[str], values: Mapping[str, str], needs: str = "") -> str:
        for form in filter(self.dialect.has_templates, forms):
            used = Template(form).get_identifiers()
            if all(map(values.get, used)) and needs in ("", *used):
                return Template(self.dialect.fix_template_case(form)).substitute(values)
        return ""


def _escape_url(url: str) -> str:
    """For a URL that does not come from wikitext, in which "&copy;" is no entity."""
    return re.sub(r"&(?=#?\w+;)", "&amp;", url_to_wikitext(url))
