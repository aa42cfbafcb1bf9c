"""One use of a template: reading its parameters, and writing it anew with some of them changed."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from linkspider.wikitext.dialect import Role

COMMENT, OPAQUE, TEMPLATE = "\x01", "\x02", "\x03"  # stand in, one per character, for what is not prose


class Span(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


class Parameter(NamedTuple):
    name: str
    value: str  # without comments and outer blanks
    span: Span  # from after its pipe to the next
    equals: int | None  # where its "=" is, if it has one
    has_comment: bool


class _Spacing(NamedTuple):
    before_pipe: str
    after_pipe: str
    before_equals: str
    after_equals: str


@dataclass(frozen=True, slots=True)
class Call:
    span: Span
    role: Role | None
    parameters: tuple[Parameter, ...] = ()

    def named(self, names: Iterable[str]) -> list[Parameter]:
        """In the order of `names`; those that have a value first."""
        found = [parameter for name in names for parameter in self.parameters if parameter.name == name]
        return sorted(found, key=lambda parameter: not parameter.value)

    def value(self, names: Iterable[str]) -> str:
        return next((parameter.value for parameter in self.named(names)), "")

    def spelling(self, names: tuple[str, ...]) -> str:
        """The one of these names that it uses, or else the first."""
        return next((parameter.name for parameter in self.named(names)), names[0])


def rewritten(call: Call, text: str, values: Mapping[str, str | None]) -> str:
    """None removes a parameter. One line gets its commonest spacing throughout; a block keeps its layout."""
    whole = call.span.of(text)
    pieces = [parameter.span.of(text) for parameter in call.parameters]
    head = text[call.span.start : call.parameters[0].span.start - 1] if pieces else whole[:-2]
    blanks = [_trailing(piece) for piece in (head, *pieces)]
    named = [(n, parameter) for n, parameter in enumerate(call.parameters) if parameter.equals is not None]
    spacings = {n: _spacing_of(parameter, text, blanks[n]) for n, parameter in named}
    usual = _commonest(
        [spacings[n] for n, parameter in named if parameter.value] or [_Spacing(" ", "", "", "")]
    )
    # The blanks around an unnamed parameter are part of its value.
    keeps_layout = "\n" in whole or len(named) < len(pieces)

    written = head.rstrip()
    for n, parameter in enumerate(call.parameters):
        if parameter.name in values and values[parameter.name] is None:
            continue
        if parameter.equals is None or (keeps_layout and parameter.name not in values):
            written += f"{blanks[n]}|{pieces[n].rstrip()}"
            continue
        spacing = spacings[n] if keeps_layout else usual
        spacing = spacing if parameter.value else spacing._replace(after_equals=usual.after_equals)
        value = values.get(parameter.name) or text[parameter.equals + 1 : parameter.span.end].strip()
        written += _spaced(text[parameter.span.start : parameter.equals].strip(), value, spacing)
    width = _aligned_width(call, text) if "\n" in whole else 0
    for name, new in values.items():
        if new is not None and not call.named([name]):
            padding = " " * max(1, width - len(name)) if width else usual.before_equals
            written += _spaced(name, new, usual._replace(before_equals=padding))
    return f"{written}{blanks[-1]}}}}}"


def _spaced(name: str, value: str, spacing: _Spacing) -> str:
    before_pipe, after_pipe, before_equals, after_equals = spacing
    return f"{before_pipe}|{after_pipe}{name}{before_equals}={after_equals}{value}".rstrip()


def _trailing(text: str) -> str:
    return text[len(text.rstrip()) :]


def _leading(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]


def _spacing_of(parameter: Parameter, text: str, before_pipe: str) -> _Spacing:
    assert parameter.equals is not None
    name, value = (
        text[parameter.span.start : parameter.equals],
        text[parameter.equals + 1 : parameter.span.end],
    )
    return _Spacing(before_pipe, _leading(name), _trailing(name), _leading(value))


def _commonest(spacings: list[_Spacing]) -> _Spacing:
    return _Spacing._make(Counter(column).most_common(1)[0][0] for column in zip(*spacings, strict=True))


def _aligned_width(call: Call, text: str) -> int:
    """Of the names, if they are padded so that their equals signs stand in one column."""
    names = [
        text[each.span.start : each.equals].lstrip() for each in call.parameters if each.equals is not None
    ]
    widths = set(map(len, names))
    return widths.pop() if len(widths) == 1 and any(name.endswith("  ") for name in names) else 0
