"""Finds a page's templates and <ref> elements, and masks all that is not prose. Offsets stay as they are."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import mwparserfromhell
from mwparserfromhell.nodes import Argument, ExternalLink, Heading, Tag, Template, Text, Wikilink
from mwparserfromhell.parser import ParserError
from mwparserfromhell.wikicode import Wikicode

from linkspider.wiki.wikitext.dialect import Marker, WikiDialect
from linkspider.wiki.wikitext.template_calls import (
    COMMENT_MASK,
    OPAQUE_MASK,
    TEMPLATE_MASK,
    Span,
    TemplateCall,
    TemplateParameter,
)

_OPAQUE_TAGS = frozenset(
    {"nowiki", "pre", "code", "syntaxhighlight", "source", "includeonly", "gallery", "math", "templatedata"}
)
_PARSED_EXTENSION_TAGS = frozenset({"ref", "references", "poem"})
_HTML_TAG = re.compile(
    r"</?(?:abbr|b|bd[io]|big|blockquote|br|caption|center|cite|data|d[dlt]|del|dfn|div|em|font|h[1-6r]|i|ins|kbd|li"
    r"|mark|[ou]l|p|q|r[bpt]|ruby|s|samp|small|span|strike|strong|su[bp]|table|t[dhrt]|time|u|var|wbr|poem|references"
    r"|noinclude|onlyinclude)(?:[\s/][^<>]{0,2000})?>",
    re.IGNORECASE,
)
_PLAIN_WIKILINK = re.compile(r"\[\[\w[^\[\]{}<>/:\n]*\]\]")
_BRACES = re.compile(r"\{\{|\}\}")
_MAX_UNCLOSED_BRACKETS = 100  # the parser's time grows with their square


class WikitextParseError(Exception):
    """Says why."""


class RefTag(NamedTuple):
    span: Span
    content: Span
    name: str


@dataclass
class ParsedWikitext:
    text: str
    masked_text: str  # the text, with comments and what is left alone masked
    prose: str = ""  # with templates, wiki links and headings masked too
    calls: list[TemplateCall] = field(default_factory=list)
    refs: list[RefTag] = field(default_factory=list)
    tables: list[Span] = field(default_factory=list)


def parse_wikitext(text: str, dialect: WikiDialect) -> ParsedWikitext:
    source = mask_comments_and_tags(text, dialect)
    unclosed = (source.count(start) - source.count(end) for start, end in (("{{", "}}"), ("[[", "]]")))
    if max(unclosed) > _MAX_UNCLOSED_BRACKETS:
        raise WikitextParseError(f"it has over {_MAX_UNCLOSED_BRACKETS} brackets that are never closed")
    simplified = _PLAIN_WIKILINK.sub(
        lambda found: OPAQUE_MASK * len(found[0]), source
    )  # the parser is slow on them
    walker = _NodeWalker(ParsedWikitext(text, source), simplified, dialect)
    try:
        walker.walk(mwparserfromhell.parse(simplified, skip_style_tags=True), 0)
    except (ParserError, RecursionError):
        raise WikitextParseError("its markup is nested too deeply") from None
    walker.result.prose = _mask_unparsed_templates(walker.prose())
    return walker.result


def mask_comments_and_tags(text: str, dialect: WikiDialect) -> str:
    # MediaWiki cuts these out before it reads anything else, whatever they hold.
    hiding = _comment_or_opaque_tag_regex(dialect.installation.extension_tags)
    source = hiding.sub(lambda found: (OPAQUE_MASK if found["tag"] else COMMENT_MASK) * len(found[0]), text)
    return _HTML_TAG.sub(lambda found: OPAQUE_MASK * len(found[0]), source)


@cache
def _comment_or_opaque_tag_regex(extension_tags: frozenset[str]) -> re.Pattern[str]:
    names = "|".join(map(re.escape, sorted(_OPAQUE_TAGS | extension_tags - _PARSED_EXTENSION_TAGS)))
    return re.compile(
        rf"<!--.*?(?:-->|\Z)|<(?P<tag>{names})(?:\s[^>]{{0,2000}}?)?(?:/>|>.*?(?:</(?P=tag)\s*>|\Z))",
        re.IGNORECASE | re.DOTALL,
    )


class _NodeWalker:
    def __init__(self, layout: ParsedWikitext, parsed: str, dialect: WikiDialect) -> None:
        self.result = layout
        self._text = parsed
        self._dialect = dialect
        self._pieces: list[str] = []
        self._position = 0

    def prose(self) -> str:
        return "".join(self._pieces) + self._text[self._position :]

    def walk(self, code: Wikicode, start: int) -> None:
        for node in code.nodes:
            span = Span(start, start + len(node.value if isinstance(node, Text) else str(node)))
            start = span.end
            if isinstance(node, Template):
                self._visit_template(node, span)
            elif isinstance(node, Tag):
                self._visit_tag(node, span)
            elif isinstance(node, ExternalLink):
                self.walk(node.url, span.start + node.brackets)
                if node.title is not None:
                    self.walk(node.title, span.end - 1 - len(str(node.title)))
            elif isinstance(node, Wikilink | Heading | Argument):
                self._mask(span.start, span.end, TEMPLATE_MASK if isinstance(node, Argument) else OPAQUE_MASK)

    def _mask(self, start: int, end: int, filler: str) -> None:
        self._pieces += [self._text[self._position : start], filler * (end - start)]
        self._position = end

    def _visit_template(self, node: Template, span: Span) -> None:
        name = str(node.name)
        role = self._dialect.template_role(name.replace(COMMENT_MASK, ""))
        parameters = self._parse_parameters(node, span.start + 2 + len(name)) if role else ()
        if role is not Marker.REFERENCE_LISTS:
            self.result.calls.append(TemplateCall(span, role, parameters))
            self._mask(span.start, span.end, TEMPLATE_MASK)
            return
        self._mask(span.start, span.start, "\n")
        for written, parameter in zip(node.params, parameters, strict=True):
            start = parameter.span.end - len(str(written.value))
            for inner in written.value.nodes:
                start += (length := len(str(inner)))
                if isinstance(inner, Tag) and str(inner.tag).lower() == "ref":
                    self._mask(self._position, start - length, "\n")
                    self._visit_tag(inner, Span(start - length, start))
        self._mask(self._position, span.end, "\n")

    def _parse_parameters(self, node: Template, start: int) -> tuple[TemplateParameter, ...]:
        parameters = []
        for each in node.params:
            name, value = str(each.name), str(each.value)
            equals = start + 1 + len(name) if each.showkey else None
            span = Span(start + 1, (equals or start) + 1 + len(value))
            value = self.result.masked_text[span.end - len(value) : span.end]
            cleaned = (part.replace(COMMENT_MASK, "").strip() for part in (name, value))
            parameters.append(
                TemplateParameter(next(cleaned), next(cleaned), span, equals, COMMENT_MASK in value)
            )
            start = span.end
        return tuple(parameters)

    def _visit_tag(self, node: Tag, span: Span) -> None:
        name = str(node.tag).lower()
        if node.self_closing:
            self._mask(span.start, span.end, "\n" if name == "ref" else OPAQUE_MASK)
            return
        if not node.wiki_markup and name != "ref":
            self._mask(span.start, span.end, OPAQUE_MASK)
            return
        closing = (node.closing_wiki_markup or "") if node.wiki_markup else f"</{node.closing_tag}>"
        end = span.end - len(closing)
        content = Span(end - len(str(node.contents)), end)
        if name == "ref":
            self.result.refs.append(
                RefTag(span, content, parse_ref_name(self.result.masked_text[span.start : content.start]))
            )
        elif name == "table":
            self.result.tables.append(span)
        # A reference or a cell is as apart from its neighbours as a line is.
        self._mask(span.start, content.start, "\n")
        self.walk(node.contents, content.start)
        self._mask(content.end, span.end, "\n")


def parse_ref_name(opening_tag: str) -> str:
    found = re.search(r"""\bname\s*=\s*(?:"([^"]*)|'([^']*)|([^\s>]+))""", opening_tag, re.IGNORECASE)
    return " ".join((found[1] or found[2] or found[3] or "").replace("_", " ").split()) if found else ""


def _mask_unparsed_templates(prose: str) -> str:
    """Braces that the parser took for text, but that pair up, are a template to MediaWiki."""
    opened: list[int] = []
    pairs: list[Span] = []
    for brace in _BRACES.finditer(prose):
        if brace[0] == "{{":
            opened.append(brace.start())
        elif opened:
            pair = Span(opened.pop(), brace.end())
            while pairs and pair.contains(pairs[-1]):
                pairs.pop()
            pairs.append(pair)
    pieces, done = [], 0
    for start, end in pairs:
        pieces += [prose[done:start], TEMPLATE_MASK * (end - start)]
        done = end
    return "".join(pieces) + prose[done:]
