"""The link targets of reStructuredText. docutils tells no positions, and refuses Sphinx's directives."""

import re
from collections.abc import Iterator

from linkspider.core.markup.targets import (
    PLACEHOLDER,
    LineIndex,
    LinkTarget,
    TargetRole,
    TargetSyntax,
    mark_uneditable,
)

_LINE_PREFIX = re.compile(r"\s*(?:(?:[-*+•]|\(?(?:\d+|#|[a-zA-Z])[.)])\s+)*+")
_NAMED_TARGET = re.compile(r"\.\. +_(?:`[^`]++`|(?:[^:\\]|\\.|:(?!\s|$))++):(?:\s+|$)|__ +")
_DIRECTIVE = re.compile(r"\.\. +(?:\|[^|]++\| +)?((?:[\w.+-]|:(?!:))++) ?::(?:\s+|$)")
_FOOTNOTE = re.compile(r"\.\. +\[[^\]\s]++\]\s")
_COMMENT = re.compile(r"\.\.(?:\s|$)")
_OPTION = re.compile(r":([\w-]+):(?:\s+|$)")
_UNDERLINE = re.compile(r"\s*([^\w\s]|_)\1{2,}\s*")
_GRID_BORDER = re.compile(r"\+[-=][-=+]*\+\s*")
_SIMPLE_BORDER = re.compile(r"\s*=++(?: ++=++)++\s*")
_INLINE = re.compile(
    r"``.*?(?:``(?!`)|\Z)|(?<!\w )>>> .*|(?<![\w\\])`(?P<text>[^\s`][^`]*+)`(?P<is_link>_)?"
    r"""|(?<![\w/=.?&-])(?<!=['"])(?<!\w\(['"])(?P<bare>https?://[^\s<>`"]++)""",
    re.DOTALL,
)
_EMBEDDED_URI = re.compile(r"(?:^|\s)<([^<>]++)>\Z")
# Any other directive may hold code.
_PROSE_DIRECTIVES = frozenset(
    {"admonition", "attention", "caution", "danger", "error", "hint", "important", "note", "tip", "warning"}
    | {"topic", "sidebar", "epigraph", "highlights", "pull-quote", "compound", "container", "rubric"}
    | {"table", "list-table", "replace", "header", "footer", "seealso", "todo", "only", "glossary", "hlist"}
    | {"versionadded", "versionchanged", "versionremoved", "deprecated", "tab", "dropdown"}
)
_SIGNATURE_DIRECTIVES = frozenset(
    {"module", "class", "exception", "function", "method", "classmethod", "staticmethod", "attribute"}
    | {"property", "data", "decorator", "type", "macro", "member", "var", "struct"}
    | {"describe", "option", "envvar"}
)
_MIDLINE_DIRECTIVE = re.compile(r"(?<!\S)\.\. +[\w:-]+::")
_REFERENCE = re.compile(r"`([^`<>\s]++)`_")
_REASON_NAME_IN_USE = "another link of the file goes by its name, and must stay"
_REASON_IN_TABLE = "another length would break the table that it stands in"
_REASON_IN_TITLE = "another length would break the title that it stands in"


def find_rst_targets(text: str) -> list[LinkTarget]:
    """A link also defines a name. That must go on meaning one URL, and may be the URL itself."""
    targets = mark_uneditable(text, _RstScanner(text).find_targets(), ())
    fixed = {each.href for each in targets if each.uneditable_reason and each.syntax is TargetSyntax.RST}
    fixed.update(_REFERENCE.findall(text))
    return [
        each._replace(uneditable_reason=each.uneditable_reason or _REASON_NAME_IN_USE)
        if each.href in fixed and each.syntax is TargetSyntax.RST
        else each
        for each in targets
    ]


