"""Between the checks' `Fetch` and `FetchResult`, and Scrapy's `Request` and `Response`."""

from dataclasses import replace
from typing import Any
from urllib.parse import quote

from scrapy import Request
from scrapy.http import Response, TextResponse

from linkspider.core.checks.steps import Fetch, FetchResult
from linkspider.core.extract.css import parse_css
from linkspider.core.extract.document import Document, Link, PackedLinks
from linkspider.core.extract.html import RawPage, parse_page
from linkspider.core.extract.sitemap import parse_sitemap
from linkspider.net.parser import PageParser

_ASCII = bytes(range(0x20, 0x7F))


def build_request(ask: Fetch, **arguments: Any) -> Request:
    meta = {"verbatim_url": True, "read": ask.read}
    if ask.response_to_render:
        meta["rendering"] = ask.response_to_render
    return Request(ask.url, method=ask.method, meta=meta, dont_filter=True, **arguments)


def decode_headers(response: Response) -> dict[str, str]:
    headers = {
        name.decode("latin-1").lower(): values[0].decode("latin-1")
        for name, values in dict.items(response.headers)
    }
    if "location" in headers:
        # Browsers send raw bytes back as escapes, whatever encoding they were in.
        headers["location"] = quote(headers["location"].encode("latin-1"), _ASCII)
    return headers


async def parse_response(response: Response, url: str, parser: PageParser) -> FetchResult:
    if response.status == 304 and (earlier := response.meta.get("earlier")):
        return FetchResult(
            url, 200, decode_headers(response), b"", earlier.document, unchanged_since=earlier.validators
        )
    document = await _parse_document(response, parser)
    return FetchResult(url, response.status, decode_headers(response), response.body, document)


async def _parse_document(response: Response, parser: PageParser) -> Document | None:
    kind = response.meta.get("kind")
    if kind == "sitemap":
        return parse_sitemap(response.body, response.url)
    if not isinstance(response, TextResponse):
        return None
    if kind == "css":
        return parse_css(response.text, response.url)
    if visit := response.meta.get("visit"):
        document = await parser.read(
            RawPage(response.url, response.body, response.encoding, False, visit.encoding)
        )
        leaving = [Link(url, kind="refresh") for url in visit.navigations]
        return replace(
            document,
            links=PackedLinks.from_links([*document.links, *leaving]),
            scripted=visit.missed_a_script,
        )
    is_xhtml = b"xhtml" in (response.headers.get("Content-Type") or b"").lower()
    page = RawPage(response.url, response.body, response.encoding, is_xhtml)
    return await parser.read(page, response.meta.get("reader", parse_page))
