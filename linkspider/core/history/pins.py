"""States that a person has set, and which of several holds."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from linkspider.core import urls
from linkspider.core.checks.outcome import Reason
from linkspider.core.history.health import HealthState
from linkspider.core.patterns import UrlMatcher, is_pattern, specificity

PINNED_STATES = (HealthState.PERMALIVE, HealthState.PERMADEAD, HealthState.SUBSCRIPTION)


class PinScope(StrEnum):
    URL = "url"
    PATTERN = "pattern"
    DOMAIN = "domain"


class Pin(NamedTuple):
    reach: PinScope
    target: str
    state: HealthState
    who: str = ""
    at: float | None = None  # None for a pin in the settings
    why: str = ""


def parse_config_pins(table: Mapping[str, str]) -> list[Pin]:
    return [
        Pin(PinScope.PATTERN if is_pattern(target) else PinScope.DOMAIN, target, HealthState(state))
        for target, state in table.items()
    ]


class PinMatcher:
    """permadead beats every other pin. Among the others, the one that reaches least far holds."""

    def __init__(self, pins: Iterable[Pin] = ()) -> None:
        self._exact: dict[str, list[Pin]] = {}  # by URL or host
        self._patterns: list[tuple[UrlMatcher, Pin]] = []
        for pin in pins:
            if pin.reach is PinScope.PATTERN:
                self._patterns.append((UrlMatcher([pin.target]), pin))
            else:
                self._exact.setdefault(pin.target, []).append(pin)
        self._patterns.sort(key=lambda entry: -specificity(entry[1].target))

    def find(self, url: str) -> Pin | None:
        if not (self._exact or self._patterns) or not urls.is_web_url(url):
            return None
        return strongest_pin(
            [
                *self._exact.get(url, ()),
                *(pin for patterns, pin in self._patterns if patterns.match(url)),
                *self._exact.get(urls.get_host(url), ()),
            ]
        )

    def find_for_domain(self, host: str) -> Pin | None:
        return strongest_pin(self._exact.get(host, []))

    def find_reason(self, url: str) -> Reason | None:
        pin = self.find(url)
        return pin and Reason(pin.state)


def strongest_pin(narrowest_first: list[Pin]) -> Pin | None:
    return min(narrowest_first, key=lambda pin: pin.state is not HealthState.PERMADEAD, default=None)
