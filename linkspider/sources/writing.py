"""A URL as it must be written to stand in a target's place."""

import re
from html import escape
from urllib.parse import quote

from linkspider.sources.dialect import without_punctuation
from linkspider.sources.targets import Syntax, Target

# No syntax has room for these as they are, and every server reads their escapes alike.
_NEVER_PLAIN = re.compile(r"""[\x00-\x20\x7f"<>\\`|{}]""")
_WHOLE_IN_RST_PROSE = re.compile(r"[\w:/&=%+.~-]*(\?[\w:/&=%+.~-]*)?(#[\w.-]*)?(?<=[/=+a-zA-Z0-9])", re.ASCII)
_FRAGMENT = re.compile(r"(?<![&\\])#.*")
_LIKE_AN_ENTITY = re.compile(r"&(?=#?\w+;)")


def rewritten(href: str, target: Target, old: str) -> tuple[str, str]:
    """The text to put in place of `old`, and the href that it stands for. A kept fragment keeps its bytes."""
    url, mark, fragment = href.partition("#")
    kept = _FRAGMENT.search(old) if target.href.endswith(f"#{fragment}") and mark else None
    if kept:
        return _written(_fitted(url), kept[0], target.syntax, old), _fitted(url) + mark + fragment
    href = _fitted(href)
    if target.syntax is Syntax.BARE and without_punctuation(href) != href:
        has_empty_query = href.find("?") == len(href) - 1
        href = href[:-1] if has_empty_query else f"{href[:-1]}%{ord(href[-1]):02X}"
    return _written(href, "", target.syntax, old), href


def _fitted(url: str) -> str:
    return _NEVER_PLAIN.sub(lambda character: quote(character[0]), url)


def _written(url: str, tail: str, syntax: Syntax, old: str) -> str:
    match syntax:
        case Syntax.UNQUOTED if "=" in url and "=" not in old:
            return f'"{escape(url)}{tail}"'
        case Syntax.QUOTED | Syntax.UNQUOTED:
            url = escape(url)
        case Syntax.DESTINATION | Syntax.BRACKETED:
            url = url.replace("&", "&amp;") if "&amp;" in old else _LIKE_AN_ENTITY.sub("&amp;", url)
            url = url if syntax is Syntax.BRACKETED or _is_balanced(url) else re.sub(r"([()])", r"\\\1", url)
        case Syntax.RST if url.endswith("_") and not tail:
            return f"{url[:-1]}\\_"
        case Syntax.RST_BARE if not _WHOLE_IN_RST_PROSE.fullmatch(url + tail):
            return f"`<{_written(url, tail, Syntax.RST, old)}>`__"
    return url + tail


def _is_balanced(url: str) -> bool:
    depth = 0
    for parenthesis in re.findall(r"[()]", url):
        depth += 1 if parenthesis == "(" else -1
        if depth < 0:
            return False
    return depth == 0
