"""The link targets of reStructuredText. docutils tells no positions, and refuses Sphinx's directives."""

import re
from collections.abc import Iterator

from linkspider.sources.targets import PLACEHOLDER, Lines, Role, Syntax, Target, with_obstacles

_LEAD = re.compile(r"\s*(?:(?:[-*+•]|\(?(?:\d+|#|[a-zA-Z])[.)])\s+)*+")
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
_EMBEDDED = re.compile(r"(?:^|\s)<([^<>]++)>\Z")
# Any other directive may hold code.
_HOLD_PROSE = frozenset(
    {"admonition", "attention", "caution", "danger", "error", "hint", "important", "note", "tip", "warning"}
    | {"topic", "sidebar", "epigraph", "highlights", "pull-quote", "compound", "container", "rubric"}
    | {"table", "list-table", "replace", "header", "footer", "seealso", "todo", "only", "glossary", "hlist"}
    | {"versionadded", "versionchanged", "versionremoved", "deprecated", "tab", "dropdown"}
)
_HOLD_PROSE_AFTER_A_SIGNATURE = frozenset(
    {"module", "class", "exception", "function", "method", "classmethod", "staticmethod", "attribute"}
    | {"property", "data", "decorator", "type", "macro", "member", "var", "struct"}
    | {"describe", "option", "envvar"}
)
_DIRECTIVE_WITHIN = re.compile(r"(?<!\S)\.\. +[\w:-]+::")
_REFERENCE = re.compile(r"`([^`<>\s]++)`_")
_NAMED_ELSEWHERE = "another link of the file goes by its name, and must stay"
_IN_TABLE = "another length would break the table that it stands in"
_IN_TITLE = "another length would break the title that it stands in"


