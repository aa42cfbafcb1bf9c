"""Crawls the Python documentation, and compares the findings with an independent scan of its files."""

from functools import cache
from mimetypes import guess_type
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import lxml.html

from support.running import require
from support.web import Reply

DOCS = Path("/usr/share/doc/python3.11/html")


def url_to_file(url):
    path = DOCS / unquote(urlsplit(url).path).lstrip("/")
    return path / "index.html" if path.is_dir() else path


@cache
def read_anchors_and_links(file):
    tree = lxml.html.parse(file)
    return set(tree.xpath("//@id | //a/@name", smart_strings=False)), set(
        tree.xpath("//@href | //@src", smart_strings=False)
    )


def find_broken_links_on_disk(start):
    broken, pages = {}, [start]
    for page in pages:
        for url in {urljoin(page, href.strip()) for href in read_anchors_and_links(url_to_file(page))[1]}:
            target, fragment = urldefrag(url)
            if not url.startswith(start):
                continue
            if not (file := url_to_file(target)).is_file():
                broken.setdefault(target, set()).add(page)
            elif file.suffix == ".html":
                if fragment and unquote(fragment) not in read_anchors_and_links(file)[0]:
                    broken.setdefault(url, set()).add(page)
                if target not in pages:
                    pages.append(target)
    return broken, len(pages)


def test_findings_match_an_independent_scan_of_the_files(site, check):
    require(DOCS.is_dir(), "install the Python documentation: apt install python3.11-doc")

    def serve(request):
        file = url_to_file(request.path)
        return Reply(body=file.read_bytes(), type=guess_type(file)[0]) if file.is_file() else 404

    site.otherwise = serve

    report = check(site, offsite=False, timeout=60)

    broken, page_count = find_broken_links_on_disk(site.url())
    assert {url: set(report[url].parents) for url in report.urls("broken")} == broken
    assert report.summary["pages"] == page_count > 500
    assert not report.urls("unsure")
