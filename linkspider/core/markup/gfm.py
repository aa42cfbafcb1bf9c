"""GitHub's Markdown on markdown-it-py. Each inline token notes where its links and its HTML stand."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from markdown_it import MarkdownIt, rules_inline
from markdown_it.common.utils import unescapeAll
from markdown_it.helpers import parseLinkDestination, parseLinkLabel
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline

from linkspider.core import urls
from linkspider.core.markup.targets import PLACEHOLDER, LinkTarget, TargetRole, TargetSyntax

_InlineRule = Callable[[StateInline, bool], bool]
_TRAILING_SCHEME = re.compile(r"(?<![a-z])https?\Z", re.IGNORECASE)
_URL_AFTER_SCHEME = re.compile(r"://[\w\[][^\s<]*")
_TRAILING_ENTITY = re.compile(r"&[a-zA-Z0-9]{1,30};\Z")
# A price or a shell variable must not pair with a later "$" across a link or a code span.
_MATH_CHARACTER = r"(?:(?!://|[ (*_]!?\[)[^$`\n])"
_MATH = re.compile(
    rf"(?<![^\s(*_])(?:\$\$[^$`]{{1,5000}}\$\$|\$(?!\s){_MATH_CHARACTER}{{1,300}}(?<![\s/=?&])\$(?!\w))"
)
_WHITESPACE = re.compile(r"[ \t\n]*")
_OPENING_BRACKETS = {")": "(", "]": "["}
_TRAILING_PUNCTUATION = "?!.,:;*_~'\""


class InlineSpans(NamedTuple):
    """Positions are within `content`."""

    content: str
    targets: list[LinkTarget]
    html: list[tuple[int, int]]


@cache
def get_markdown_parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"html": True, "inline_definitions": True})
    parser.core.ruler.at("inline", _parse_inlines)
    parser.inline.ruler.after("text", "bare_url", _bare_url_rule)
    parser.inline.ruler.after("text", "math", _math_rule)
    parser.add_render_rule("definition", lambda *_: "")
    for name, rule, note in (
        ("link", rules_inline.link, _record_destination),
        ("image", rules_inline.image, _record_destination),
        ("autolink", rules_inline.autolink, _record_autolink),
        ("html_inline", rules_inline.html_inline, _record_html),
    ):
        parser.inline.ruler.at(name, _with_recorder(rule, note))
    return parser


def parse_destination(
    text: str, start: int, end: int, role: TargetRole = TargetRole.LINK
) -> LinkTarget | None:
    found = parseLinkDestination(text, start, end)
    if not found.ok:
        return None
    if text[start] == "<":
        return LinkTarget(start + 1, found.pos - 1, found.str, TargetSyntax.BRACKETED, role)
    return LinkTarget(start, found.pos, found.str, TargetSyntax.DESTINATION, role)


def _parse_inlines(state: StateCore) -> None:
    for token in state.tokens:
        if token.type == "inline":
            token.meta["notes"] = state.env["notes"] = InlineSpans(token.content, [], [])
            token.children = state.md.inline.parse(token.content, state.md, state.env, [])


def _current_spans(state: StateInline) -> InlineSpans:
    """An image's alt text is parsed on its own, and what it holds is no link."""
    notes: InlineSpans = state.env["notes"]
    return notes if len(state.src) == len(notes.content) else InlineSpans(state.src, [], [])


def _with_recorder(rule: _InlineRule, note: Callable[[StateInline, int], None]) -> _InlineRule:
    def noting(state: StateInline, silent: bool) -> bool:
        start = state.pos
        matches = rule(state, silent)
        if matches and not silent:
            note(state, start)
        return matches

    return noting


def _record_destination(state: StateInline, start: int) -> None:
    is_image = state.src[start] == "!"
    after_label = parseLinkLabel(state, start + is_image) + 1
    if state.src[after_label : state.pos].startswith("(") and state.src[state.pos - 1] == ")":
        blanks = _WHITESPACE.match(state.src, after_label + 1)
        assert blanks
        if target := parse_destination(
            state.src, blanks.end(), state.pos, TargetRole.MEDIA if is_image else TargetRole.LINK
        ):
            _current_spans(state).targets.append(target)


def _record_autolink(state: StateInline, start: int) -> None:
    href = state.src[start + 1 : state.pos - 1]
    _current_spans(state).targets.append(LinkTarget(start + 1, state.pos - 1, href, TargetSyntax.AUTOLINK))


def _record_html(state: StateInline, start: int) -> None:
    _current_spans(state).html.append((start, state.pos))


def _math_rule(state: StateInline, silent: bool) -> bool:
    formula = None if silent or state.linkLevel > 0 else _MATH.match(state.src, state.pos, state.posMax)
    if formula:
        state.pending, state.pos = state.pending + formula[0], formula.end()
    return bool(formula)


def _bare_url_rule(state: StateInline, silent: bool) -> bool:
    if silent or state.linkLevel > 0 or not state.src.startswith("://", state.pos):
        return False
    scheme = _TRAILING_SCHEME.search(state.pending[-6:])
    rest = scheme and _URL_AFTER_SCHEME.match(state.src, state.pos, state.posMax)
    if not (scheme and rest):
        return False
    written = strip_trailing_punctuation(scheme[0] + rest[0])
    start, href = state.pos - len(scheme[0]), unescapeAll(written)
    state.pending, state.pos = state.pending[: -len(scheme[0])], start + len(written)
    # "http://host:port" in a sentence was not meant as a link.
    if not urls.is_valid(href) or PLACEHOLDER.match(state.src, rest.end()):
        state.pending += href
        return True
    state.push("link_open", "a", 1).attrs = {"href": state.md.normalizeLink(href)}
    state.push("text", "", 0).content = href
    state.push("link_close", "a", -1)
    _current_spans(state).targets.append(LinkTarget(start, state.pos, href, TargetSyntax.BARE))
    return True


def strip_trailing_punctuation(url: str) -> str:
    unopened = {closer: url.count(closer) - url.count(opener) for closer, opener in _OPENING_BRACKETS.items()}
    end = len(url)
    while True:
        last = url[end - 1]
        if last == ";" and (entity := _TRAILING_ENTITY.search(url, max(0, end - 32), end)):
            end = entity.start()
        elif last in _TRAILING_PUNCTUATION:
            end -= 1
        elif unopened.get(last, 0) > 0:
            unopened[last] -= 1
            end -= 1
        else:
            return url[:end]
