"""A URL as it must be written to stand in a target's place."""

import re
from html import escape
from urllib.parse import quote

from linkspider.sources.dialect import without_punctuation
from linkspider.sources.targets import Syntax

# No syntax has room for these as they are, and every server reads their escapes alike.
_NEVER_PLAIN = re.compile(r"""[\x00-\x20\x7f"<>\\`|{}]""")
_WHOLE_IN_RST_PROSE = re.compile(r"[\w:/&=%+.~-]*(\?[\w:/&=%+.~-]*)?(#[\w.-]*)?(?<=[/=+a-zA-Z0-9])", re.ASCII)
_LIKE_AN_ENTITY = re.compile(r"&(?=#?\w+;)")


def fitted(url: str, syntax: Syntax) -> str:
    """The same address, with what cannot stand there percent-encoded."""
    url = _NEVER_PLAIN.sub(lambda character: quote(character[0]), url)
    if syntax is Syntax.BARE and without_punctuation(url) != url:
        return (
            url.removesuffix("?")
            if url.count("?") == 1 and url[-1] == "?"
            else f"{url[:-1]}%{ord(url[-1]):02X}"
        )
    return url


def written(url: str, syntax: Syntax, old: str) -> str:
    """Takes a `fitted` URL, and the text that it replaces."""
    match syntax:
        case Syntax.QUOTED:
            return escape(url)
        case Syntax.UNQUOTED:
            return escape(url) if "=" not in url or "=" in old else f'"{escape(url)}"'
        case Syntax.DESTINATION | Syntax.BRACKETED:
            url = url.replace("&", "&amp;") if "&amp;" in old else _LIKE_AN_ENTITY.sub("&amp;", url)
            return url if syntax is Syntax.BRACKETED or _is_balanced(url) else re.sub(r"([()])", r"\\\1", url)
        case Syntax.RST if url.endswith("_"):
            return f"{url[:-1]}\\_"
        case Syntax.RST_BARE if not _WHOLE_IN_RST_PROSE.fullmatch(url):
            return f"`<{written(url, Syntax.RST, old)}>`__"
    return url


def _is_balanced(url: str) -> bool:
    depth = 0
    for parenthesis in re.findall(r"[()]", url):
        depth += 1 if parenthesis == "(" else -1
        if depth < 0:
            return False
    return depth == 0
