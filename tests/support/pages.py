"""Reads a page's text the way a crawl reads its bytes."""

from linkspider.extract.html import Served, read_served


def read_html(text, url, encoding="utf-8", ignore_selectors=()):
    return read_served(Served(url, text.encode(errors="ignore"), "utf-8", False, encoding), ignore_selectors)
