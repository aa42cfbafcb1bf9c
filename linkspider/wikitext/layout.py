"""Finds a page's templates and <ref> elements, and masks all that is not prose. Offsets stay as they are."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import mwparserfromhell
from mwparserfromhell.nodes import Argument, ExternalLink, Heading, Tag, Template, Text, Wikilink
from mwparserfromhell.parser import ParserError
from mwparserfromhell.wikicode import Wikicode

from linkspider.wikitext.calls import COMMENT, OPAQUE, TEMPLATE, Call, Parameter, Span
from linkspider.wikitext.dialect import Dialect, Mark

_LEFT_ALONE = frozenset(
    {"nowiki", "pre", "code", "syntaxhighlight", "source", "includeonly", "gallery", "math", "templatedata"}
)
_READ_INSIDE = frozenset({"ref", "references", "poem"})
_HTML_TAG = re.compile(
    r"</?(?:abbr|b|bd[io]|big|blockquote|br|caption|center|cite|data|d[dlt]|del|dfn|div|em|font|h[1-6r]|i|ins|kbd|li"
    r"|mark|[ou]l|p|q|r[bpt]|ruby|s|samp|small|span|strike|strong|su[bp]|table|t[dhrt]|time|u|var|wbr|poem|references"
    r"|noinclude|onlyinclude)(?:[\s/][^<>]{0,2000})?>",
    re.IGNORECASE,
)
_PLAIN_WIKI_LINK = re.compile(r"\[\[\w[^\[\]{}<>/:\n]*\]\]")
_BRACES = re.compile(r"\{\{|\}\}")
_MOST_UNCLOSED = 100  # the parser's time grows with their square


class UnparsableError(Exception):
    """Says why."""


class Ref(NamedTuple):
    span: Span
    content: Span
    name: str


@dataclass
class Layout:
    text: str
    source: str  # the text, with comments and what is left alone masked
    prose: str = ""  # with templates, wiki links and headings masked too
    calls: list[Call] = field(default_factory=list)
    refs: list[Ref] = field(default_factory=list)
    tables: list[Span] = field(default_factory=list)


def layout_of(text: str, dialect: Dialect) -> Layout:
    source = source_of(text, dialect)
    unclosed = (source.count(start) - source.count(end) for start, end in (("{{", "}}"), ("[[", "]]")))
    if max(unclosed) > _MOST_UNCLOSED:
        raise UnparsableError(f"it has over {_MOST_UNCLOSED} brackets that are never closed")
    simplified = _PLAIN_WIKI_LINK.sub(
        lambda found: OPAQUE * len(found[0]), source
    )  # the parser is slow on them
    walker = _Walker(Layout(text, source), simplified, dialect)
    try:
        walker.walk(mwparserfromhell.parse(simplified, skip_style_tags=True), 0)
    except (ParserError, RecursionError):
        raise UnparsableError("its markup is nested too deeply") from None
    walker.layout.prose = _without_unread_templates(walker.prose())
    return walker.layout


def source_of(text: str, dialect: Dialect) -> str:
    # MediaWiki cuts these out before it reads anything else, whatever they hold.
    hiding = _hiding(dialect.installation.extension_tags)
    source = hiding.sub(lambda found: (OPAQUE if found["tag"] else COMMENT) * len(found[0]), text)
    return _HTML_TAG.sub(lambda found: OPAQUE * len(found[0]), source)


@cache
def _hiding(extension_tags: frozenset[str]) -> re.Pattern[str]:
    names = "|".join(map(re.escape, sorted(_LEFT_ALONE | extension_tags - _READ_INSIDE)))
    return re.compile(
        rf"<!--.*?(?:-->|\Z)|<(?P<tag>{names})(?:\s[^>]{{0,2000}}?)?(?:/>|>.*?(?:</(?P=tag)\s*>|\Z))",
        re.IGNORECASE | re.DOTALL,
    )


class _Walker:
    def __init__(self, layout: Layout, parsed: str, dialect: Dialect) -> None:
        self.layout = layout
        self._parsed = parsed
        self._dialect = dialect
        self._pieces: list[str] = []
        self._done = 0

    def prose(self) -> str:
        return "".join(self._pieces) + self._parsed[self._done :]

    def walk(self, code: Wikicode, start: int) -> None:
        for node in code.nodes:
            span = Span(start, start + len(node.value if isinstance(node, Text) else str(node)))
            start = span.end
            if isinstance(node, Template):
                self._template(node, span)
            elif isinstance(node, Tag):
                self._tag(node, span)
            elif isinstance(node, ExternalLink):
                self.walk(node.url, span.start + node.brackets)
                if node.title is not None:
                    self.walk(node.title, span.end - 1 - len(str(node.title)))
            elif isinstance(node, Wikilink | Heading | Argument):
                self._mask(span.start, span.end, TEMPLATE if isinstance(node, Argument) else OPAQUE)

    def _mask(self, start: int, end: int, filler: str) -> None:
        self._pieces += [self._parsed[self._done : start], filler * (end - start)]
        self._done = end

    def _template(self, node: Template, span: Span) -> None:
        name = str(node.name)
        role = self._dialect.role_of(name.replace(COMMENT, ""))
        parameters = self._parameters(node, span.start + 2 + len(name)) if role else ()
        if role is not Mark.REFERENCE_LISTS:
            self.layout.calls.append(Call(span, role, parameters))
            self._mask(span.start, span.end, TEMPLATE)
            return
        self._mask(span.start, span.start, "\n")
        for written, parameter in zip(node.params, parameters, strict=True):
            start = parameter.span.end - len(str(written.value))
            for inner in written.value.nodes:
                start += (length := len(str(inner)))
                if isinstance(inner, Tag) and str(inner.tag).lower() == "ref":
                    self._mask(self._done, start - length, "\n")
                    self._tag(inner, Span(start - length, start))
        self._mask(self._done, span.end, "\n")

    def _parameters(self, node: Template, start: int) -> tuple[Parameter, ...]:
        parameters = []
        for each in node.params:
            name, value = str(each.name), str(each.value)
            equals = start + 1 + len(name) if each.showkey else None
            span = Span(start + 1, (equals or start) + 1 + len(value))
            value = self.layout.source[span.end - len(value) : span.end]
            cleaned = (part.replace(COMMENT, "").strip() for part in (name, value))
            parameters.append(Parameter(next(cleaned), next(cleaned), span, equals, COMMENT in value))
            start = span.end
        return tuple(parameters)

    def _tag(self, node: Tag, span: Span) -> None:
        name = str(node.tag).lower()
        if node.self_closing:
            self._mask(span.start, span.end, "\n" if name == "ref" else OPAQUE)
            return
        if not node.wiki_markup and name != "ref":
            self._mask(span.start, span.end, OPAQUE)
            return
        closing = (node.closing_wiki_markup or "") if node.wiki_markup else f"</{node.closing_tag}>"
        end = span.end - len(closing)
        content = Span(end - len(str(node.contents)), end)
        if name == "ref":
            self.layout.refs.append(
                Ref(span, content, ref_name(self.layout.source[span.start : content.start]))
            )
        elif name == "table":
            self.layout.tables.append(span)
        # A reference or a cell is as apart from its neighbours as a line is.
        self._mask(span.start, content.start, "\n")
        self.walk(node.contents, content.start)
        self._mask(content.end, span.end, "\n")


def ref_name(opening_tag: str) -> str:
    found = re.search(r"""\bname\s*=\s*(?:"([^"]*)|'([^']*)|([^\s>]+))""", opening_tag, re.IGNORECASE)
    return " ".join((found[1] or found[2] or found[3] or "").replace("_", " ").split()) if found else ""


def _without_unread_templates(prose: str) -> str:
    """Braces that the parser took for text, but that pair up, are a template to MediaWiki."""
    opened: list[int] = []
    pairs: list[Span] = []
    for brace in _BRACES.finditer(prose):
        if brace[0] == "{{":
            opened.append(brace.start())
        elif opened:
            pair = Span(opened.pop(), brace.end())
            while pairs and pair.holds(pairs[-1]):
                pairs.pop()
            pairs.append(pair)
    pieces, done = [], 0
    for start, end in pairs:
        pieces += [prose[done:start], TEMPLATE * (end - start)]
        done = end
    return "".join(pieces) + prose[done:]
