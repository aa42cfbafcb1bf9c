"""Reads an article: its references, and what it asks of bots."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

from linkspider.wiki.wikitext.dialect import Marker, TemplateRole, WikiDialect, normalize_title
from linkspider.wiki.wikitext.external_links import WikiExternalLink, find_external_links
from linkspider.wiki.wikitext.parser import (
    ParsedWikitext,
    RefTag,
    mask_comments_and_tags,
    parse_ref_name,
    parse_wikitext,
)
from linkspider.wiki.wikitext.profile import ArchiveTemplate, CitationTemplate
from linkspider.wiki.wikitext.references import Article, Reference
from linkspider.wiki.wikitext.scopes import DEAD_MARKERS, ReferenceScope, can_convert_to_citation
from linkspider.wiki.wikitext.template_calls import COMMENT_MASK, TEMPLATE_MASK, Span, TemplateCall
from linkspider.wiki.wikitext.template_references import (
    make_reference,
    parse_archive_template,
    parse_citation,
)

_REF_DEFINITION = re.compile(
    r"<ref\s[^<>]*(?<!/)>(?!\s*</ref)|\{\{\s*(?:#tag:ref|refn)\b[^{}]*", re.IGNORECASE
)
_TEMPLATE_CALL = re.compile(r"\{\{([^|{}]{1,100})(\|[^{}]*)?\}\}")
_MAX_TEMPLATE_DEPTH = 5


def parse_article(text: str, dialect: WikiDialect, bot: str) -> Article:
    layout = parse_wikitext(text, dialect)
    references = _ReferenceCollector(layout, dialect).collect()
    _protect_duplicate_named_refs(references, layout)
    uses = _find_template_calls(layout.masked_text, dialect)
    _choose_date_formats(
        references, layout, dialect, [(role, rest) for role, rest in uses if isinstance(role, str)]
    )
    return Article(
        layout,
        references,
        excludes_bot=any(_template_excludes_bot(role, rest, bot) for role, rest in uses),
        wants_talk_only=any(role is Marker.TALK_ONLY for role, _ in uses),
        wants_no_talk=any(role is Marker.NO_TALK for role, _ in uses),
    )


def excludes_bot(text: str, dialect: WikiDialect, bot: str) -> bool:
    """For a page that need not be parsed."""
    return any(
        _template_excludes_bot(role, rest, bot)
        for role, rest in _find_template_calls(mask_comments_and_tags(text, dialect), dialect)
    )


def _find_template_calls(source: str, dialect: WikiDialect) -> list[tuple[TemplateRole | None, str]]:
    """Templates that speak for the whole page count wherever they stand, inside others too."""
    uses: list[tuple[str, str]] = []
    source = source.replace(COMMENT_MASK, "")
    for _ in range(_MAX_TEMPLATE_DEPTH):
        uses += _TEMPLATE_CALL.findall(source)
        if "{{" not in (source := _TEMPLATE_CALL.sub("", source)):
            break
    return [(dialect.template_role(name), rest) for name, rest in uses]


class _ReferenceCollector:
    def __init__(self, layout: ParsedWikitext, dialect: WikiDialect) -> None:
        self._parsed = layout
        self._dialect = dialect
        self._scopes: dict[int, ReferenceScope] = {}
        self._ref_starts = [ref.span.start for ref in layout.refs]
        self._line_starts = [
            0,
            *(found.end() for found in re.finditer("\n+", layout.prose)),
            len(layout.prose),
        ]

    def collect(self) -> list[Reference]:
        links = list(find_external_links(self._parsed.prose, self._parsed.tables))
        calls_at = {call.span.start: call for call in self._parsed.calls}
        for link in links:
            self._add_link(link, calls_at.get(link.url.end))
        labels = [
            link.span
            for link in links
            if link.label and TEMPLATE_MASK in link.label.slice(self._parsed.prose)
        ]
        for call in self._parsed.calls:
            self._add_call(call, in_label=any(label.contains(call.span) for label in labels))
        found = []
        for _, scope in sorted(self._scopes.items()):
            for reference in (settled := scope.resolve()):
                reference.is_convertible = can_convert_to_citation(reference, self._parsed, settled)
                found.append(reference)
        return [reference for reference in found if reference.url]

    def _ref_before(self, position: int) -> RefTag | None:
        n = bisect_right(self._ref_starts, position)
        return self._parsed.refs[n - 1] if n else None

    def _ref_at(self, position: int) -> RefTag | None:
        ref = self._ref_before(position)
        return ref if ref and position < ref.span.end else None

    def _scope_at(self, position: int) -> ReferenceScope:
        n = bisect_right(self._line_starts, position)
        span = ref.content if (ref := self._ref_at(position)) else Span(*self._line_starts[n - 1 : n + 1])
        if span.start not in self._scopes:
            self._scopes[span.start] = ReferenceScope(span, self._parsed, self._dialect)
        return self._scopes[span.start]

    def _add(self, reference: Reference) -> None:
        reference.ref = self._ref_at(reference.span.start)
        self._scope_at(reference.span.start).references.append(reference)

    def _add_link(self, link: WikiExternalLink, glued: TemplateCall | None) -> None:
        text = self._parsed.text
        reference = make_reference(link.url.slice(text), link.span, self._dialect)
        if reference is None:
            return
        if not _has_clear_url_bounds(link, glued, self._parsed):
            # It stays in its scope, so that its tags go to no other link.
            reference = Reference(link.span, "", reference.raw_url)
        if reference.archive_link:
            reference.archive_link = reference.archive_link._replace(span=link.url)
        if link.label:
            reference.label, reference.label_span = link.label.slice(text).strip(), link.label
        before = self._parsed.prose[link.span.start - 1 : link.span.start]
        if before == "[" or (link.label and "[" in link.label.slice(self._parsed.prose)):
            reference.unsafe_reason = "its brackets do not pair up"
        self._add(reference)

    def _add_call(self, call: TemplateCall, in_label: bool) -> None:
        role = call.role
        if isinstance(role, CitationTemplate | ArchiveTemplate):
            held: Iterator[Reference] | list[Reference] = (
                parse_citation(call, role, self._dialect)
                if isinstance(role, CitationTemplate)
                else [parse_archive_template(call, role, self._dialect)]
            )
            for reference in list(held) or [Reference(call.span, "", "")]:
                reference.unsafe_reason = (
                    "it stands inside another link" if in_label else reference.unsafe_reason
                )
                self._add(reference)
            return
        position, ref = call.span.start, self._ref_before(call.span.start)
        # A mark just after </ref> is about that reference.
        if role in (*DEAD_MARKERS, Marker.IGNORE, Marker.PAYWALL) and ref and ref.span.end <= position:
            gap = self._parsed.prose[ref.span.end : min(position, ref.span.end + 500)]
            position = position if gap.strip(f" .,{TEMPLATE_MASK}") else ref.content.start
        self._scope_at(position).calls.append(call)


def _has_clear_url_bounds(link: WikiExternalLink, glued: TemplateCall | None, layout: ParsedWikitext) -> bool:
    """Whether we can tell where MediaWiki starts and ends its URL."""
    is_bare = link.label is None
    if link.url_continues and not (is_bare and glued and glued.role):
        return False
    # Letters right after a wiki link become part of its label.
    if is_bare and layout.text.endswith("]]", 0, link.span.start):
        return False
    splits_cell = "|" in link.url.slice(layout.text) and any(
        table.contains(link.span) for table in layout.tables
    )
    return not (splits_cell or _url_may_include_apostrophe(link, layout.prose))


def _url_may_include_apostrophe(link: WikiExternalLink, prose: str) -> bool:
    """MediaWiki takes the first of four for text, and of three if the line's bold marks do not pair up."""
    if not prose.startswith("'''", link.url.end):
        return False
    end = prose.find("\n", link.url.end)
    line = prose[prose.rfind("\n", 0, link.span.start) + 1 : end if end > 0 else None]
    runs = list(map(len, re.findall("'{3,}", line)))
    return len(runs) % 2 == 1 or not set(runs) <= {3, 5}


