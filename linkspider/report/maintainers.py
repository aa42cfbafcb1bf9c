"""Who maintains a page."""

from collections.abc import Iterable

from linkspider.config import Config
from linkspider.judge.scope import Scope
from linkspider.patterns import Patterns, specificity

_PAGES_OF_A_LARGE_SITE = 20


class Maintainers:
    def __init__(self, config: Config, scope: Scope) -> None:
        self.refused: set[str] = set()
        self._administrator = config.maintainer
        # The longest pattern is the most specific, whatever the order in the file.
        rules = sorted(config.maintainers.items(), key=lambda rule: -specificity(rule[0]))
        self._rules = [(Patterns([pattern]), address) for pattern, address in rules]
        self._domains = tuple(f".{domain}" for domain in config.mail_domains or scope.hosts)

    def of(self, url: str, contacts: Iterable[str] = ()) -> str | None:
        for patterns, address in self._rules:
            if patterns.match(url):
                return address
        for address in contacts:
            if f".{address.rpartition('@')[2]}".endswith(self._domains):
                return address
            self.refused.add(address)
        return self._administrator


def is_sitewide(pages_with_link: int, page_count: int) -> bool:
    return page_count >= _PAGES_OF_A_LARGE_SITE and pages_with_link > page_count / 2
