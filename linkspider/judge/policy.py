"""What a run may request, and how much of each answer it reads."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from protego import Protego

from linkspider import urls
from linkspider.config import Config
from linkspider.folders import ABOVE
from linkspider.judge.actions import is_action, starts_a_capture
from linkspider.judge.freshness import Earlier
from linkspider.judge.outcome import Reason
from linkspider.judge.scope import Scope
from linkspider.judge.steps import Read
from linkspider.patterns import Patterns

ROBOTS_NAME = "linkspider"


class RobotsText(NamedTuple):
    url: str  # where it was found
    text: str | None
    unreadable: bool = False  # as against absent


@dataclass
class Policy:
    config: Config
    allow_private: bool
    nonce: int  # from which the names of pages that cannot exist are made
    now: Callable[[], float]  # seconds since 1970
    pinned: Callable[[str], Reason | None] = lambda url: None
    earlier: Callable[[str], Earlier | None] = lambda url: None
    robots: dict[str, Protego | None] = field(default_factory=dict)  # by origin
    robots_texts: dict[str, RobotsText] = field(default_factory=dict)  # likewise
    sitemaps: set[str] = field(default_factory=set)
    suspects: set[str] = field(default_factory=set)  # they have answered 200 while they were gone
    # The site's Set-Cookie headers, each with its URL: for the other workers, and from them.
    on_cookies: Callable[[str, list[str]], None] | None = None
    cookies_to_keep: list[tuple[str, list[str]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.scope = Scope(self.config)
        self._exclude = Patterns(self.config.exclude)
        self._head_extensions = tuple(f".{extension}" for extension in self.config.head_extensions)
        archives = (url for url in (self.config.archive, *self.config.timemaps) if url and url != "off")
        self._servers_in_settings = {*self.config.host_headers, *map(urls.server_of, archives)}
        chosen = self.config.skip_actions
        self._skips_actions = (self.config.logged_in if chosen is None else chosen) and not self.scope.folder

    def refusal(self, url: str) -> Reason | None:
        """Why a link target, valid or not, is not requested."""
        if urls.has_other_scheme(url):
            return Reason.OTHER_SCHEME
        if not urls.is_valid(url):
            if url.startswith(ABOVE):
                return Reason.EXCLUDED if self._exclude.match_path(url) else Reason.OUTSIDE_FOLDER
            return Reason.EXCLUDED if self._exclude.match_whole(url) else Reason.INVALID_URL
        if self._exclude.match(url):
            return Reason.EXCLUDED
        if len(url) > self.config.max_url_length:
            return Reason.URL_TOO_LONG
        if urls.parts(url).pathname.startswith("/cdn-cgi/"):
            return Reason.CDN_CGI
        if self.scope.is_onsite(url):
            return self.pinned(url) or self._onsite_refusal(url)
        return (self.pinned(url) or self._offsite_refusal(url)) if self.config.offsite else Reason.OFFSITE

    def _onsite_refusal(self, url: str) -> Reason | None:
        if self._skips_actions and url not in self.scope.start_urls and is_action(url):
            return Reason.ACTION
        rules = self.robots.get(urls.origin_of(url))
        if rules and self.config.robots and not rules.can_fetch(url, ROBOTS_NAME):
            return Reason.ROBOTS
        return None

    def _offsite_refusal(self, url: str) -> Reason | None:
        if starts_a_capture(url):
            return Reason.ACTION
        if not self.may_be_private(url) and urls.is_private_address(urls.host_of(url)):
            return Reason.PRIVATE_ADDRESS
        return None

    def may_be_private(self, url: str) -> bool:
        return (
            self.allow_private
            or urls.server_of(url) in self._servers_in_settings
            or self.scope.is_onsite(url)
        )

    def is_page(self, url: str) -> bool:
        """Whether the URL may be a document, as far as its ending tells."""
        path = urls.parts(url).pathname.lower()
        return not path.endswith(self._head_extensions) or path.endswith(".xml.gz")

    def reading_of(self, url: str) -> Read:
        if url in self.sitemaps or (url in self.scope.start_urls and url.endswith(".txt")):
            return Read.SITEMAP
        if self.scope.is_onsite(url) and (self.is_page(url) or url in self.scope.start_urls):
            return Read.DOCUMENT
        wants_page = url in self.suspects or (self.config.deep and self.is_page(url))
        return Read.PAGE if wants_page else Read.NOTHING
