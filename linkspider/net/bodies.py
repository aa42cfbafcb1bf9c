"""Reads the body of an aiohttp response, only if the check needs it and never past the size limit."""

import re
import zlib
from contextlib import suppress

from aiohttp import ClientError, ClientPayloadError, ClientResponse, StreamReader

from linkspider.core.checks.outcome import Reason
from linkspider.core.checks.steps import ReadMode
from linkspider.core.extract.sitemap import looks_like_sitemap
from linkspider.net.errors import FetchError

HTML_TYPES = ("text/html", "application/xhtml+xml")
KIND_BY_MEDIA_TYPE = {"text/css": "css", "image/svg+xml": "svg"}
_SITEMAP_TYPES = ("text/xml", "application/xml", "application/gzip", "application/x-gzip")
_BOT_PROTECTION_STATUSES = (403, 429, 503)
_MAX_CHALLENGE_BYTES = 256 * 1024
_SNIFF_BYTES = 1024
_CHUNK_SIZE = 256 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_HTML_START = re.compile(
    rb"(\xef\xbb\xbf)?\s*<(!doctype html|!--|html|head|body|title|meta|script|div|h1|[ap]\b)", re.I
)


def parse_media_type(content_type: str) -> str:
    """Return a Content-Type header without its parameters, in lower case."""
    return content_type.partition(";")[0].strip().lower()


async def read_body(response: ClientResponse, read: ReadMode, limit: int) -> tuple[str | None, bytes]:
    """Return the kind of document (a `DocumentKind` or None) and the body, empty if not needed."""
    media_type = parse_media_type(response.headers.get("Content-Type", ""))
    # A 503 makes a link broken unless it comes from bot protection, which may show only in the body.
    if read is ReadMode.NOTHING and (response.status, response.method) != (503, "GET"):
        return None, b""
    if read is ReadMode.BYTES:
        return None, await _read_all(response, limit)
    if not 200 <= response.status < 300:
        if response.status in _BOT_PROTECTION_STATUSES and media_type in HTML_TYPES:
            return "html", await _read_prefix(response.content, _MAX_CHALLENGE_BYTES)
        return None, b""
    if read is ReadMode.SITEMAP:
        body = _gunzip(await _read_all(response, limit), limit)
        is_html = media_type in HTML_TYPES and not looks_like_sitemap(body)
        return "html" if is_html else "sitemap", body
    if media_type in HTML_TYPES:
        return "html", await _read_all(response, limit)
    if read is ReadMode.DOCUMENT and media_type in KIND_BY_MEDIA_TYPE:
        return KIND_BY_MEDIA_TYPE[media_type], await _read_all(response, limit)
    may_be_sitemap = media_type in _SITEMAP_TYPES or response.url.path.lower().endswith((".xml", ".xml.gz"))
    if not media_type or (may_be_sitemap and read is ReadMode.DOCUMENT):
        return await _read_by_sniffing(response, limit, may_be_html=not media_type)
    return None, b""


async def _read_by_sniffing(
    response: ClientResponse, limit: int, may_be_html: bool
) -> tuple[str | None, bytes]:
    """Read the rest of the body only if its first bytes look like a sitemap or HTML."""
    prefix = await _read_prefix(response.content, _SNIFF_BYTES)
    if looks_like_sitemap(_gunzip_prefix(prefix, 4 * _SNIFF_BYTES)):
        return "sitemap", _gunzip(await _read_all(response, limit, prefix), limit)
    if may_be_html and _HTML_START.match(prefix):
        return "html", await _read_all(response, limit, prefix)
    return None, b""


async def _read_prefix(stream: StreamReader, size: int) -> bytes:
    """Read up to `size` bytes. The status is already known, so a body that breaks off is no error."""
    prefix = b""
    with suppress(ClientError):
        while len(prefix) < size and (chunk := await stream.read(size - len(prefix))):
            prefix += chunk
    return prefix


async def _read_all(response: ClientResponse, limit: int, prefix: bytes = b"") -> bytes:
    """Read the whole body, of which `prefix` has been read. Raise FetchError if it is over the limit."""
    chunks, size = [prefix], len(prefix)
    declared_size = response.content_length or 0
    try:
        while max(size, declared_size) <= limit and (chunk := await response.content.read(_CHUNK_SIZE)):
            chunks.append(chunk)
            size += len(chunk)
    except ClientPayloadError:
        # The server sent a wrong Content-Length, or left out the last chunk. Browsers show such a page, so
        # it counts if it is complete. After the error, aiohttp has no public way to read what it has
        # received, which is why pyproject.toml pins its version.
        chunks.append(b"".join(response.content._buffer))
        if b"</html>" not in b"".join(chunks[-3:])[-_SNIFF_BYTES:].lower():
            raise
    if max(size, declared_size) > limit:
        raise FetchError(Reason.TOO_LARGE, status=response.status)
    return b"".join(chunks)


def _gunzip_prefix(body: bytes, max_size: int) -> bytes:
    """Decompress up to `max_size` bytes of a gzip file. Return any other body as it is."""
    if not body.startswith(_GZIP_MAGIC):
        return body
    try:
        return zlib.decompressobj(wbits=31).decompress(body, max_size)
    except zlib.error:
        raise FetchError(Reason.BAD_RESPONSE, "its compression is faulty") from None


def _gunzip(body: bytes, limit: int) -> bytes:
    decompressed = _gunzip_prefix(body, limit + 1)
    if len(decompressed) > limit:
        raise FetchError(Reason.TOO_LARGE, status=200)
    return decompressed
