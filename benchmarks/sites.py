"""Builds the sites that the benchmarks check. Their offsite links all lead to loopback addresses."""

import random
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urldefrag, urljoin

import lxml.html

DOCS = Path("/usr/share/doc/python3.11/html")
LINKS_PER_PAGE = 50
_EXTERNAL_ORIGIN = re.compile(rb"""(?:(?:https?|ftp):|(?<=["'(]))//([\w.@-]+)(?::\d+)?""", re.IGNORECASE)
_WORDS = "The council agreed to plant lime trees along the river before the winter came to the town".split()  # noqa: SIM905


@dataclass
class Site:
    """A site's files, and what a link checker is expected to find in them."""

    root: Path
    port: int
    pages: list[str] = field(default_factory=list)  # paths; all can be reached from the first
    offsite: set[str] = field(default_factory=set)
    hosts: list[str] = field(default_factory=list)  # the offsite hosts that respond
    silent_hosts: list[str] = field(default_factory=list)  # those that never do
    latency: float = 0  # seconds before each response
    dead_page: str = ""  # a text that every program's output must contain
    missing_anchor: str = ""  # another, for the programs that check anchors
    nofollow: int = 0  # the number of offsite URLs that other programs may skip as rel=nofollow

    def url(self, path: str = "/") -> str:
        return f"http://127.0.0.1:{self.port}{path}"


def loopback_address(n: int) -> str:
    return f"127.1.{n // 250}.{n % 250 + 1}"


def python_docs(root: Path, port: int) -> Site:
    """Copy Python's documentation, and replace each external host in it with a loopback address."""
    if not DOCS.is_dir():
        raise SystemExit("install the Python documentation: apt install python3.11-doc")
    shutil.copytree(DOCS, root, ignore_dangling_symlinks=True)
    hosts: dict[bytes, str] = {}

    def to_loopback(found: re.Match[bytes]) -> bytes:
        return f"http://{hosts.setdefault(found[1].lower(), loopback_address(len(hosts)))}:{port}".encode()

    for file in sorted(root.rglob("*")):
        if file.suffix in (".html", ".css", ".xml", ".svg", ".txt", ".js"):
            file.write_bytes(_EXTERNAL_ORIGIN.sub(to_loopback, file.read_bytes()))
    site = Site(root, port, ["/index.html"], hosts=list(hosts.values()))
    site.dead_page, site.missing_anchor = "whatsnew/changelog.html", "#index-19"
    for page in site.pages:
        for href in dict.fromkeys(lxml.html.parse(root / page[1:]).xpath("//a/@href")):
            url = urldefrag(urljoin(site.url(page), href.strip())).url
            path = url.removeprefix(site.url(""))
            if url.startswith("http://127.1."):
                site.offsite.add(url)
            elif path.endswith(".html") and path not in site.pages and (root / path[1:]).is_file():
                site.pages.append(path)
    site.nofollow = len(site.pages)  # each page's link to its source
    return site


def synthetic(root: Path, port: int, size: int, offsite_count: int) -> Site:
    """Generate `size` pages with `offsite_count` offsite URLs on 500 hosts.

    One link in ten has a fragment.
    """
    site = Site(root, port, hosts=[loopback_address(n) for n in range(500)])
    site.pages = ["/index.html", *(f"/part{n // 1000}/page{n}.html" for n in range(1, size))]
    offsite = [f"http://{site.hosts[n % 500]}:{port}/paper/{n}" for n in range(offsite_count)]
    site.offsite = set(offsite)
    site.dead_page, site.missing_anchor = "/dead.html", "#lost"
    rng = random.Random(1)
    for n, path in enumerate(site.pages):
        child_pages = site.pages[10 * n + 1 : 10 * n + 11]
        offsite_links = offsite[n * offsite_count // size : (n + 1) * offsite_count // size]
        offsite_links += rng.choices(offsite, k=5 - len(offsite_links))
        anchors = [f"{each}#part{k}" for k, each in enumerate(rng.choices(site.pages, k=5))]
        links = [*child_pages, *offsite_links, *anchors]
        if n == 7:  # one page has the site's two broken links
            links += [site.dead_page, site.pages[1] + site.missing_anchor]
        links += rng.choices(site.pages, k=LINKS_PER_PAGE - len(links))
        _write_page(root / path[1:], f"Page {n}", links)
    return site


def slow_web(root: Path, port: int) -> Site:
    """Generate a site with 10 links to each of 500 hosts, 60 to one more, and 20 that never respond."""
    site = Site(root, port, hosts=[loopback_address(n) for n in range(501)], latency=0.1)
    site.silent_hosts = [loopback_address(n) for n in range(501, 521)]
    counts = dict.fromkeys(site.hosts, 10) | {site.hosts[-1]: 60} | dict.fromkeys(site.silent_hosts, 1)
    links = [f"http://{host}:{port}/paper/{n}" for host, count in counts.items() for n in range(count)]
    random.Random(1).shuffle(links)
    # nginx logs only finished requests, so the silent hosts are verified by finding one in the report.
    site.offsite = {link for link in links if link.split("/")[2].partition(":")[0] not in site.silent_hosts}
    site.dead_page = f"//{site.silent_hosts[0]}:"
    for start in range(0, len(links), LINKS_PER_PAGE):
        site.pages.append(f"/page{start}.html")
        _write_page(root / site.pages[-1][1:], f"Page {start}", links[start : start + LINKS_PER_PAGE])
    _write_page(root / "index.html", "Contents", site.pages)
    site.pages.insert(0, "/index.html")
    return site


def _write_page(file: Path, title: str, links: list[str]) -> None:
    items = [
        f'<p>{_WORDS[n % 13]} {_WORDS[n % 17]} <a href="{link}">link {n}</a>.' for n, link in enumerate(links)
    ]
    parts = (f'<h2 id="part{k}">Part {k}</h2>{"".join(items[k::5])}' for k in range(5))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(
        f"<!doctype html><meta charset=utf-8><title>{title}</title><h1>{title}</h1>{''.join(parts)}"
    )
