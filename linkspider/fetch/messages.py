"""Between the checks' `Ask` and `Answer`, and Scrapy's `Request` and `Response`."""

from dataclasses import replace
from typing import Any
from urllib.parse import quote

from scrapy import Request
from scrapy.http import Response, TextResponse

from linkspider.config import Config
from linkspider.extract.css import read_css
from linkspider.extract.document import Document, Link
from linkspider.extract.html import from_xhtml, read_html
from linkspider.extract.sitemap import read_sitemap
from linkspider.judge.steps import Answer, Ask

_ASCII = bytes(range(0x20, 0x7F))


def request_for(ask: Ask, **arguments: Any) -> Request:
    # One slot for all: the frontier has done the pacing.
    meta = {"verbatim_url": True, "download_slot": "", "read": ask.read}
    if ask.rendering:
        meta["rendering"] = ask.rendering
    return Request(ask.url, method=ask.method, meta=meta, dont_filter=True, **arguments)


def headers_of(response: Response) -> dict[str, str]:
    headers = {
        name.decode("latin-1").lower(): values[0].decode("latin-1")
        for name, values in response.headers.items()
    }
    if "location" in headers:
        # Browsers send raw bytes back as escapes, whatever encoding they were in.
        headers["location"] = quote(headers["location"].encode("latin-1"), _ASCII)
    return headers


def answer_of(response: Response, url: str, config: Config) -> Answer:
    return Answer(url, response.status, headers_of(response), response.body, _document_in(response, config))


def _document_in(response: Response, config: Config) -> Document | None:
    kind = response.meta.get("kind")
    if kind == "sitemap":
        return read_sitemap(response.body, response.url)
    if not isinstance(response, TextResponse):
        return None
    if kind == "css":
        return read_css(response.text, response.url)
    if visit := response.meta.get("visit"):
        document = read_html(response.text, response.url, visit.encoding, config.ignore_selectors)
        leaving = [Link(url, kind="refresh") for url in visit.navigations]
        return replace(document, links=document.links + leaving, scripted=visit.missed_a_script)
    is_xhtml = b"xhtml" in (response.headers.get("Content-Type") or b"").lower()
    text = from_xhtml(response.text) if is_xhtml else response.text
    return read_html(text, response.url, response.encoding, config.ignore_selectors)
