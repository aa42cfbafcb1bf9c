"""How people are shown where a link stands on its page."""

import os
from pathlib import Path
from urllib.parse import quote

from linkspider.core.extract.document import Link
from linkspider.core.folders import SiteFolder, to_relative_path
from linkspider.report.model import Occurrence

_MAX_LISTED_LINES = 5
_LINK_KIND_LABELS = {
    "link": "link",
    "archived": "archived link",
    "image-link": "link without text",
    "image": "image",
    "media": "embedded media",
    "frame": "frame",
    "script": "script",
    "style": "file used by a style",
    "stylesheet": "style sheet",
    "sitemap": "sitemap",
    "listed": "sitemap entry",
    "relation": "<link> element",
    "refresh": "page redirect",
}


def describe_link(link: Link) -> str:
    """Its text, or what it is if it has none."""
    name = _LINK_KIND_LABELS[link.kind]
    if not link.text:
        return name
    return f'"{link.text}"' if link.kind in ("link", "image-link") else f'{name} "{link.text}"'


def text_fragment(link: Link) -> str:
    """Added to the page's URL, it scrolls a browser to the link, or to the words just above an image."""
    if link.kind == "link" and link.text:
        prefix = f"{_quote_fragment_text(link.before)}-," if link.before else ""
        return f"#:~:text={prefix}{_quote_fragment_text(link.text)}"
    return f"#:~:text={_quote_fragment_text(link.before)}" if link.before else ""


def deep_link(spot: Occurrence) -> str | None:
    """None for a folder's file."""
    return None if is_in_file(spot) else spot.page.url + text_fragment(spot.link)


def is_in_file(spot: Occurrence) -> bool:
    return spot.page.url.startswith("/")


def format_line_numbers(link: Link) -> str:
    """As it follows a file's name."""
    listed = ", ".join(map(str, link.lines[:_MAX_LISTED_LINES])) + ", …" * (
        len(link.lines) > _MAX_LISTED_LINES
    )
    return listed and f":{listed}"


def page_name(spot: Occurrence) -> str:
    return to_relative_path(spot.page.url) if is_in_file(spot) else spot.page.url


def format_location(spot: Occurrence) -> str:
    return page_name(spot) + format_line_numbers(spot.link)


def path_in_checkout(spot: Occurrence, folder: SiteFolder) -> str:
    """CI services want it from the top of the repository."""
    path, top = folder.root / page_name(spot), Path(os.environ.get("GITHUB_WORKSPACE", "")).resolve()
    return (path.relative_to(top) if path.is_relative_to(top) else path).as_posix()


def _quote_fragment_text(text: str) -> str:
    return quote(text, safe="").replace("-", "%2D")
