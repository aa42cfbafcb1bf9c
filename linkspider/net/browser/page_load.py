"""Loads one page in a browser tab, and intercepts all its requests."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from playwright.async_api import Error, Page, Route
from playwright.async_api import Request as BrowserRequest
from scrapy.http import Response
from w3lib.encoding import resolve_encoding

from linkspider.core.checks.steps import FetchResult
from linkspider.net.conversion import decode_headers

_SCRIPT_RESOURCE_TYPES = frozenset({"script", "xhr", "fetch"})
_FETCHED_RESOURCE_TYPES = _SCRIPT_RESOURCE_TYPES | {"stylesheet"}
_HEADERS_NOT_FORWARDED = frozenset(
    {"content-encoding", "content-length", "transfer-encoding", "set-cookie", "refresh"}
)
_QUIET_SECONDS = 0.6
_POLL_SECONDS = 0.1
_IDLE_TIMEOUT_FRACTION = 0.5  # of the timeout; a page that updates constantly never becomes idle
_FAILED_STATUSES = frozenset({401, 403, 408, 429, *range(500, 600)})
# Records when the page's last early timer fires, since the page is not complete until then. Timers that
# fire after the first three seconds are assumed to be periodic updates.
_WATCH_TIMERS = """{
  const set = setTimeout;
  window.setTimeout = (act, wait, ...rest) => {
    const due = performance.now() + (+wait || 0);
    if (due < 3000) window.linkspiderBusyUntil = Math.max(window.linkspiderBusyUntil || 0, due);
    return set(act, wait, ...rest);
  };
}"""
# Returns a value that keeps changing while the page grows or an early timer is pending.
_MEASURE_PAGE = """[document.getElementsByTagName('*').length, document.links.length,
  performance.now() < window.linkspiderBusyUntil && performance.now()]"""
# Appends the HTML of all shadow roots to the document, since the serialized page would leave it out.
_COPY_SHADOW_TREES = """() => {
  const roots = [document], copies = [];
  for (const root of roots)
    for (const element of root.querySelectorAll('*'))
      if (element.shadowRoot) { roots.push(element.shadowRoot); copies.push(element.shadowRoot.innerHTML); }
  if (!copies.length) return;
  const holder = document.createElement('noscript');
  holder.textContent = copies.join('');
  document.documentElement.append(holder);
}"""


class PageLoad:
    """The loading of one already downloaded page in a browser tab.

    The tab gets the page's body from `page`. Its scripts, styles and data come from `fetch`, so the same
    restrictions apply to them as to the crawl's own requests.
    """

    def __init__(
        self, page: FetchResult, fetch: Callable[[BrowserRequest], Awaitable[Response | None]], timeout: float
    ) -> None:
        self.navigations: list[str] = []  # the URLs that the page tried to navigate to
        self.is_incomplete = False  # a script or its data did not load, so the page may be incomplete
        self.encoding = "utf-8"  # the encoding of the query strings in the page's links
        self.tab: Page | None = None
        self._page = page
        self._fetch = fetch
        self._timeout = timeout
        self._served = False
        self._in_flight = 0

    async def attach(self, tab: Page, cookies: dict[str, str]) -> None:
        """Prepare a new tab before it navigates: intercept its requests and set its cookies."""
        self.tab = tab
        self._served = False
        await tab.route("**", self._handle_route)
        await tab.add_init_script(_WATCH_TIMERS)
        for name, value in cookies.items():
            with suppress(Error):  # the browser rejects cookies that it would not have stored itself
                await tab.context.add_cookies([{"name": name, "value": value, "url": self._page.url}])

    async def wait_until_idle(self, tab: Page) -> None:
        """Wait until nothing is loading and the page has stopped growing, or half the timeout is over.

        Then read the page's encoding, and copy its shadow trees into the document.
        """
        deadline = time.monotonic() + self._timeout * _IDLE_TIMEOUT_FRACTION
        size, quiet_since = None, time.monotonic()
        while time.monotonic() < min(deadline, quiet_since + _QUIET_SECONDS):
            await asyncio.sleep(_POLL_SECONDS)
            previous, size = size, await tab.evaluate(_MEASURE_PAGE)
            if self._in_flight or size != previous:
                quiet_since = time.monotonic()
        if self._in_flight > 0:
            self.is_incomplete = True
        self.encoding = resolve_encoding(await tab.evaluate("document.characterSet")) or self.encoding
        await tab.evaluate(_COPY_SHADOW_TREES)

    async def _handle_route(self, route: Route, request: BrowserRequest) -> None:
        self._in_flight += 1
        try:
            with suppress(Error):  # the page was closed meanwhile
                if request.is_navigation_request():
                    await self._handle_navigation(route, request)
                else:
                    await self._handle_resource(route, request)
        finally:
            self._in_flight -= 1

    async def _handle_navigation(self, route: Route, request: BrowserRequest) -> None:
        """Serve the page for the tab's first navigation, and cancel all later ones."""
        in_main_frame = request.frame.parent_frame is None
        if in_main_frame and not self._served:
            self._served = True
            await route.fulfill(headers=_forwardable_headers(dict(self._page.headers)), body=self._page.body)
            return
        if in_main_frame and request.method == "GET":
            self.navigations.append(request.url.partition("#")[0])
        # A 204 response cancels the navigation. Frames are not loaded, since they are checked as links.
        await route.fulfill(status=204)

    async def _handle_resource(self, route: Route, request: BrowserRequest) -> None:
        response = await self._fetch(request) if request.resource_type in _FETCHED_RESOURCE_TYPES else None
        has_failed = response is None or response.status in _FAILED_STATUSES
        if has_failed and request.resource_type in _SCRIPT_RESOURCE_TYPES:
            self.is_incomplete = True
        if response is None:
            await route.abort()
        else:
            await route.fulfill(
                status=response.status,
                headers=_forwardable_headers(decode_headers(response)),
                body=response.body,
            )


def _forwardable_headers(headers: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name not in _HEADERS_NOT_FORWARDED}
