"""How people are shown where a link stands on its page."""

import os
from pathlib import Path
from urllib.parse import quote

from linkspider.extract.document import Link
from linkspider.folders import Folder, file_name
from linkspider.report.model import Spot

_LINES_LISTED = 5
_NAME_BY_KIND = {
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


def described(link: Link) -> str:
    """Its text, or what it is if it has none."""
    name = _NAME_BY_KIND[link.kind]
    if not link.text:
        return name
    return f'"{link.text}"' if link.kind in ("link", "image-link") else f'{name} "{link.text}"'


def text_fragment(link: Link) -> str:
    """Added to the page's URL, it scrolls a browser to the link, or to the words just above an image."""
    if link.kind == "link" and link.text:
        prefix = f"{_term(link.before)}-," if link.before else ""
        return f"#:~:text={prefix}{_term(link.text)}"
    return f"#:~:text={_term(link.before)}" if link.before else ""


def url_of(spot: Spot) -> str | None:
    """None for a folder's file."""
    return None if is_in_file(spot) else spot.page.url + text_fragment(spot.link)


def is_in_file(spot: Spot) -> bool:
    return spot.page.url.startswith("/")


def lines_of(link: Link) -> str:
    """As it follows a file's name."""
    listed = ", ".join(map(str, link.lines[:_LINES_LISTED])) + ", …" * (len(link.lines) > _LINES_LISTED)
    return listed and f":{listed}"


def page_of(spot: Spot) -> str:
    return file_name(spot.page.url) if is_in_file(spot) else spot.page.url


def place_of(spot: Spot) -> str:
    return page_of(spot) + lines_of(spot.link)


def path_in_checkout(spot: Spot, folder: Folder) -> str:
    """CI services want it from the top of the repository."""
    path, top = folder.root / page_of(spot), Path(os.environ.get("GITHUB_WORKSPACE", "")).resolve()
    return (path.relative_to(top) if path.is_relative_to(top) else path).as_posix()


def _term(text: str) -> str:
    return quote(text, safe="").replace("-", "%2D")
