"""A real site: the findings must be exactly what a second, plain reading of its files gives."""

from functools import cache
from mimetypes import guess_type
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import lxml.html

from support.running import require
from support.web import Reply

DOCS = Path("/usr/share/doc/python3.11/html")


def file_of(url):
    path = DOCS / unquote(urlsplit(url).path).lstrip("/")
    return path / "index.html" if path.is_dir() else path


@cache
def read(file):
    tree = lxml.html.parse(file)
    return set(tree.xpath("//@id | //a/@name", smart_strings=False)), set(
        tree.xpath("//@href | //@src", smart_strings=False)
    )


def faults_on_disk(start):
    faults, pages = {}, [start]
    for page in pages:
        for url in {urljoin(page, href.strip()) for href in read(file_of(page))[1]}:
            target, fragment = urldefrag(url)
            if not url.startswith(start):
                continue
            if not (file := file_of(target)).is_file():
                faults.setdefault(target, set()).add(page)
            elif file.suffix == ".html":
                if fragment and unquote(fragment) not in read(file)[0]:
                    faults.setdefault(url, set()).add(page)
                if target not in pages:
                    pages.append(target)
    return faults, len(pages)


def test_the_findings_are_true_of_the_files_and_none_is_missed(site, check):
    require(DOCS.is_dir(), "install the Python documentation: apt install python3.11-doc")

    def serve(request):
        file = file_of(request.path)
        return Reply(body=file.read_bytes(), type=guess_type(file)[0]) if file.is_file() else 404

    site.otherwise = serve

    report = check(site, offsite=False, timeout=60)

    faults, page_count = faults_on_disk(site.url())
    assert {url: set(report[url].parents) for url in report.urls("broken")} == faults
    assert report.summary["pages"] == page_count > 500
    assert not report.urls("unsure")
