"""Sets each request's headers. Every hop of a redirect is a new request, so no secret travels along.

Asks for a page that an earlier run has read only if it has changed.
"""

from base64 import b64encode
from typing import Self
from urllib.parse import unquote

from scrapy import Request
from scrapy.crawler import Crawler

from linkspider.core import urls
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.steps import ReadMode
from linkspider.net.spider_protocol import get_spider

_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


def _basic_auth(login: str) -> str:
    return f"Basic {b64encode(login.encode()).decode()}"


class HeadersMiddleware:
    def __init__(self, policy: CrawlPolicy) -> None:
        config = policy.config
        self._scope = policy.scope
        common = {"Accept": _ACCEPT, "Accept-Language": "en,*;q=0.5", "User-Agent": config.user_agent}
        self._common = [(name.encode(), value.encode()) for name, value in common.items()]
        self._for_site = {name: value.get_secret_value() for name, value in config.headers.items()}
        if config.auth:
            self._for_site["Authorization"] = _basic_auth(config.auth.get_secret_value())
        if config.cookie:
            self._for_site["Cookie"] = config.cookie.get_secret_value()
        self._by_server = {
            server: {name: value.get_secret_value() for name, value in headers.items()}
            for server, headers in config.host_headers.items()
        }

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(get_spider(crawler).policy)

    def process_request(self, request: Request) -> None:
        for key, usual in self._common:
            dict.setdefault(request.headers, key, [usual])  # they are in Scrapy's normal form already
        if not (self._for_site or self._by_server or "@" in request.url):
            return
        for name, value in self._credential_headers(request.url).items():
            request.headers[name] = value

    def _credential_headers(self, url: str) -> dict[str, str]:
        parsed = urls.parse(url)
        secrets = {}
        if parsed.has_credentials():
            secrets["Authorization"] = _basic_auth(f"{unquote(parsed.username)}:{unquote(parsed.password)}")
        # One http link on an https site must not put the password on the wire.
        is_downgrade = parsed.protocol == "http:" and self._scope.start_urls[-1].startswith("https:")
        if self._for_site and not is_downgrade and self._scope.is_onsite(url):
            secrets |= self._for_site
        # Likewise a token, unless its server is named with a port, as one without TLS must be.
        if parsed.protocol == "https:" or parsed.port:
            secrets |= self._by_server.get(parsed.host, {})
        return secrets


class ConditionalRequestMiddleware:
    def __init__(self, policy: CrawlPolicy) -> None:
        self._policy = policy

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(get_spider(crawler).policy)

    def process_request(self, request: Request) -> None:
        if request.meta["read"] is ReadMode.DOCUMENT and (
            earlier := self._policy.get_cached_page(request.url)
        ):
            request.meta["earlier"] = earlier
            request.headers.update(earlier.validators.to_request_headers())
