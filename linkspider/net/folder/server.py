"""Serves a checked folder's files to the download handler, without a network."""

from functools import partial
from mimetypes import guess_type
from pathlib import Path

from scrapy import Request
from scrapy.http import HtmlResponse, Response, TextResponse

from linkspider.core import urls
from linkspider.core.checks.outcome import Reason
from linkspider.core.checks.steps import ReadMode
from linkspider.core.folders import HTML_EXTENSIONS, MARKDOWN_EXTENSIONS, SiteFolder
from linkspider.core.markup.documents import parse_css_file, parse_html_file, parse_markdown_file
from linkspider.net.errors import FetchError
from linkspider.net.folder.disk import DiskEntryKind, FolderReader, PathParts

_ERROR_REASONS = {
    DiskEntryKind.OUTSIDE: Reason.OUTSIDE_FOLDER,
    DiskEntryKind.UNREADABLE: Reason.UNREADABLE_FILE,
}
_REASONS_FOR_404 = {
    DiskEntryKind.MISSING: "There is no such file",
    DiskEntryKind.FOLDER: "The folder exists, but has no index.html",
}


class FileServer:
    """Turns requests for a folder's URLs into responses, as a static web host would."""

    def __init__(self, folder: SiteFolder, max_size: int) -> None:
        self._folder = folder
        self._reader = FolderReader(folder.root)
        self._max_size = max_size

    def fetch(self, request: Request) -> Response:
        """Return the response for a file. Raise FetchError if it cannot or must not be read.

        Each file is read under one URL only, and its other URLs redirect to that one.
        """
        kind, parts = self._reader.resolve_url_path(urls.parse(request.url).pathname)
        if kind in _ERROR_REASONS:
            raise FetchError(_ERROR_REASONS[kind])
        if kind in _REASONS_FOR_404:
            return Response(request.url, 404, {"X-Cause": _REASONS_FOR_404[kind]})
        url = self._folder.file_url(parts)
        if url != request.url:
            return Response(request.url, 302, {"Location": url})
        headers = {"Content-Type": guess_type(parts[-1])[0] or "application/octet-stream"}
        if not self._reader.is_content(parts):
            return Response(url, 200, headers)
        if request.meta["read"] is ReadMode.BYTES:
            return Response(url, 200, headers, self._read(self._reader.full_path(parts)))
        return self._document_response(request, parts, headers)

    def _document_response(self, request: Request, parts: PathParts, headers: dict[str, str]) -> Response:
        """Return an HTML, CSS or Markdown file, and put its parser in the request's meta.

        Any other file gets a response with no body.
        """
        name, path = parts[-1].lower(), self._reader.full_path(parts)
        url = self._folder.to_public_url(request.url)
        if name.endswith(HTML_EXTENSIONS):
            request.meta["parse"] = parse_html_file
            return HtmlResponse(url, 200, headers, self._read(path))
        if name.endswith((".css", *MARKDOWN_EXTENSIONS)):
            is_css = name.endswith(".css")
            request.meta["parse"] = parse_css_file if is_css else partial(parse_markdown_file, self._folder)
            return TextResponse(url, 200, headers, self._read(path), encoding="utf-8")
        return Response(url, 200, headers)

    def _read(self, path: Path) -> bytes:
        try:
            if path.stat().st_size > self._max_size:
                raise FetchError(Reason.TOO_LARGE, status=200)
            return path.read_bytes()
        except OSError as error:
            raise FetchError(Reason.UNREADABLE_FILE, error.strerror or "") from None
