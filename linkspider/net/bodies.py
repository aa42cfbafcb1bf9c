"""Reads a body only if it is wanted, and never more of it than the limit."""

import re
import zlib
from contextlib import suppress

from aiohttp import ClientError, ClientPayloadError, ClientResponse, StreamReader

from linkspider.core.checks.outcome import Reason
from linkspider.core.checks.steps import ReadMode
from linkspider.core.extract.sitemap import looks_like_sitemap
from linkspider.net.errors import FetchError

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_SITEMAP_TYPES = ("text/xml", "application/xml", "application/gzip", "application/x-gzip")
_BOT_PROTECTION_STATUSES = (403, 429, 503)
_MAX_CHALLENGE_BYTES = 256 * 1024
_SNIFF_BYTES = 1024
_CHUNK = 256 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_HTML_START = re.compile(
    rb"(\xef\xbb\xbf)?\s*<(!doctype html|!--|html|head|body|title|meta|script|div|h1|[ap]\b)", re.I
)


async def read_body(response: ClientResponse, read: ReadMode, limit: int) -> tuple[str | None, bytes]:
    """The kind of document, if the body is one, and the body."""
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    # A 503 would condemn the link, and only its body shows some bot walls.
    if read is ReadMode.NOTHING and (response.status, response.method) != (503, "GET"):
        return None, b""
    if read is ReadMode.BYTES:
        return None, await _read_all(response, limit)
    if not 200 <= response.status < 300:
        may_be_wall = response.status in _BOT_PROTECTION_STATUSES and media_type in _HTML_TYPES
        return (
            ("html", await _read_prefix(response.content, _MAX_CHALLENGE_BYTES))
            if may_be_wall
            else (None, b"")
        )
    if read is ReadMode.SITEMAP:
        body = _gunzip(await _read_all(response, limit), limit)
        return "html" if media_type in _HTML_TYPES and not looks_like_sitemap(body) else "sitemap", body
    if media_type in _HTML_TYPES:
        return "html", await _read_all(response, limit)
    if read is ReadMode.DOCUMENT and media_type == "text/css":
        return "css", await _read_all(response, limit)
    may_be_sitemap = media_type in _SITEMAP_TYPES or response.url.path.lower().endswith((".xml", ".xml.gz"))
    if not media_type or (may_be_sitemap and read is ReadMode.DOCUMENT):
        return await _read_by_sniffing(response, limit, may_be_html=not media_type)
    return None, b""


async def _read_by_sniffing(
    response: ClientResponse, limit: int, may_be_html: bool
) -> tuple[str | None, bytes]:
    start = await _read_prefix(response.content, _SNIFF_BYTES)
    if looks_like_sitemap(_gunzip_prefix(start, 4 * _SNIFF_BYTES)):
        return "sitemap", _gunzip(await _read_all(response, limit, start), limit)
    if may_be_html and _HTML_START.match(start):
        return "html", await _read_all(response, limit, start)
    return None, b""


async def _read_prefix(stream: StreamReader, size: int) -> bytes:
    """The status already stands, so a body that breaks off here is no fault."""
    start = b""
    with suppress(ClientError):
        while len(start) < size and (chunk := await stream.read(size - len(start))):
            start += chunk
    return start


async def _read_all(response: ClientResponse, limit: int, start: bytes = b"") -> bytes:
    chunks, size = [start], len(start)
    announced = response.content_length or 0
    try:
        while max(size, announced) <= limit and (chunk := await response.content.read(_CHUNK)):
            chunks.append(chunk)
            size += len(chunk)
    except ClientPayloadError:
        # The server miscounted, or left out the last chunk: browsers show the page, which is all there.
        chunks.append(b"".join(response.content._buffer))  # once it has failed, no read gives this out
        if b"</html>" not in b"".join(chunks[-3:])[-_SNIFF_BYTES:].lower():
            raise
    if max(size, announced) > limit:
        raise FetchError(Reason.TOO_LARGE, status=response.status)
    return b"".join(chunks)


def _gunzip_prefix(body: bytes, most: int) -> bytes:
    if not body.startswith(_GZIP_MAGIC):
        return body
    try:
        return zlib.decompressobj(wbits=31).decompress(body, most)
    except zlib.error:
        raise FetchError(Reason.BAD_RESPONSE, "its compression is faulty") from None


def _gunzip(body: bytes, limit: int) -> bytes:
    inflated = _gunzip_prefix(body, limit + 1)
    if len(inflated) > limit:
        raise FetchError(Reason.TOO_LARGE, status=200)
    return inflated
