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

from linkspider import urls
from linkspider.sources.targets import PLACEHOLDER, Role, Syntax, Target

_Rule = Callable[[StateInline, bool], bool]
_SCHEME_BEFORE = re.compile(r"(?<![a-z])https?\Z", re.IGNORECASE)
_REST_OF_URL = re.compile(r"://[\w\[][^\s<]*")
_ENTITY_AT_END = re.compile(r"&[a-zA-Z0-9]{1,30};\Z")
# A price or a shell variable must not pair with a later "$" across a link or a code span.
_IN_MATH = r"(?:(?!://|[ (*_]!?\[)[^$`\n])"
_MATH = re.compile(
    rf"(?<![^\s(*_])(?:\$\$[^$`]{{1,5000}}\$\$|\$(?!\s){_IN_MATH}{{1,300}}(?<![\s/=?&])\$(?!\w))"
)
_BLANKS = re.compile(r"[ \t\n]*")
_OPENERS = {")": "(", "]": "["}
_ENDS_A_SENTENCE = "?!.,:;*_~'\""


class Notes(NamedTuple):
    """Positions are within `content`."""

    content: str
    targets: list[Target]
    html: list[tuple[int, int]]


@cache
def markdown() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"html": True, "inline_definitions": True})
    parser.core.ruler.at("inline", _parse_inlines)
    parser.inline.ruler.after("text", "bare_url", _bare_url)
    parser.inline.ruler.after("text", "math", _math)
    parser.add_render_rule("definition", lambda *_: "")
    for name, rule, note in (
        ("link", rules_inline.link, _note_destination),
        ("image", rules_inline.image, _note_destination),
        ("autolink", rules_inline.autolink, _note_autolink),
        ("html_inline", rules_inline.html_inline, _note_html),
    ):
        parser.inline.ruler.at(name, _noting(rule, note))
    return parser


def destination_at(text: str, start: int, end: int, role: Role = Role.LINK) -> Target | None:
    found = parseLinkDestination(text, start, end)
    if not found.ok:
        return None
    if text[start] == "<":
        return Target(start + 1, found.pos - 1, found.str, Syntax.BRACKETED, role)
    return Target(start, found.pos, found.str, Syntax.DESTINATION, role)


def _parse_inlines(state: StateCore) -> None:
    for token in state.tokens:
        if token.type == "inline":
            token.meta["notes"] = state.env["notes"] = Notes(token.content, [], [])
            token.children = state.md.inline.parse(token.content, state.md, state.env, [])


def _notes_of(state: StateInline) -> Notes:
    """An image's alt text is parsed on its own, and what it holds is no link."""
    notes: Notes = state.env["notes"]
    return notes if len(state.src) == len(notes.content) else Notes(state.src, [], [])


def _noting(rule: _Rule, note: Callable[[StateInline, int], None]) -> _Rule:
    def noting(state: StateInline, silent: bool) -> bool:
        start = state.pos
        matches = rule(state, silent)
        if matches and not silent:
            note(state, start)
        return matches

    return noting


def _note_destination(state: StateInline, start: int) -> None:
    is_image = state.src[start] == "!"
    after_label = parseLinkLabel(state, start + is_image) + 1
    if state.src[after_label : state.pos].startswith("(") and state.src[state.pos - 1] == ")":
        blanks = _BLANKS.match(state.src, after_label + 1)
        assert blanks
        if target := destination_at(
            state.src, blanks.end(), state.pos, Role.MEDIA if is_image else Role.LINK
        ):
            _notes_of(state).targets.append(target)


def _note_autolink(state: StateInline, start: int) -> None:
    href = state.src[start + 1 : state.pos - 1]
    _notes_of(state).targets.append(Target(start + 1, state.pos - 1, href, Syntax.AUTOLINK))


def _note_html(state: StateInline, start: int) -> None:
    _notes_of(state).html.append((start, state.pos))


def _math(state: StateInline, silent: bool) -> bool:
    formula = None if silent or state.linkLevel > 0 else _MATH.match(state.src, state.pos, state.posMax)
    if formula:
        state.pending, state.pos = state.pending + formula[0], formula.end()
    return bool(formula)


def _bare_url(state: StateInline, silent: bool) -> bool:
    if silent or state.linkLevel > 0 or not state.src.startswith("://", state.pos):
        return False
    scheme = _SCHEME_BEFORE.search(state.pending[-6:])
    rest = scheme and _REST_OF_URL.match(state.src, state.pos, state.posMax)
    if not (scheme and rest):
        return False
    written = without_punctuation(scheme[0] + rest[0])
    start, href = state.pos - len(scheme[0]), unescapeAll(written)
    state.pending, state.pos = state.pending[: -len(scheme[0])], start + len(written)
    # "http://host:port" in a sentence was not meant as a link.
    if not urls.is_valid(href) or PLACEHOLDER.match(state.src, rest.end()):
        state.pending += href
        return True
    state.push("link_open", "a", 1).attrs = {"href": state.md.normalizeLink(href)}
    state.push("text", "", 0).content = href
    state.push("link_close", "a", -1)
    _notes_of(state).targets.append(Target(start, state.pos, href, Syntax.BARE))
    return True


def without_punctuation(url: str) -> str:
    unopened = {closer: url.count(closer) - url.count(opener) for closer, opener in _OPENERS.items()}
    end = len(url)
    while True:
        last = url[end - 1]
        if last == ";" and (entity := _ENTITY_AT_END.search(url, max(0, end - 32), end)):
            end = entity.start()
        elif last in _ENDS_A_SENTENCE:
            end -= 1
        elif unopened.get(last, 0) > 0:
            unopened[last] -= 1
            end -= 1
        else:
            return url[:end]