def targets_in_rst(text: str) -> list[Target]:
    """A link also defines a name. That must go on meaning one URL, and may be the URL itself."""
    targets = with_obstacles(text, _Reader(text).targets(), ())
    fixed = {each.href for each in targets if each.obstacle and each.syntax is Syntax.RST}
    fixed.update(_REFERENCE.findall(text))
    return [
        each._replace(obstacle=each.obstacle or _NAMED_ELSEWHERE)
        if each.href in fixed and each.syntax is Syntax.RST
        else each
        for each in targets
    ]


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._lines = Lines(text)
        self._count = len(self._lines.starts)
        self._index = 0  # of the next line to read

    def targets(self) -> Iterator[Target]:
        while self._index < self._count:
            line = self._lines[self._index]
            if line.strip():
                yield from self._block(line, _lead_of(line))
            else:
                self._index += 1

    def _block(self, line: str, lead: int) -> Iterator[Target]:
        start, indent = self._lines.starts[self._index], len(line[:lead].expandtabs())
        if named := _NAMED_TARGET.match(line, lead):
            yield self._whole(start + named.end(), self._pass_deeper(indent, over_blanks=False), Role.LINK)
        elif directive := _DIRECTIVE.match(line, lead):
            yield from self._directive(
                directive[1].lower().rpartition(":")[2], start + directive.end(), indent
            )
        elif line.startswith(">>>", lead):
            self._pass_deeper(-1, over_blanks=False)
        elif _COMMENT.match(line, lead) and not _FOOTNOTE.match(line, lead):
            self._pass_deeper(indent)
        elif _GRID_BORDER.fullmatch(line, lead):
            yield from self._inline(start, self._pass_deeper(-1, over_blanks=False), _IN_TABLE)
        elif _SIMPLE_BORDER.fullmatch(line, lead):
            yield from self._inline(start, self._pass_simple_table(), _IN_TABLE)
        else:
            yield from self._paragraph(start)

    def _directive(self, name: str, argument: int, indent: int) -> Iterator[Target]:
        if name in ("image", "figure"):
            yield from self._image(argument, indent)
        elif name in _HOLD_PROSE_AFTER_A_SIGNATURE:
            self._pass_deeper(indent, over_blanks=False)
        elif name in _HOLD_PROSE:
            yield from self._paragraph(argument)
        else:
            self._pass_deeper(indent)

    def _image(self, start: int, indent: int) -> Iterator[Target]:
        end = self._pass_deeper(indent, over_blanks=False)
        options = list(re.compile(rf"(?<=\s){_OPTION.pattern}").finditer(self._text, start, end))
        ends = [*(option.start() for option in options), end]
        yield self._whole(start, ends[0], Role.MEDIA)
        for option, option_end in zip(options, ends[1:], strict=True):
            if option[1] == "target":
                yield self._whole(option.end(), option_end, Role.LINK)

    def _paragraph(self, start: int) -> Iterator[Target]:
        first = self._lines[self._index]
        if _DIRECTIVE_WITHIN.search(first, start - self._lines.starts[self._index]) and "`" not in first:
            self._pass_deeper(len(first[: _lead_of(first)].expandtabs()))
            return
        self._index += 1
        while self._line(self._index).strip() and not self._begins_block(self._index):
            self._index += 1
        last = self._lines[self._index - 1]
        end = self._lines.starts[self._index - 1] + len(last)
        yield from self._inline(start, end, _IN_TITLE if _UNDERLINE.fullmatch(last) else "")
        if self._text[start:end].rstrip().endswith("::"):
            self._pass_literal(len(last[: _lead_of(last)].expandtabs()))

    def _begins_block(self, index: int) -> bool:
        """With no blank line before it."""
        line, above = self._lines[index], self._lines[index - 1]
        lead = _lead_of(line)
        if _UNDERLINE.fullmatch(above):
            return not _UNDERLINE.fullmatch(self._line(index + 1))
        is_markup = _COMMENT.match(line, lead) or line.startswith((">>>", "__ "), lead)
        is_table = _GRID_BORDER.fullmatch(line, lead) or _SIMPLE_BORDER.fullmatch(line, lead)
        return bool(
            is_markup or is_table or (above.rstrip().endswith("::") and not _OPTION.match(line, lead))
        )

    def _pass_literal(self, indent: int) -> None:
        self._index -= 1
        start = self._index
        end = self._pass_deeper(indent)
        # One that is not indented has the same mark before each line.
        following = self._line(self._index).lstrip()
        if self._lines.number_at(end) == start + 1 and re.match(r"[^\w\s]", following):
            self._pass_deeper(-1, over_blanks=False)

    def _pass_deeper(self, indent: int, over_blanks: bool = True) -> int:
        """Passes this line and those after it that are indented further. Gives where they end."""
        last = self._index
        for self._index in range(last + 1, self._count + 1):  # noqa: B020
            line = self._line(self._index).expandtabs()
            if not line.strip() and over_blanks:
                continue
            if not line.strip() or len(line) - len(line.lstrip()) <= indent:
                break
            last = self._index
        return self._lines.starts[last] + len(self._lines[last])

    def _pass_simple_table(self) -> int:
        last = next(
            (
                index
                for index in range(self._index + 1, self._count)
                if _SIMPLE_BORDER.fullmatch(self._lines[index]) and not self._line(index + 1).strip()
            ),
            self._count - 1,
        )
        self._index = last + 1
        return self._lines.starts[last] + len(self._lines[last])

    def _line(self, index: int) -> str:
        return self._lines[index] if index < self._count else ""

    def _inline(self, start: int, end: int, obstacle: str) -> Iterator[Target]:
        for found in _INLINE.finditer(self._text, start, end):
            if found["is_link"] and (embedded := _EMBEDDED.search(found["text"])):
                first, last = (found.start("text") + position for position in embedded.span(1))
                yield self._whole(first, last, Role.LINK)._replace(obstacle=obstacle)
            elif (written := found["bare"]) and not PLACEHOLDER.match(self._text, found.end()):
                written = written.rstrip(".,;:!?'()[]-")
                href = written.replace("\\", "")
                yield Target(
                    found.start(), found.start() + len(written), href, Syntax.RST_BARE, Role.LINK, obstacle
                )

    def _whole(self, start: int, end: int, role: Role) -> Target:
        """Blanks within a target are dropped."""
        written = self._text[start:end]
        start += len(written) - len(written.lstrip())
        href = "".join(written.split()).replace("\\", "")
        return Target(start, start + len(written.strip()), href, Syntax.RST, role)


def _lead_of(line: str) -> int:
    """Where its text begins, after the marks of a list."""
    lead = _LEAD.match(line)
    assert lead
    return lead.end()
