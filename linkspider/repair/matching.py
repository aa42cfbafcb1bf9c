"""Which finding a link target in a source file stands for, and how its new URL is spelled there."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote

from linkspider.core import urls
from linkspider.core.folders import HTML_EXTENSIONS
from linkspider.core.markup.targets import LinkTarget, TargetRole
from linkspider.repair.advice import Finding
from linkspider.repair.sources import SourceFile

# Generators escape these or not, as they see fit. An escaped "/", "&" or "=" means something else.
_OPTIONAL_ESCAPES = re.compile(r"%(?:2[0-27-9A]|3[CE]|5[B-E]|60|7[B-E]|[89A-F][0-9A-F])", re.IGNORECASE)


class TargetMatch(NamedTuple):
    target: LinkTarget
    finding: Finding
    page_url: str | None = None  # what it was resolved against, unless it is absolute


class FindingMatcher:
    def __init__(self, findings: Iterable[Finding], site_url: str | None) -> None:
        """`site_url` is where the sources are published, if that is known."""
        self._site_url = site_url
        self._by_url = {finding.url: finding for finding in findings}
        self._by_normalized_url = {_normalize_escapes(url): finding for url, finding in self._by_url.items()}
        self._by_archive_url = {
            each.archive_url: url for url, each in self._by_url.items() if each.archive_url
        }

    def find_already_archived(self, targets: list[LinkTarget]) -> set[str]:
        """The findings whose copies these are."""
        hrefs = {target.href.partition("#")[0] for target in targets}
        return {self._by_archive_url[href] for href in hrefs if href in self._by_archive_url}

    def find_matches(self, source: SourceFile, targets: list[LinkTarget]) -> Iterator[TargetMatch]:
        has_base = any(target.role is TargetRole.BASE for target in targets)
        for target in (each for each in targets if each.role is not TargetRole.BASE):
            href = urls.strip_href(target.href).partition("#")[0]
            if urls.is_valid(href) or href.startswith("//"):
                url = urls.resolve(self._site_url or "https://example.org/", href)
                if finding := self._lookup_finding(url, target):
                    yield TargetMatch(target, finding)
            elif href and self._site_url and not has_base:
                yield from self._match_relative(target, href, source.name, self._site_url)

    def _match_relative(
        self, target: LinkTarget, href: str, name: str, site_url: str
    ) -> Iterator[TargetMatch]:
        """A file's URL is a guess, so a link that depends on it counts only where the crawl found it."""
        for page_url in [site_url] if href.startswith("/") else _guess_page_urls(name, site_url):
            finding = self._lookup_finding(urls.resolve(page_url, href), target)
            if finding and (href.startswith("/") or page_url in finding.parents):
                yield TargetMatch(target, finding, page_url)
                return

    def _lookup_finding(self, url: str | None, target: LinkTarget) -> Finding | None:
        if url is None:
            return None
        return self._by_url.get(url) or (
            None if target.syntax.is_html else self._by_normalized_url.get(_normalize_escapes(url))
        )


def build_href(match: TargetMatch, new_url: str) -> str:
    """A relative link stays relative. The link's fragment is kept, unless a redirect named another."""
    old, new = urls.strip_href(match.target.href), urls.parse(new_url)
    fragment = new.hash or "".join(old.partition("#")[1:])
    if match.page_url is None or new.origin != urls.get_origin(match.page_url) or "//" in new.pathname:
        return new.href.partition("#")[0] + fragment
    path = new.pathname if old.startswith("/") else _relative_path(new.pathname, match.page_url)
    return path + new.search + fragment


def _relative_path(path: str, page_url: str) -> str:
    folder, name = posixpath.split(path)
    relative = f"{posixpath.relpath(folder, posixpath.dirname(urls.parse(page_url).pathname))}/{name}"
    return relative.removeprefix("./") if name and ":" not in name else relative


def _guess_page_urls(name: str, site_url: str) -> list[str]:
    url = urls.resolve(site_url, f"./{quote(name, errors='surrogateescape')}")
    if url is None or not name.lower().endswith(HTML_EXTENSIONS):
        return []
    return [url, re.sub(r"(?<=/)index\.html?$|\.html$", "", url)]


def _normalize_escapes(url: str) -> str:
    return _OPTIONAL_ESCAPES.sub(lambda escape: unquote(escape[0], "latin-1"), url).replace("&amp;", "&")
