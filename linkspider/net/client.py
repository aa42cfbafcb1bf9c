"""One HTTP exchange, over aiohttp."""

from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import aiohttp
from scrapy import Request
from scrapy.http import HtmlResponse, Response, TextResponse
from yarl import URL

from linkspider.core import urls
from linkspider.core.checks.outcome import Reason
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.net.bodies import read_body
from linkspider.net.cookies import CookieStore, set_cookie_headers
from linkspider.net.errors import FetchError, classify_error
from linkspider.net.resolver import PrivateAddressError, Resolver
from linkspider.net.tls import tls_context

_MAX_HEADER_SIZE = 256 * 1024
_MAX_HEADERS = 2000
_RESOLVER_THREADS = 32
_IDLE_SECONDS = 3  # below the keep-alive of common servers; it also bounds the sockets left open
_RESPONSE_BY_KIND: dict[str | None, type[Response]] = {"html": HtmlResponse, "css": TextResponse}


class HttpClient:
    def __init__(self, policy: CrawlPolicy) -> None:
        self._policy = policy
        self._threads = ThreadPoolExecutor(_RESOLVER_THREADS)
        self._sessions: dict[bool, aiohttp.ClientSession] = {}
        # The site has its own cookies: one jar would share them with other ports and subdomains.
        self.site_cookies, self._other_cookies = CookieStore(), CookieStore()
        _raise_open_file_limit()

    async def fetch(self, request: Request) -> Response:
        headers = {name.decode(): values[-1].decode() for name, values in dict.items(request.headers)}
        guarded = not self._policy.allows_private_address(request.url)
        options: dict[str, Any] = {}
        if proxy := request.meta.get("proxy"):
            options = await self._proxy_options(proxy, request.url, headers, guarded)
        if request.url.startswith("https:") or proxy:
            options["ssl"] = tls_context(self._policy.config.ca_file)
        onsite = self._policy.scope.is_onsite(request.url)
        while self._policy.incoming_cookies:
            self.site_cookies.add_headers(*self._policy.incoming_cookies.pop(0))
        cookies = self.site_cookies if onsite else self._other_cookies
        if cookie := cookies.cookie_header(request.url, headers.get("Cookie", "")):
            headers["Cookie"] = cookie
        send = partial(
            self._session(guarded and not proxy).request,
            request.method,
            _verbatim_url(request.url),
            allow_redirects=False,
            **options,
        )
        try:
            async with send(headers=headers, data=request.body or None) as reply:
                kind, body = await read_body(reply, request.meta["read"], self._policy.config.max_page_size)
        except aiohttp.ClientConnectorCertificateError as error:
            if classify_error(error)[0] is Reason.TLS_UNKNOWN_ISSUER:
                raise FetchError(await _diagnose_certificate(send, request.url)) from None
            raise
        request.meta["kind"] = kind
        response = _RESPONSE_BY_KIND.get(kind, Response)(request.url, status=reply.status, body=body)
        for name, value in reply.raw_headers:  # in Scrapy's normal form, which it is slow to work out
            dict.setdefault(response.headers, name.title(), []).append(value)
        cookies.extract(response, request)
        if onsite and self._policy.on_cookies:
            self._policy.on_cookies(request.url, set_cookie_headers(response))
        return response

    async def _proxy_options(
        self, proxy: str, url: str, headers: dict[str, str], guarded: bool
    ) -> dict[str, Any]:
        if guarded:
            # The proxy connects, and may know names that we do not: our own look-up is all we can check.
            try:
                await Resolver(self._threads, public_only=True).resolve(urls.get_host(url))
            except PrivateAddressError:
                raise
            except OSError:
                pass
        # In a tunnel, the request's own headers would show the proxy's password to the server.
        login = headers.pop("Proxy-Authorization", None) if url.startswith("https:") else None
        return {"proxy": proxy, "proxy_headers": {"Proxy-Authorization": login} if login else None}

    def _session(self, guarded: bool) -> aiohttp.ClientSession:
        if guarded not in self._sessions:
            connector = aiohttp.TCPConnector(
                resolver=Resolver(self._threads, public_only=guarded),
                limit=0,
                ttl_dns_cache=300,
                keepalive_timeout=_IDLE_SECONDS,
            )
            self._sessions[guarded] = aiohttp.ClientSession(
                connector=connector,
                cookie_jar=aiohttp.DummyCookieJar(),
                # Just inside the handler's deadline, so that the two causes are told apart.
                timeout=aiohttp.ClientTimeout(connect=self._policy.config.timeout * 0.95, ceil_threshold=1e9),
                max_line_size=_MAX_HEADER_SIZE,
                max_field_size=_MAX_HEADER_SIZE,
                max_headers=_MAX_HEADERS,
            )
        return self._sessions[guarded]

    async def close(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()
        self._threads.shutdown(wait=False, cancel_futures=True)


async def _diagnose_certificate(send: Callable[..., Awaitable[object]], url: str) -> Reason:
    from linkspider.net.certificates import CertificateReader

    reader = CertificateReader()
    with suppress(aiohttp.ClientError, OSError):
        await send(ssl=reader)
    return reader.diagnose(urls.get_host(url))


def _verbatim_url(url: str) -> URL:
    """A login in the URL has become a header by now."""
    parsed = URL(url, encoded=True)
    if "@" in parsed.raw_authority:
        parsed = parsed.with_user(None)
    if url.endswith("?") and not parsed.raw_query_string:
        return parsed.with_path(parsed.raw_path + "?", encoded=True)
    return parsed


def _raise_open_file_limit() -> None:
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10_240 if hard == resource.RLIM_INFINITY else min(hard, 10_240)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
