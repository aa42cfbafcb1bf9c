"""What a run may request, and how much of each answer it reads."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from protego import Protego

from linkspider.config import Config
from linkspider.core import urls
from linkspider.core.checks.action_urls import is_action_url, is_wayback_save_url
from linkspider.core.checks.conditional import CachedPage
from linkspider.core.checks.outcome import Reason
from linkspider.core.checks.scope import SiteScope
from linkspider.core.checks.steps import ReadMode
from linkspider.core.folders import OUTSIDE_ROOT_PREFIX
from linkspider.core.patterns import UrlMatcher

ROBOTS_USER_AGENT = "linkspider"


class RobotsText(NamedTuple):
    url: str  # where it was found
    text: str | None
    unreadable: bool = False  # as against absent


@dataclass
class CrawlPolicy:
    config: Config
    allow_private: bool
    nonce: int  # from which the names of pages that cannot exist are made
    now: Callable[[], float]  # seconds since 1970
    pin_reason: Callable[[str], Reason | None] = lambda url: None
    get_cached_page: Callable[[str], CachedPage | None] = lambda url: None
    robots: dict[str, Protego | None] = field(default_factory=dict)  # by origin
    robots_texts: dict[str, RobotsText] = field(default_factory=dict)  # likewise
    sitemaps: set[str] = field(default_factory=set)
    soft_404_suspects: set[str] = field(default_factory=set)  # they have answered 200 while they were gone
    # The site's Set-Cookie headers, each with its URL: for the other workers, and from them.
    on_cookies: Callable[[str, list[str]], None] | None = None
    incoming_cookies: list[tuple[str, list[str]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.scope = SiteScope(self.config)
        self._exclude = UrlMatcher(self.config.exclude)
        self._head_extensions = tuple(f".{extension}" for extension in self.config.head_extensions)
        archives = (url for url in (self.config.archive, *self.config.timemaps) if url and url != "off")
        self._configured_servers = {*self.config.host_headers, *map(urls.get_server, archives)}
        chosen = self.config.skip_actions
        self._skips_actions = (self.config.logged_in if chosen is None else chosen) and not self.scope.folder

    def skip_reason(self, url: str) -> Reason | None:
        """Why a link target, valid or not, is not requested."""
        if urls.has_other_scheme(url):
            return Reason.OTHER_SCHEME
        if not urls.is_valid(url):
            if url.startswith(OUTSIDE_ROOT_PREFIX):
                return Reason.EXCLUDED if self._exclude.match_path(url) else Reason.OUTSIDE_FOLDER
            return Reason.EXCLUDED if self._exclude.match_whole(url) else Reason.INVALID_URL
        if self._exclude.match(url):
            return Reason.EXCLUDED
        if len(url) > self.config.max_url_length:
            return Reason.URL_TOO_LONG
        if urls.parse(url).pathname.startswith("/cdn-cgi/"):
            return Reason.CDN_CGI
        if self.scope.is_onsite(url):
            return self.pin_reason(url) or self._onsite_skip_reason(url)
        return (
            (self.pin_reason(url) or self._offsite_skip_reason(url))
            if self.config.offsite
            else Reason.OFFSITE
        )

    def _onsite_skip_reason(self, url: str) -> Reason | None:
        if self._skips_actions and url not in self.scope.start_urls and is_action_url(url):
            return Reason.ACTION
        rules = self.robots.get(urls.get_origin(url))
        if rules and self.config.robots and not rules.can_fetch(url, ROBOTS_USER_AGENT):
            return Reason.ROBOTS
        return None

    def _offsite_skip_reason(self, url: str) -> Reason | None:
        if is_wayback_save_url(url):
            return Reason.ACTION
        if not self.allows_private_address(url) and urls.is_private_address(urls.get_host(url)):
            return Reason.PRIVATE_ADDRESS
        return None

    def allows_private_address(self, url: str) -> bool:
        return (
            self.allow_private
            or urls.get_server(url) in self._configured_servers
            or self.scope.is_onsite(url)
        )

    def is_page(self, url: str) -> bool:
        """Whether the URL may be a document, as far as its ending tells."""
        path = urls.parse(url).pathname.lower()
        return not path.endswith(self._head_extensions) or path.endswith(".xml.gz")

    def read_mode(self, url: str) -> ReadMode:
        if url in self.sitemaps or (url in self.scope.start_urls and url.endswith(".txt")):
            return ReadMode.SITEMAP
        if self.scope.is_onsite(url) and (self.is_page(url) or url in self.scope.start_urls):
            return ReadMode.DOCUMENT
        wants_page = url in self.soft_404_suspects or (self.config.deep and self.is_page(url))
        return ReadMode.PAGE if wants_page else ReadMode.NOTHING
