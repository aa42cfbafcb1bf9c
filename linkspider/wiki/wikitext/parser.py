"""Finds a page's templates, footnotes (<ref> elements) and tables, and masks everything that is not prose.

Masking replaces each character with one filler character, so an offset means the same in the original text
and in its masked versions.
"""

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

# Tags whose content is never read or edited. So are the wiki's extension tags, except the parsed ones below.
_OPAQUE_TAGS = frozenset(
    {"nowiki", "pre", "code", "syntaxhighlight", "source", "includeonly", "gallery", "math", "templatedata"}
)
_PARSED_EXTENSION_TAGS = frozenset({"ref", "references", "poem"})
# Tags that are masked themselves, while their content is still read.
_HTML_TAG = re.compile(
    r"</?(?:abbr|b|bd[io]|big|blockquote|br|caption|center|cite|data|d[dlt]|del|dfn|div|em|font|h[1-6r]|i|ins|kbd|li"
    r"|mark|[ou]l|p|q|r[bpt]|ruby|s|samp|small|span|strike|strong|su[bp]|table|t[dhrt]|time|u|var|wbr|poem|references"
    r"|noinclude|onlyinclude)(?:[\s/][^<>]{0,2000})?>",
    re.IGNORECASE,
)
_PLAIN_WIKILINK = re.compile(r"\[\[\w[^\[\]{}<>/:\n]*\]\]")
_BRACES = re.compile(r"\{\{|\}\}")
_MAX_UNCLOSED_BRACKETS = 100  # mwparserfromhell takes quadratic time in their number


class WikitextParseError(Exception):
    """The page cannot be parsed safely. The message gives the reason."""


class RefElement(NamedTuple):
    """A <ref> element, which MediaWiki shows as a footnote. Those with one name share one footnote."""

    span: Span
    content: Span
    name: str


@dataclass
class ParsedWikitext:
    """A page's text, two masked versions of it with the same length, and the positions of its parts."""

    text: str
    masked_text: str  # with comments, HTML tags and opaque elements such as <nowiki> masked
    prose: str = ""  # with templates, wiki links and headings masked too
    calls: list[TemplateCall] = field(default_factory=list)
    refs: list[RefElement] = field(default_factory=list)
    tables: list[Span] = field(default_factory=list)


def parse_wikitext(text: str, dialect: WikiDialect) -> ParsedWikitext:
    """Parse a page. Raise WikitextParseError if it has too many unclosed brackets or is nested too deeply."""
    source = mask_comments_and_tags(text, dialect)
    unclosed = (source.count(start) - source.count(end) for start, end in (("{{", "}}"), ("[[", "]]")))
    if max(unclosed) > _MAX_UNCLOSED_BRACKETS:
        raise WikitextParseError(f"it has over {_MAX_UNCLOSED_BRACKETS} brackets that are never closed")
    # mwparserfromhell is slow on wiki links, so the simple ones are masked beforehand.
    simplified = _PLAIN_WIKILINK.sub(lambda found: OPAQUE_MASK * len(found[0]), source)
    walker = _NodeWalker(ParsedWikitext(text, source), simplified, dialect)
    try:
        walker.walk(mwparserfromhell.parse(simplified, skip_style_tags=True), 0)
    except (ParserError, RecursionError):
        raise WikitextParseError("its markup is nested too deeply") from None
    walker.result.prose = _mask_unparsed_templates(walker.prose())
    return walker.result


def mask_comments_and_tags(text: str, dialect: WikiDialect) -> str:
    """Return the text with comments, opaque elements such as <nowiki>, and HTML tags masked."""
    # MediaWiki removes comments and opaque elements before it parses anything else, whatever they contain.
    pattern = _comment_or_opaque_tag_regex(dialect.installation.extension_tags)
    source = pattern.sub(lambda found: (OPAQUE_MASK if found["tag"] else COMMENT_MASK) * len(found[0]), text)
    return _HTML_TAG.sub(lambda found: OPAQUE_MASK * len(found[0]), source)


