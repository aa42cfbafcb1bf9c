"""How people are shown where a link stands on its page."""

from urllib.parse import quote

from linkspider.extract.document import Link
from linkspider.report.model import Spot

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


def url_of(spot: Spot) -> str:
    return spot.page.url + text_fragment(spot.link)


def _term(text: str) -> str:
    return quote(text, safe="").replace("-", "%2D")