class _RstScanner:
    def __init__(self, text: str) -> None:
        self._text = text
        self._lines = LineIndex(text)
        self._line_count = len(self._lines.starts)
        self._index = 0  # of the next line to read

    def find_targets(self) -> Iterator[LinkTarget]:
        while self._index < self._line_count:
            line = self._lines[self._index]
            if line.strip():
                yield from self._scan_block(line, _text_start(line))
            else:
                self._index += 1

    def _scan_block(self, line: str, lead: int) -> Iterator[LinkTarget]:
        start, indent = self._lines.starts[self._index], len(line[:lead].expandtabs())
        if named := _NAMED_TARGET.match(line, lead):
            yield self._make_target(
                start + named.end(), self._skip_indented(indent, over_blanks=False), TargetRole.LINK
            )
        elif directive := _DIRECTIVE.match(line, lead):
            yield from self._scan_directive(
                directive[1].lower().rpartition(":")[2], start + directive.end(), indent
            )
        elif line.startswith(">>>", lead):
            self._skip_indented(-1, over_blanks=False)
        elif _COMMENT.match(line, lead) and not _FOOTNOTE.match(line, lead):
            self._skip_indented(indent)
        elif _GRID_BORDER.fullmatch(line, lead):
            yield from self._scan_inline(start, self._skip_indented(-1, over_blanks=False), _REASON_IN_TABLE)
        elif _SIMPLE_BORDER.fullmatch(line, lead):
            yield from self._scan_inline(start, self._skip_simple_table(), _REASON_IN_TABLE)
        else:
            yield from self._scan_paragraph(start)

    def _scan_directive(self, name: str, argument: int, indent: int) -> Iterator[LinkTarget]:
        if name in ("image", "figure"):
            yield from self._scan_image(argument, indent)
        elif name in _SIGNATURE_DIRECTIVES:
            self._skip_indented(indent, over_blanks=False)
        elif name in _PROSE_DIRECTIVES:
            yield from self._scan_paragraph(argument)
        else:
            self._skip_indented(indent)

    def _scan_image(self, start: int, indent: int) -> Iterator[LinkTarget]:
        end = self._skip_indented(indent, over_blanks=False)
        options = list(re.compile(rf"(?<=\s){_OPTION.pattern}").finditer(self._text, start, end))
        ends = [*(option.start() for option in options), end]
        yield self._make_target(start, ends[0], TargetRole.MEDIA)
        for option, option_end in zip(options, ends[1:], strict=True):
            if option[1] == "target":
                yield self._make_target(option.end(), option_end, TargetRole.LINK)

    def _scan_paragraph(self, start: int) -> Iterator[LinkTarget]:
        first = self._lines[self._index]
        if _MIDLINE_DIRECTIVE.search(first, start - self._lines.starts[self._index]) and "`" not in first:
            self._skip_indented(len(first[: _text_start(first)].expandtabs()))
            return
        self._index += 1
        while self._line(self._index).strip() and not self._begins_block(self._index):
            self._index += 1
        last = self._lines[self._index - 1]
        end = self._lines.starts[self._index - 1] + len(last)
        yield from self._scan_inline(start, end, _REASON_IN_TITLE if _UNDERLINE.fullmatch(last) else "")
        if self._text[start:end].rstrip().endswith("::"):
            self._skip_literal_block(len(last[: _text_start(last)].expandtabs()))

    def _begins_block(self, index: int) -> bool:
        """With no blank line before it."""
        line, above = self._lines[index], self._lines[index - 1]
        lead = _text_start(line)
        if _UNDERLINE.fullmatch(above):
            return not _UNDERLINE.fullmatch(self._line(index + 1))
        is_markup = _COMMENT.match(line, lead) or line.startswith((">>>", "__ "), lead)
        is_table = _GRID_BORDER.fullmatch(line, lead) or _SIMPLE_BORDER.fullmatch(line, lead)
        return bool(
            is_markup or is_table or (above.rstrip().endswith("::") and not _OPTION.match(line, lead))
        )

    def _skip_literal_block(self, indent: int) -> None:
        self._index -= 1
        start = self._index
        end = self._skip_indented(indent)
        # One that is not indented has the same mark before each line.
        following = self._line(self._index).lstrip()
        if self._lines.line_number(end) == start + 1 and re.match(r"[^\w\s]", following):
            self._skip_indented(-1, over_blanks=False)

    def _skip_indented(self, indent: int, over_blanks: bool = True) -> int:
        """Passes this line and those after it that are indented further. Gives where they end."""
        last = self._index
        for self._index in range(last + 1, self._line_count + 1):  # noqa: B020
            line = self._line(self._index).expandtabs()
            if not line.strip() and over_blanks:
                continue
            if not line.strip() or len(line) - len(line.lstrip()) <= indent:
                break
            last = self._index
        return self._lines.starts[last] + len(self._lines[last])

    def _skip_simple_table(self) -> int:
        last = next(
            (
                index
                for index in range(self._index + 1, self._line_count)
                if _SIMPLE_BORDER.fullmatch(self._lines[index]) and not self._line(index + 1).strip()
            ),
            self._line_count - 1,
        )
        self._index = last + 1
        return self._lines.starts[last] + len(self._lines[last])

    def _line(self, index: int) -> str:
        return self._lines[index] if index < self._line_count else ""

    def _scan_inline(self, start: int, end: int, obstacle: str) -> Iterator[LinkTarget]:
        for found in _INLINE.finditer(self._text, start, end):
            if found["is_link"] and (embedded := _EMBEDDED_URI.search(found["text"])):
                first, last = (found.start("text") + position for position in embedded.span(1))
                yield self._make_target(first, last, TargetRole.LINK)._replace(uneditable_reason=obstacle)
            elif (written := found["bare"]) and not PLACEHOLDER.match(self._text, found.end()):
                written = written.rstrip(".,;:!?'()[]-")
                href = written.replace("\\", "")
                yield LinkTarget(
                    found.start(),
                    found.start() + len(written),
                    href,
                    TargetSyntax.RST_BARE,
                    TargetRole.LINK,
                    obstacle,
                )

    def _make_target(self, start: int, end: int, role: TargetRole) -> LinkTarget:
        """Blanks within a target are dropped."""
        written = self._text[start:end]
        start += len(written) - len(written.lstrip())
        href = "".join(written.split()).replace("\\", "")
        return LinkTarget(start, start + len(written.strip()), href, TargetSyntax.RST, role)


def _text_start(line: str) -> int:
    """Where its text begins, after the marks of a list."""
    lead = _LINE_PREFIX.match(line)
    assert lead
    return lead.end()
