"""Reads an article: its references, and what it asks of bots."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

from linkspider.wikitext.calls import COMMENT, TEMPLATE, Call, Span
from linkspider.wikitext.dialect import Dialect, Mark, Role, normal_name
from linkspider.wikitext.layout import Layout, Ref, layout_of, ref_name, source_of
from linkspider.wikitext.links import ProseLink, links_in
from linkspider.wikitext.profile import ArchiveTemplate, Citation
from linkspider.wikitext.references import Article, Reference
from linkspider.wikitext.scopes import DEAD_MARKS, Scope, is_only_a_link
from linkspider.wikitext.templates import archive_reference, citation_references, reference_to

_DEFINITION = re.compile(r"<ref\s[^<>]*(?<!/)>(?!\s*</ref)|\{\{\s*(?:#tag:ref|refn)\b[^{}]*", re.IGNORECASE)
_TEMPLATE_USE = re.compile(r"\{\{([^|{}]{1,100})(\|[^{}]*)?\}\}")
_NESTING_SEARCHED = 5


def read_article(text: str, dialect: Dialect, bot: str) -> Article:
    layout = layout_of(text, dialect)
    references = _References(layout, dialect).all()
    _protect_shared_names(references, layout)
    uses = _uses_in(layout.source, dialect)
    _choose_date_formats(
        references, layout, dialect, [(role, rest) for role, rest in uses if isinstance(role, str)]
    )
    return Article(
        layout,
        references,
        bars_bot=any(_bars(role, rest, bot) for role, rest in uses),
        wants_talk_only=any(role is Mark.TALK_ONLY for role, _ in uses),
        wants_no_talk=any(role is Mark.NO_TALK for role, _ in uses),
    )


def bars_bot(text: str, dialect: Dialect, bot: str) -> bool:
    """For a page that need not be parsed."""
    return any(_bars(role, rest, bot) for role, rest in _uses_in(source_of(text, dialect), dialect))


def _uses_in(source: str, dialect: Dialect) -> list[tuple[Role | None, str]]:
    """Templates that speak for the whole page count wherever they stand, inside others too."""
    uses: list[tuple[str, str]] = []
    source = source.replace(COMMENT, "")
    for _ in range(_NESTING_SEARCHED):
        uses += _TEMPLATE_USE.findall(source)
        if "{{" not in (source := _TEMPLATE_USE.sub("", source)):
            break
    return [(dialect.role_of(name), rest) for name, rest in uses]


class _References:
    def __init__(self, layout: Layout, dialect: Dialect) -> None:
        self._layout = layout
        self._dialect = dialect
        self._scopes: dict[int, Scope] = {}
        self._ref_starts = [ref.span.start for ref in layout.refs]
        self._line_starts = [
            0,
            *(found.end() for found in re.finditer("\n+", layout.prose)),
            len(layout.prose),
        ]

    def all(self) -> list[Reference]:
        links = list(links_in(self._layout.prose, self._layout.tables))
        calls_at = {call.span.start: call for call in self._layout.calls}
        for link in links:
            self._add_link(link, calls_at.get(link.url.end))
        labels = [link.span for link in links if link.label and TEMPLATE in link.label.of(self._layout.prose)]
        for call in self._layout.calls:
            self._add_call(call, in_label=any(label.holds(call.span) for label in labels))
        found = []
        for _, scope in sorted(self._scopes.items()):
            for reference in (settled := scope.settle()):
                reference.is_convertible = is_only_a_link(reference, self._layout, settled)
                found.append(reference)
        return [reference for reference in found if reference.url]

    def _ref_before(self, position: int) -> Ref | None:
        n = bisect_right(self._ref_starts, position)
        return self._layout.refs[n - 1] if n else None

    def _ref_at(self, position: int) -> Ref | None:
        ref = self._ref_before(position)
        return ref if ref and position < ref.span.end else None

    def _scope_at(self, position: int) -> Scope:
        n = bisect_right(self._line_starts, position)
        span = ref.content if (ref := self._ref_at(position)) else Span(*self._line_starts[n - 1 : n + 1])
        if span.start not in self._scopes:
            self._scopes[span.start] = Scope(span, self._layout, self._dialect)
        return self._scopes[span.start]

    def _add(self, reference: Reference) -> None:
        reference.ref = self._ref_at(reference.span.start)
        self._scope_at(reference.span.start).references.append(reference)

    def _add_link(self, link: ProseLink, glued: Call | None) -> None:
        text = self._layout.text
        reference = reference_to(link.url.of(text), link.span, self._dialect)
        if reference is None:
            return
        if not _is_clear(link, glued, self._layout):
            # It stays in its scope, so that its tags go to no other link.
            reference = Reference(link.span, "", reference.written)
        if reference.copy:
            reference.copy = reference.copy._replace(span=link.url)
        if link.label:
            reference.label, reference.label_span = link.label.of(text).strip(), link.label
        before = self._layout.prose[link.span.start - 1 : link.span.start]
        if before == "[" or (link.label and "[" in link.label.of(self._layout.prose)):
            reference.flaw = "its brackets do not pair up"
        self._add(reference)

    def _add_call(self, call: Call, in_label: bool) -> None:
        role = call.role
        if isinstance(role, Citation | ArchiveTemplate):
            held: Iterator[Reference] | list[Reference] = (
                citation_references(call, role, self._dialect)
                if isinstance(role, Citation)
                else [archive_reference(call, role, self._dialect)]
            )
            for reference in list(held) or [Reference(call.span, "", "")]:
                reference.flaw = "it stands inside another link" if in_label else reference.flaw
                self._add(reference)
            return
        position, ref = call.span.start, self._ref_before(call.span.start)
        # A mark just after </ref> is about that reference.
        if role in (*DEAD_MARKS, Mark.IGNORE, Mark.PAYWALL) and ref and ref.span.end <= position:
            gap = self._layout.prose[ref.span.end : min(position, ref.span.end + 500)]
            position = position if gap.strip(f" .,{TEMPLATE}") else ref.content.start
        self._scope_at(position).calls.append(call)


def _is_clear(link: ProseLink, glued: Call | None, layout: Layout) -> bool:
    """Whether we can tell where MediaWiki starts and ends its URL."""
    is_bare = link.label is None
    if link.goes_on and not (is_bare and glued and glued.role):
        return False
    # Letters right after a wiki link become part of its label.
    if is_bare and layout.text.endswith("]]", 0, link.span.start):
        return False
    splits_cell = "|" in link.url.of(layout.text) and any(table.holds(link.span) for table in layout.tables)
    return not (splits_cell or _may_take_an_apostrophe(link, layout.prose))


def _may_take_an_apostrophe(link: ProseLink, prose: str) -> bool:
    """MediaWiki takes the first of four for text, and of three if the line's bold marks do not pair up."""
    if not prose.startswith("'''", link.url.end):
        return False
    end = prose.find("\n", link.url.end)
    line = prose[prose.rfind("\n", 0, link.span.start) + 1 : end if end > 0 else None]
    runs = list(map(len, re.findall("'{3,}", line)))
    return len(runs) % 2 == 1 or not set(runs) <= {3, 5}


