"""One use of a template: reading its parameters, and writing it anew with some of them changed."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from linkspider.wiki.wikitext.dialect import TemplateRole

COMMENT_MASK, OPAQUE_MASK, TEMPLATE_MASK = (
    "\x01",
    "\x02",
    "\x03",
)  # stand in, one per character, for what is not prose


class Span(NamedTuple):
    start: int
    end: int

    def slice(self, text: str) -> str:
        return text[self.start : self.end]

    def contains(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


class TemplateParameter(NamedTuple):
    name: str
    value: str  # without comments and outer blanks
    span: Span  # from after its pipe to the next
    equals_offset: int | None  # where its "=" is, if it has one
    has_comment: bool


class _Spacing(NamedTuple):
    before_pipe: str
    after_pipe: str
    before_equals: str
    after_equals: str


@dataclass(frozen=True, slots=True)
class TemplateCall:
    span: Span
    role: TemplateRole | None
    parameters: tuple[TemplateParameter, ...] = ()

    def find_parameters(self, names: Iterable[str]) -> list[TemplateParameter]:
        """In the order of `names`; those that have a value first."""
        found = [parameter for name in names for parameter in self.parameters if parameter.name == name]
        return sorted(found, key=lambda parameter: not parameter.value)

    def value(self, names: Iterable[str]) -> str:
        return next((parameter.value for parameter in self.find_parameters(names)), "")

    def parameter_name(self, names: tuple[str, ...]) -> str:
        """The one of these names that it uses, or else the first."""
        return next((parameter.name for parameter in self.find_parameters(names)), names[0])


def rewrite_call(call: TemplateCall, text: str, values: Mapping[str, str | None]) -> str:
    """None removes a parameter. One line gets its commonest spacing throughout; a block keeps its layout."""
    whole = call.span.slice(text)
    pieces = [parameter.span.slice(text) for parameter in call.parameters]
    head = text[call.span.start : call.parameters[0].span.start - 1] if pieces else whole[:-2]
    blanks = [_trailing_whitespace(piece) for piece in (head, *pieces)]
    named = [
        (n, parameter) for n, parameter in enumerate(call.parameters) if parameter.equals_offset is not None
    ]
    spacings = {n: _parameter_spacing(parameter, text, blanks[n]) for n, parameter in named}
    usual = _most_common_spacing(
        [spacings[n] for n, parameter in named if parameter.value] or [_Spacing(" ", "", "", "")]
    )
    # The blanks around an unnamed parameter are part of its value.
    keeps_layout = "\n" in whole or len(named) < len(pieces)

    written = head.rstrip()
    for n, parameter in enumerate(call.parameters):
        if parameter.name in values and values[parameter.name] is None:
            continue
        if parameter.equals_offset is None or (keeps_layout and parameter.name not in values):
            written += f"{blanks[n]}|{pieces[n].rstrip()}"
            continue
        spacing = spacings[n] if keeps_layout else usual
        spacing = spacing if parameter.value else spacing._replace(after_equals=usual.after_equals)
        value = values.get(parameter.name) or text[parameter.equals_offset + 1 : parameter.span.end].strip()
        written += _format_parameter(
            text[parameter.span.start : parameter.equals_offset].strip(), value, spacing
        )
    width = _aligned_width(call, text) if "\n" in whole else 0
    for name, new in values.items():
        if new is not None and not call.find_parameters([name]):
            padding = " " * max(1, width - len(name)) if width else usual.before_equals
            written += _format_parameter(name, new, usual._replace(before_equals=padding))
    return f"{written}{blanks[-1]}}}}}"


def _format_parameter(name: str, value: str, spacing: _Spacing) -> str:
    before_pipe, after_pipe, before_equals, after_equals = spacing
    return f"{before_pipe}|{after_pipe}{name}{before_equals}={after_equals}{value}".rstrip()


def _trailing_whitespace(text: str) -> str:
    return text[len(text.rstrip()) :]


def _leading_whitespace(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]


def _parameter_spacing(parameter: TemplateParameter, text: str, before_pipe: str) -> _Spacing:
    assert parameter.equals_offset is not None
    name, value = (
        text[parameter.span.start : parameter.equals_offset],
        text[parameter.equals_offset + 1 : parameter.span.end],
    )
    return _Spacing(
        before_pipe, _leading_whitespace(name), _trailing_whitespace(name), _leading_whitespace(value)
    )


def _most_common_spacing(spacings: list[_Spacing]) -> _Spacing:
    return _Spacing._make(Counter(column).most_common(1)[0][0] for column in zip(*spacings, strict=True))


def _aligned_width(call: TemplateCall, text: str) -> int:
    """Of the names, if they are padded so that their equals signs stand in one column."""
    names = [
        text[each.span.start : each.equals_offset].lstrip()
        for each in call.parameters
        if each.equals_offset is not None
    ]
    widths = set(map(len, names))
    return widths.pop() if len(widths) == 1 and any(name.endswith("  ") for name in names) else 0