def _protect_duplicate_named_refs(references: list[Reference], layout: ParsedWikitext) -> None:
    """MediaWiki shows an error unless all references of one name are the same."""
    defined = Counter(parse_ref_name(tag) for tag in _REF_DEFINITION.findall(layout.text))
    read = Counter(ref.name for ref in layout.refs if ref.content.slice(layout.masked_text).strip())
    shared = [
        (each, each.ref) for each in references if each.ref and each.ref.name and defined[each.ref.name] > 1
    ]
    unsafe = {
        ref.name
        for each, ref in shared
        if read[ref.name] < defined[ref.name]
        or each.is_ignored
        or each.is_paywalled
        or not all(ref.content.contains(tag.span) for tag in each.tags)
    }
    for reference, ref in shared:
        if ref.name in unsafe:
            reference.unsafe_reason = "another reference of its name cannot be changed with it"


def _choose_date_formats(
    references: list[Reference], layout: ParsedWikitext, dialect: WikiDialect, declared: list[tuple[str, str]]
) -> None:
    dates, calendar = dialect.profile.dates, dialect.date_formatter
    of_page = ""
    for name, parameters in declared[:1]:
        # Its last letter is for access and archive dates.
        is_iso = re.search(r"cs1-dates\s*=\s*[ls]?y\b", parameters) and "ymd" in dates.formats
        of_page = "ymd" if is_iso else name
    own = [Counter(calendar.detect_formats(_text_with_dates(each, layout))) for each in references]
    commonest = sum(own, Counter()) or Counter(calendar.detect_formats(_strip_urls(layout.prose)))
    usual = commonest.most_common(1)[0][0] if commonest else dates.default
    for reference, formats in zip(references, own, strict=True):
        citation, call = reference.citation, reference.call
        asked = call.value([dates.parameter]).partition("-")[0] if call else ""
        of_access = (
            next(calendar.detect_formats(call.value(citation.access_date)), "") if call and citation else ""
        )
        choices = (
            citation and citation.date_format,
            asked,
            of_page,
            of_access,
            *dict(formats.most_common(1)),
        )
        reference.date_format = next((name for name in choices if name and name in dates.formats), usual)


def _text_with_dates(reference: Reference, layout: ParsedWikitext) -> str:
    return _strip_urls((reference.ref.content if reference.ref else reference.span).slice(layout.masked_text))


def _strip_urls(text: str) -> str:
    return re.sub(r"//[^\s|\]]+", "", text)


def _template_excludes_bot(mark: TemplateRole | None, parameters: str, bot: str) -> bool:
    if mark not in (Marker.BOTS, Marker.NOBOTS):
        return False
    lists = {
        key.strip().lower(): {normalize_title(name).lower() for name in names.split(",")}
        for key, _, names in (parameter.partition("=") for parameter in parameters.split("|"))
    }
    us = {"all", "linkspider", normalize_title(bot).lower()}
    return (
        mark is Marker.NOBOTS or bool(us & lists.get("deny", set())) or us.isdisjoint(lists.get("allow", us))
    )