def _protect_shared_names(references: list[Reference], layout: Layout) -> None:
    """MediaWiki shows an error unless all references of one name are the same."""
    defined = Counter(ref_name(tag) for tag in _DEFINITION.findall(layout.text))
    read = Counter(ref.name for ref in layout.refs if ref.content.of(layout.source).strip())
    shared = [
        (each, each.ref) for each in references if each.ref and each.ref.name and defined[each.ref.name] > 1
    ]
    unsafe = {
        ref.name
        for each, ref in shared
        if read[ref.name] < defined[ref.name]
        or each.is_ignored
        or each.is_paywalled
        or not all(ref.content.holds(tag.span) for tag in each.tags)
    }
    for reference, ref in shared:
        if ref.name in unsafe:
            reference.flaw = "another reference of its name cannot be changed with it"


def _choose_date_formats(
    references: list[Reference], layout: Layout, dialect: Dialect, declared: list[tuple[str, str]]
) -> None:
    dates, calendar = dialect.profile.dates, dialect.calendar
    of_page = ""
    for name, parameters in declared[:1]:
        # Its last letter is for access and archive dates.
        is_iso = re.search(r"cs1-dates\s*=\s*[ls]?y\b", parameters) and "ymd" in dates.formats
        of_page = "ymd" if is_iso else name
    own = [Counter(calendar.formats_in(_dated_part(each, layout))) for each in references]
    commonest = sum(own, Counter()) or Counter(calendar.formats_in(_without_urls(layout.prose)))
    usual = commonest.most_common(1)[0][0] if commonest else dates.default
    for reference, formats in zip(references, own, strict=True):
        citation, call = reference.citation, reference.call
        asked = call.value([dates.parameter]).partition("-")[0] if call else ""
        of_access = (
            next(calendar.formats_in(call.value(citation.access_date)), "") if call and citation else ""
        )
        choices = (
            citation and citation.date_format,
            asked,
            of_page,
            of_access,
            *dict(formats.most_common(1)),
        )
        reference.date_format = next((name for name in choices if name and name in dates.formats), usual)


def _dated_part(reference: Reference, layout: Layout) -> str:
    return _without_urls((reference.ref.content if reference.ref else reference.span).of(layout.source))


def _without_urls(text: str) -> str:
    return re.sub(r"//[^\s|\]]+", "", text)


def _bars(mark: Role | None, parameters: str, bot: str) -> bool:
    if mark not in (Mark.BOTS, Mark.NOBOTS):
        return False
    lists = {
        key.strip().lower(): {normal_name(name).lower() for name in names.split(",")}
        for key, _, names in (parameter.partition("=") for parameter in parameters.split("|"))
    }
    us = {"all", "linkspider", normal_name(bot).lower()}
    return mark is Mark.NOBOTS or bool(us & lists.get("deny", set())) or us.isdisjoint(lists.get("allow", us))
