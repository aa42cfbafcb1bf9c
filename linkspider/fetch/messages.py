"""Between the checks' `Ask` and `Answer`, and Scrapy's `Request` and `Response`."""

from dataclasses import replace
from typing import Any
from urllib.parse import quote

from scrapy import Request
from scrapy.http import Response, TextResponse

from linkspider.extract.css import read_css
from linkspider.extract.document import Document, Link, Links
from linkspider.extract.html import Served, read_served
from linkspider.extract.sitemap import read_sitemap
from linkspider.fetch.parsing import Parser
from linkspider.judge.steps import Answer, Ask

_ASCII = bytes(range(0x20, 0x7F))


def request_for(ask: Ask, **arguments: Any) -> Request:
    meta = {"verbatim_url": True, "read": ask.read}
    if ask.rendering:
        meta["rendering"] = ask.rendering
    return Request(ask.url, method=ask.method, meta=meta, dont_filter=True, **arguments)


def headers_of(response: Response) -> dict[str, str]:
    headers = {
        name.decode("latin-1").lower(): values[0].decode("latin-1")
        for name, values in dict.items(response.headers)
    }
    if "location" in headers:
        # Browsers send raw bytes back as escapes, whatever encoding they were in.
        headers["location"] = quote(headers["location"].encode("latin-1"), _ASCII)
    return headers


async def answer_of(response: Response, url: str, parser: Parser) -> Answer:
    if response.status == 304 and (earlier := response.meta.get("earlier")):
        return Answer(
            url, 200, headers_of(response), b"", earlier.document, unchanged_since=earlier.validators
        )
    document = await _document_in(response, parser)
    return Answer(url, response.status, headers_of(response), response.body, document)


async def _document_in(response: Response, parser: Parser) -> Document | None:
    kind = response.meta.get("kind")
    if kind == "sitemap":
        return read_sitemap(response.body, response.url)
    if not isinstance(response, TextResponse):
        return None
    if kind == "css":
        return read_css(response.text, response.url)
    if visit := response.meta.get("visit"):
        document = await parser.read(
            Served(response.url, response.body, response.encoding, False, visit.encoding)
        )
        leaving = [Link(url, kind="refresh") for url in visit.navigations]
        return replace(document, links=Links.of([*document.links, *leaving]), scripted=visit.missed_a_script)
    is_xhtml = b"xhtml" in (response.headers.get("Content-Type") or b"").lower()
    page = Served(response.url, response.body, response.encoding, is_xhtml)
    return await parser.read(page, response.meta.get("reader", read_served))
