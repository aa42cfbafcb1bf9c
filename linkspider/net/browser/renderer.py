"""Opens a page that was already fetched in Chromium, through scrapy-playwright."""

import asyncio
import logging
from contextlib import suppress
from itertools import count

from playwright.async_api import Error, Page
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler

from linkspider.core.checks.outcome import Reason
from linkspider.errors import LinkspiderError
from linkspider.net.browser.page_load import PageLoad
from linkspider.net.browser.resources import ResourceFetcher
from linkspider.net.cookies import CookieStore
from linkspider.net.errors import FetchError
from linkspider.net.spider_protocol import get_spider

_MAX_OPEN_PAGES = 4
_CLOSE_TIMEOUT = 10
_LAUNCH_TIMEOUT = 60


class BrowserRenderer:
    def __init__(self, crawler: Crawler, cookies: CookieStore) -> None:
        # It warns, with a traceback, of what becomes a finding here.
        logging.getLogger("scrapy-playwright").setLevel(logging.CRITICAL)
        self._config = get_spider(crawler).policy.config
        self._playwright = ScrapyPlaywrightDownloadHandler.from_crawler(crawler)
        self._resources = ResourceFetcher(crawler)
        self._cookies = cookies
        self._slots = asyncio.Semaphore(_MAX_OPEN_PAGES)
        self._numbers = count()

    async def render(self, request: Request) -> Response:
        visit = PageLoad(request.meta["rendering"], self._resources.fetch, self._config.timeout)
        async with self._slots:
            try:
                response = await self._open(request, visit)
            except TimeoutError:
                raise FetchError(Reason.RENDER_FAILED, "it did not finish loading in time") from None
            except Error as error:
                if "BrowserType.launch" in error.message:
                    raise LinkspiderError("browser: the program did not start as Chromium does") from None
                raise FetchError(Reason.RENDER_FAILED, "it crashed or closed the browser's tab") from None
            finally:
                await _close_context(visit)
        request.meta["visit"] = visit
        return response

    async def _open(self, request: Request, visit: PageLoad) -> Response:
        async def attach(tab: Page, _: Request) -> None:
            # The page's time runs from here: the browser's start is not its fault.
            deadline.reschedule(asyncio.get_running_loop().time() + self._config.timeout)
            await visit.attach(tab, self._cookies.visible_to_scripts(request.url))

        meta = {
            "verbatim_url": True,
            "playwright": True,
            # A context of its own, so that a page that hangs takes no other with it.
            "playwright_context": f"page-{next(self._numbers)}",
            "playwright_context_kwargs": {"service_workers": "block", "user_agent": self._config.user_agent},
            "playwright_include_page": True,
            "playwright_page_init_callback": attach,
            "playwright_page_goto_kwargs": {"timeout": 0, "wait_until": "commit"},
        }
        async with asyncio.timeout(_LAUNCH_TIMEOUT + self._config.timeout) as deadline:
            url = folder.to_public_url(request.url) if (folder := self._config.folder) else request.url
            response = await self._playwright.download_request(opening := Request(url, meta=meta))
            # Not as a page method: after those it waits for a load event, which a page that leaves never has.
            tab: Page = opening.meta["playwright_page"]
            await visit.wait_until_idle(tab)
            return HtmlResponse(response.url, body=await tab.content(), encoding="utf-8")

    async def close(self) -> None:
        # Ctrl-C reaches Playwright's driver too, and then it fails in ways that it has no class for.
        with suppress(Exception):
            await asyncio.wait_for(self._playwright.close(), _CLOSE_TIMEOUT)


async def _close_context(visit: PageLoad) -> None:
    if visit.tab:
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(visit.tab.context.close(), _CLOSE_TIMEOUT)
