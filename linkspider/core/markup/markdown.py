"""A Markdown file: the HTML that it becomes, and where its link targets stand.

The anchors that GitHub gives to headings.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from unicodedata import category

from markdown_it.token import Token

from linkspider.core.markup.gfm import InlineSpans, get_markdown_parser, parse_destination
from linkspider.core.markup.html import scan_html
from linkspider.core.markup.targets import LineIndex, LinkTarget, mark_uneditable

_FRONT_MATTER = re.compile(
    r"""(---(?=\s++(?:#[^\r\n]*+\s++)*+[\w"'$@-][\w "'$@/.-]*:)|\+\+\+)[ \t]*[\r\n]"""
    r""".*?[\r\n](?:\1|\.\.\.)[ \t]*(?![^\r\n])|\{\s*"\w+":.*?[\r\n]\}""",
    re.DOTALL,
)
_FOOTNOTE = re.compile(r"(?<![^\r\n])([ \t>]*+)(\[\^[^\s\]\[]+\]:)")
# Within a paragraph or HTML this is no fence to CommonMark, but is one to MkDocs and to its author.
_LOOSE_FENCE = re.compile(r"^[ \t]*(```|~~~)[^`\n]*$.*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_DEFINITION_LABEL = re.compile(r"\[(?:[^\]\\]|\\.)++\]:[ \t]*(?:[\r\n]+[ \t>]*)?", re.DOTALL)
_NON_NEWLINE = re.compile(r"[^\r\n]")
# Left open, these would swallow the rest of the page. GitHub shows them as text.
_RAW_TEXT_OPENER = re.compile(
    r"<(?=(title|textarea|style|xmp|iframe|noembed|noframes|script|plaintext|template|select)\b)", re.I
)


class MarkdownSource:
    def __init__(self, text: str) -> None:
        self._text = text
        self._source = _to_commonmark(text)
        self._lines = LineIndex(self._source)
        self._env: dict[str, object] = {}
        self._tokens = get_markdown_parser().parse(self._source, self._env)
        self._last_cell: tuple[int, int] = (-1, 0)  # a table's line, and where its last cell ended

    def render_html(self) -> str:
        parser = get_markdown_parser()
        return _escape_unclosed_tags(parser.renderer.render(self._tokens, parser.options, self._env), "&lt;")

    def find_targets(self) -> list[LinkTarget]:
        found, html_spans, fences = list[LinkTarget](), [], []
        for before, token in zip([None, *self._tokens], self._tokens, strict=False):
            if token.type == "definition":
                found += self._definition_targets(token)
            elif token.type in ("inline", "html_block"):
                notes = token.meta.get("notes") or InlineSpans(token.content, [], [(0, len(token.content))])
                in_cell = before is not None and before.type in ("th_open", "td_open")
                if in_cell or notes.targets or notes.html:
                    place = self._cell_offset_mapper(token) if in_cell else self._block_offset_mapper(token)
                    found += [t._replace(start=place(t.start), end=place(t.end)) for t in notes.targets]
                    html_spans += [
                        span for each in notes.html for span in _split_span_by_line(notes, each, place)
                    ]
                    loose = _LOOSE_FENCE.finditer(token.content.rstrip("\n"))
                    fences += [(place(fence.start(1)), place(fence.end())) for fence in loose]
        scan = scan_html(_escape_unclosed_tags(self._blank_outside(html_spans), " "))
        return mark_uneditable(self._text, found + scan.targets, scan.code_spans + fences)

    def _definition_targets(self, token: Token) -> Iterator[LinkTarget]:
        assert token.map
        label = _DEFINITION_LABEL.search(self._source, self._lines.starts[token.map[0]])
        if label and (target := parse_destination(self._source, label.end(), len(self._source))):
            yield target

    def _block_offset_mapper(self, token: Token) -> Callable[[int], int]:
        """Each line of a token's content is a line of the source, less the marks of its lists and quotes."""
        assert token.map
        starts, shifts, start = [], [], 0
        for index, line in enumerate(token.content.removesuffix("\n").split("\n"), token.map[0]):
            text = line.lstrip(" \t")
            column = self._lines[index].rfind(text) - (len(line) - len(text))
            starts.append(start)
            shifts.append(self._lines.starts[index] + column - start)
            start += len(line) + 1
        return lambda position: position + shifts[bisect_right(starts, position) - 1]

    def _cell_offset_mapper(self, token: Token) -> Callable[[int], int]:
        assert token.map
        index, written = token.map[0], token.content.replace("|", "\\|")
        first = self._last_cell[1] if self._last_cell[0] == index else self._lines.starts[index]
        start = self._source.find(written, first)
        self._last_cell = index, start + len(written)
        pipes = [pipe.end() for pipe in re.finditer(r"\|", token.content)]
        return lambda position: start + position + bisect_right(pipes, position)

    def _blank_outside(self, spans: list[tuple[int, int]]) -> str:
        """The source, with all else blanked."""
        pieces, position = [], 0
        for start, end in spans:
            pieces += [" " * (start - position), self._source[start:end]]
            position = end
        return "".join(pieces)


def _split_span_by_line(
    notes: InlineSpans, span: tuple[int, int], place: Callable[[int], int]
) -> Iterator[tuple[int, int]]:
    for line in re.compile(r"[^\s][^\n]*").finditer(notes.content, *span):
        yield place(line.start()), place(line.end())


def _to_commonmark(text: str) -> str:
    """Keeps every position. Front matter would read as a heading, and a footnote as a link's definition."""
    if matter := _FRONT_MATTER.match(text):
        text = _NON_NEWLINE.sub(" ", matter[0]) + text[matter.end() :]
    # A list's item takes further paragraphs as a footnote does.
    return _FOOTNOTE.sub(lambda label: label[1] + "-   ".ljust(len(label[2]), "."), text).replace(
        "\0", "\ufffd"
    )


def _escape_unclosed_tags(html: str, instead: str) -> str:
    closed = {name.lower() for name in re.findall(r"</(\w+)", html)}
    return _RAW_TEXT_OPENER.sub(lambda opening: "<" if opening[1].lower() in closed else instead, html)


_SLUG_CATEGORIES = ("L", "M", "Nd", "Nl", "Pc")
_CUSTOM_HEADING_ID = re.compile(
    r"\{:? *#([^\s{}]+) *\}\s*\Z"
)  # GitHub shows it as text; most site generators obey it


def heading_anchors(headings: Iterable[str]) -> Iterator[str]:
    taken: Counter[str] = Counter()
    for heading in headings:
        slug = first = _slugify(heading)
        while slug in taken:
            taken[first] += 1
            slug = f"{first}-{taken[first]}"
        taken[slug] = 0
        yield slug
        yield from _CUSTOM_HEADING_ID.findall(heading[-200:])


def _slugify(heading: str) -> str:
    kept = (each for each in heading.lower() if each in " -" or category(each).startswith(_SLUG_CATEGORIES))
    return "".join(kept).replace(" ", "-")