@cache
def _comment_or_opaque_tag_regex(extension_tags: frozenset[str]) -> re.Pattern[str]:
    names = "|".join(map(re.escape, sorted(_OPAQUE_TAGS | extension_tags - _PARSED_EXTENSION_TAGS)))
    return re.compile(
        rf"<!--.*?(?:-->|\Z)|<(?P<tag>{names})(?:\s[^>]{{0,2000}}?)?(?:/>|>.*?(?:</(?P=tag)\s*>|\Z))",
        re.IGNORECASE | re.DOTALL,
    )


class _NodeWalker:
    """Walks mwparserfromhell's tree to fill in a ParsedWikitext and build its prose.

    The nodes have no offsets, so these are worked out from the nodes' lengths.
    """

    def __init__(self, result: ParsedWikitext, text: str, dialect: WikiDialect) -> None:
        self.result = result
        self._text = text
        self._dialect = dialect
        self._pieces: list[str] = []
        self._position = 0

    def prose(self) -> str:
        return "".join(self._pieces) + self._text[self._position :]

    def walk(self, code: Wikicode, start: int) -> None:
        """Visit the nodes of `code`, which begins at the offset `start` in the text."""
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
        """Copy the text up to `start` into the prose, and fill the range from there to `end`."""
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
        # A template such as {{Reflist}} can hold footnotes. Those are read, and the rest of it is masked.
        self._mask(span.start, span.start, "\n")
        for written, parameter in zip(node.params, parameters, strict=True):
            start = parameter.span.end - len(str(written.value))
            for inner in written.value.nodes:
                end = start + len(str(inner))
                if isinstance(inner, Tag) and str(inner.tag).lower() == "ref":
                    self._mask(self._position, start, "\n")
                    self._visit_tag(inner, Span(start, end))
                start = end
        self._mask(self._position, span.end, "\n")

    def _parse_parameters(self, node: Template, start: int) -> tuple[TemplateParameter, ...]:
        """Return the template's parameters. `start` is the offset of its first "|"."""
        parameters = []
        for parameter in node.params:
            name, value = str(parameter.name), str(parameter.value)
            equals = start + 1 + len(name) if parameter.showkey else None
            span = Span(start + 1, (equals or start) + 1 + len(value))
            value = self.result.masked_text[span.end - len(value) : span.end]
            clean_name = name.replace(COMMENT_MASK, "").strip()
            clean_value = value.replace(COMMENT_MASK, "").strip()
            parameters.append(TemplateParameter(clean_name, clean_value, span, equals, COMMENT_MASK in value))
            start = span.end
        return tuple(parameters)

    def _visit_tag(self, node: Tag, span: Span) -> None:
        """Visit a <ref>, or wiki markup that is parsed as a tag, such as a table. Mask other tags."""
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
                RefElement(span, content, parse_ref_name(self.result.masked_text[span.start : content.start]))
            )
        elif name == "table":
            self.result.tables.append(span)
        # Masking with newlines puts each footnote or table cell on a line of its own.
        self._mask(span.start, content.start, "\n")
        self.walk(node.contents, content.start)
        self._mask(content.end, span.end, "\n")


def parse_ref_name(opening_tag: str) -> str:
    """Return the normalized name attribute of a <ref> tag, or "" if it has none."""
    found = re.search(r"""\bname\s*=\s*(?:"([^"]*)|'([^']*)|([^\s>]+))""", opening_tag, re.IGNORECASE)
    return " ".join((found[1] or found[2] or found[3] or "").replace("_", " ").split()) if found else ""


def _mask_unparsed_templates(prose: str) -> str:
    """Mask paired braces that mwparserfromhell took for text, since MediaWiki reads them as a template."""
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
    pieces, position = [], 0
    for start, end in pairs:
        pieces += [prose[position:start], TEMPLATE_MASK * (end - start)]
        position = end
    return "".join(pieces) + prose[position:]
