"""A URL as it must be written to stand in a target's place."""

import re
from html import escape
from urllib.parse import quote

from linkspider.core.markup.gfm import strip_trailing_punctuation
from linkspider.core.markup.targets import LinkTarget, TargetSyntax

# No syntax has room for these as they are, and every server reads their escapes alike.
_UNSAFE_CHARACTER = re.compile(r"""[\x00-\x20\x7f"<>\\`|{}]""")
_SAFE_BARE_RST_URL = re.compile(r"[\w:/&=%+.~-]*(\?[\w:/&=%+.~-]*)?(#[\w.-]*)?(?<=[/=+a-zA-Z0-9])", re.ASCII)
_FRAGMENT = re.compile(r"(?<![&\\])#.*")
_AMBIGUOUS_AMPERSAND = re.compile(r"&(?=#?\w+;)")


def format_replacement(href: str, target: LinkTarget, old: str) -> tuple[str, str]:
    """The text to put in place of `old`, and the href that it stands for. A kept fragment keeps its bytes."""
    url, mark, fragment = href.partition("#")
    kept = _FRAGMENT.search(old) if target.href.endswith(f"#{fragment}") and mark else None
    if kept:
        return _escape_for_syntax(_quote_unsafe(url), kept[0], target.syntax, old), _quote_unsafe(
            url
        ) + mark + fragment
    href = _quote_unsafe(href)
    if target.syntax is TargetSyntax.BARE and strip_trailing_punctuation(href) != href:
        has_empty_query = href.find("?") == len(href) - 1
        href = href[:-1] if has_empty_query else f"{href[:-1]}%{ord(href[-1]):02X}"
    return _escape_for_syntax(href, "", target.syntax, old), href


def _quote_unsafe(url: str) -> str:
    return _UNSAFE_CHARACTER.sub(lambda character: quote(character[0]), url)


def _escape_for_syntax(url: str, tail: str, syntax: TargetSyntax, old: str) -> str:
    match syntax:
        case TargetSyntax.UNQUOTED if "=" in url and "=" not in old:
            return f'"{escape(url)}{tail}"'
        case TargetSyntax.QUOTED | TargetSyntax.UNQUOTED:
            url = escape(url)
        case TargetSyntax.DESTINATION | TargetSyntax.BRACKETED:
            url = url.replace("&", "&amp;") if "&amp;" in old else _AMBIGUOUS_AMPERSAND.sub("&amp;", url)
            url = (
                url
                if syntax is TargetSyntax.BRACKETED or _has_balanced_parentheses(url)
                else re.sub(r"([()])", r"\\\1", url)
            )
        case TargetSyntax.RST if url.endswith("_") and not tail:
            return f"{url[:-1]}\\_"
        case TargetSyntax.RST_BARE if not _SAFE_BARE_RST_URL.fullmatch(url + tail):
            return f"`<{_escape_for_syntax(url, tail, TargetSyntax.RST, old)}>`__"
    return url + tail


def _has_balanced_parentheses(url: str) -> bool:
    depth = 0
    for parenthesis in re.findall(r"[()]", url):
        depth += 1 if parenthesis == "(" else -1
        if depth < 0:
            return False
    return depth == 0
