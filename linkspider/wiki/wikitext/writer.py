"""Produces the wikitext for each kind of change to a reference."""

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
# Markup that is deleted together with a dead-link tag if it encloses nothing else.
_TAG_WRAPPERS = (("<small>", "</small>"), ("<sup>", "</sup>"), ("'''", "'''"), ("''", "''"), ("(", ")"))


class Splice(NamedTuple):
    """A replacement of one span of the page with new text. An empty span inserts, and empty text deletes."""

    span: Span
    text: str


@dataclass(frozen=True)
class ReferenceWriter:
    """Turns changes to one page's references into splices.

    A method returns no splices if the wiki has no way to write the change.
    """

    parsed: ParsedWikitext
    dialect: WikiDialect
    bot_name: str
    now: datetime

    def add_archive_link(
        self, reference: Reference, snapshot: Snapshot, is_dead: bool, convert: bool
    ) -> list[Splice]:
        """Add a link to the snapshot, and remove the reference's dead-link tags.

        A citation gets archive parameters. A plain link is replaced by a template (with `convert`, by a
        citation if possible), or else the archive link is added after it.
        """
        values = self._placeholder_values(reference, snapshot) | {"status": "dead" if is_dead else "live"}
        if reference.call and reference.citation:
            changes = self._archive_parameters(reference.call, reference.citation, values)
            changes |= self._status_parameters(reference, is_dead)
            return [self._edit_citation(reference, changes), *self.remove_dead_tags(reference)]
        snippets = self.dialect.profile.write
        label = reference.label_span
        # A label that contains a wiki link or a comment cannot be moved into a template.
        if label is None or label.slice(self.parsed.prose) == label.slice(self.parsed.text):
            replacements = snippets.instead_of_link
            if convert and reference.is_convertible:
                replacements = (*snippets.citation, *replacements)
            with_label = values | {"label": values["label"] or snippets.no_label}
            if text := self._render_first_usable(replacements, with_label):
                return [Splice(reference.span, text), *self.remove_dead_tags(reference)]
        text = self._render_first_usable(snippets.after_link, values)
        return [self._insert_after(reference, text), *self.remove_dead_tags(reference)] if text else []

    def replace_archive_link(
        self, reference: Reference, archive_link: ArchiveLink, snapshot: Snapshot, is_dead: bool
    ) -> list[Splice]:
        """Replace an archive link in a template with the snapshot. One in prose is left as it is."""
        values = self._placeholder_values(reference, snapshot)
        call = archive_link.call
        if call and isinstance(call.role, CitationTemplate):
            changes = self._archive_parameters(call, call.role, values)
            if is_dead:
                changes |= self._status_parameters(reference, True)
            return [self._edit_citation(reference, changes), *self.remove_dead_tags(reference)]
        if call is None or not isinstance(call.role, ArchiveTemplate):
            return []
        label, snippets = call.value(call.role.title), self.dialect.profile.write
        if call.role.stands_alone:
            text = self._render_first_usable(
                snippets.instead_of_link, values | {"label": label or snippets.no_label}
            )
        else:
            text = self._render_first_usable(
                snippets.archive_template, values | {"label": label}, required="label" if label else ""
            )
        return [Splice(call.span, text)] if text else []

    def move_archive_link_out_of_url(
        self, reference: Reference, original: str, snapshot: Snapshot
    ) -> list[Splice]:
        """Move an archive URL from a citation's url to its archive parameter, and restore the original."""
        call, citation = reference.call, reference.citation
        assert call and citation
        changes: dict[str, str | None] = {
            call.parameter_name(citation.url): _escape_url(original + reference.fragment)
        }
        changes |= self._archive_parameters(call, citation, self._placeholder_values(reference, snapshot))
        present = reference.status_parameter
        status = present[0] if present else next(iter(citation.status), None)
        # A status of live described the archive URL. If it stayed, the citation would show the original
        # as its main link.
        if status and reference.is_declared_live:
            changes[call.parameter_name(status.names)] = status.unknown or status.dead
        elif status and status.unknown and not (present and present[1].value):
            changes[call.parameter_name(status.names)] = status.unknown
        return [self._edit_citation(reference, changes)]

    def update_archive_url(
        self, reference: Reference, archive_link: ArchiveLink, url: str, mark_dead: bool
    ) -> list[Splice]:
        """Set the archive link's URL, if `url` differs. With `mark_dead`, also set the status to dead."""
        call = archive_link.call
        if archive_link.span:
            return [Splice(archive_link.span, url)] if url != archive_link.raw_url else []
        if call is None or not isinstance(call.role, CitationTemplate | ArchiveTemplate):
            return []
        changes: dict[str, str | None] = {}
        if url != archive_link.raw_url and call.value(call.role.archive_url):
            changes[call.parameter_name(call.role.archive_url)] = url
        if mark_dead:
            return [
                self._edit_citation(reference, changes | self._status_parameters(reference, True)),
                *self.remove_dead_tags(reference),
            ]
        return [self._edit_call(call, changes)] if changes else []

    def add_dead_tag(self, reference: Reference) -> list[Splice]:
        """Mark the link as dead with no archived copy: add a tag or a status, or make its tag permanent."""
        if reference.tags:
            call, permanent = reference.tags[0].call, self.dialect.profile.marks.permanent
            is_permanent = any(tag.is_permanent for tag in reference.tags)
            return [self._edit_call(call, permanent)] if call and not is_permanent else []
        if reference.citation and reference.citation.status_is_tag:
            if reference.is_tagged:
                return []
            return [self._edit_citation(reference, self._status_parameters(reference, True))]
        text = self._render_first_usable(
            self.dialect.profile.write.dead_tag, self._placeholder_values(reference, None)
        )
        return [self._insert_after(reference, text)] if text else []

    def remove_dead_tags(self, reference: Reference) -> list[Splice]:
        return [self._delete(tag.span) for tag in reference.tags]

    def clear_status(self, reference: Reference) -> list[Splice]:
        """Remove the status and the bot's mark from a citation whose status serves as its dead-link tag."""
        status, citation = reference.status_parameter, reference.citation
        if not (reference.call and citation and citation.status_is_tag and status and status[1].value):
            return []
        return [self._edit_call(reference.call, {status[1].name: None, citation.bot_mark: None})]

    def _delete(self, span: Span) -> Splice:
        """Delete a tag with the spaces before it, unless words or a URL would then run together."""
        text = self.parsed.text
        # There are two rounds because the wrappers can be nested in any order.
        for opening, closing in _TAG_WRAPPERS * 2:
            if text.endswith(opening, 0, span.start) and text.startswith(closing, span.end):
                span = Span(span.start - len(opening), span.end + len(closing))
        if text[span.start - 1 : span.start] in ("", "\n"):
            # MediaWiki shows a line that starts with a space as preformatted, so delete the spaces after it.
            rest = text[span.end : span.end + 100]
            return Splice(Span(span.start, span.end + len(rest) - len(rest.lstrip(" "))), "")
        start = span.start
        while start and text[start - 1] == " ":
            start -= 1
        following = text[span.end : span.end + 2]
        if re.match(r"$|\s|<|[.,;:!?](\s|<|$)", following):
            return Splice(Span(start, span.end), "")
        touches_url = start == span.start and text[start - 1 : start] not in "]}\n>"
        return Splice(span, " " if touches_url else "")

    def _insert_after(self, reference: Reference, text: str) -> Splice:
        """Insert text after the reference. After a bare URL it needs a space, or it would join the URL."""
        is_bare = reference.call is None and reference.label_span is None
        return Splice(Span(reference.span.end, reference.span.end), f" {text.lstrip()}" if is_bare else text)

    def _archive_parameters(
        self, call: TemplateCall, citation: CitationTemplate, values: Mapping[str, str]
    ) -> dict[str, str | None]:
        roles = {citation.archive_url: "archive_url", citation.archive_date: "archive_date"}
        return {call.parameter_name(names): values[key] for names, key in roles.items() if names}

    def _status_parameters(self, reference: Reference, is_dead: bool) -> dict[str, str | None]:
        """Return the parameter change that sets the citation's status to dead or live.

        An existing status other than live is kept, since a value such as "usurped" says more than the bot
        knows.
        """
        assert reference.call and reference.citation
        present = reference.status_parameter
        status = present[0] if present else next(iter(reference.citation.status), None)
        if status is None or (present and present[1].value and not reference.is_declared_live):
            return {}
        value = status.dead if is_dead else status.live
        return {reference.call.parameter_name(status.names): value} if value else {}

    def _edit_citation(self, reference: Reference, changes: Mapping[str, str | None]) -> Splice:
        """Change the citation's parameters, and set the bot's mark if the template has a parameter for it."""
        assert reference.call and reference.citation
        mark = reference.citation.bot_mark
        return self._edit_call(reference.call, {**changes, mark: self._bot_mark} if mark else changes)

    def _edit_call(self, call: TemplateCall, changes: Mapping[str, str | None]) -> Splice:
        return Splice(call.span, rewrite_call(call, self.parsed.text, changes))

    @property
    def _bot_mark(self) -> str:
        return f"{self.now:%Y-%m-%d %H:%M:%S} {self.bot_name}"

    def _placeholder_values(self, reference: Reference, snapshot: Snapshot | None) -> dict[str, str]:
        """Return the values for the $placeholders of the profile's snippets, escaped for wikitext."""
        formatter = self.dialect.date_formatter
        label = reference.label.replace("[", "&#91;").replace("]", "&#93;")
        values = {
            "url": url_to_wikitext(reference.raw_url),
            "label": label.replace("{", "&#123;").replace("}", "&#125;").replace("|", "{{!}}"),
            "bot": self.bot_name,
            "mark": self._bot_mark,
            "month": formatter.format(self.now.date(), self.dialect.profile.dates.tag),
        }
        if snapshot is None:
            return values
        day: date = datetime.fromtimestamp(snapshot.time, UTC).date()
        wayback_match = _WAYBACK_URL.match(snapshot.url)
        return values | {
            "archive_url": _escape_url(
                snapshot.url if "#" in snapshot.url else snapshot.url + reference.fragment
            ),
            "archive_date": formatter.format(day, reference.date_format),
            "iso_date": day.isoformat(),
            "wayback": wayback_match[1] if wayback_match else "",
        }

    def _render_first_usable(
        self, snippets: Iterable[str], values: Mapping[str, str], required: str = ""
    ) -> str:
        """Fill in the first snippet whose templates exist and whose placeholders all have values.

        Return "" if there is none. If `required` names a placeholder, the snippet must use it.
        """
        for snippet in filter(self.dialect.has_templates, snippets):
            used = Template(snippet).get_identifiers()
            if all(map(values.get, used)) and (not required or required in used):
                return Template(self.dialect.fix_template_case(snippet)).substitute(values)
        return ""


def _escape_url(url: str) -> str:
    """Escape a URL that is not from wikitext, so that a part like "&copy;" is not read as an entity."""
    return re.sub(r"&(?=#?\w+;)", "&amp;", url_to_wikitext(url))
