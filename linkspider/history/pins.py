"""States that a person has set, and which of several holds."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from linkspider import urls
from linkspider.history.health import State
from linkspider.judge.outcome import Reason
from linkspider.patterns import Patterns, is_pattern, specificity

PINNED_STATES = (State.PERMALIVE, State.PERMADEAD, State.SUBSCRIPTION)


class Reach(StrEnum):
    URL = "url"
    PATTERN = "pattern"
    DOMAIN = "domain"


class Pin(NamedTuple):
    reach: Reach
    target: str
    state: State
    who: str = ""
    at: float | None = None  # None for a pin in the settings
    why: str = ""


def pins_in_settings(table: Mapping[str, str]) -> list[Pin]:
    return [
        Pin(Reach.PATTERN if is_pattern(target) else Reach.DOMAIN, target, State(state))
        for target, state in table.items()
    ]


class Pins:
    """permadead beats every other pin. Among the others, the one that reaches least far holds."""

    def __init__(self, pins: Iterable[Pin] = ()) -> None:
        self._exact: dict[str, list[Pin]] = {}  # by URL or host
        self._patterns: list[tuple[Patterns, Pin]] = []
        for pin in pins:
            if pin.reach is Reach.PATTERN:
                self._patterns.append((Patterns([pin.target]), pin))
            else:
                self._exact.setdefault(pin.target, []).append(pin)
        self._patterns.sort(key=lambda entry: -specificity(entry[1].target))

    def of(self, url: str) -> Pin | None:
        if not (self._exact or self._patterns) or not urls.is_web_url(url):
            return None
        return strongest(
            [
                *self._exact.get(url, ()),
                *(pin for patterns, pin in self._patterns if patterns.match(url)),
                *self._exact.get(urls.host_of(url), ()),
            ]
        )

    def of_domain(self, host: str) -> Pin | None:
        return strongest(self._exact.get(host, []))

    def reason_for(self, url: str) -> Reason | None:
        pin = self.of(url)
        return pin and Reason(pin.state)


def strongest(narrowest_first: list[Pin]) -> Pin | None:
    return min(narrowest_first, key=lambda pin: pin.state is not State.PERMADEAD, default=None)
