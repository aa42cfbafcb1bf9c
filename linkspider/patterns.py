"""Globs over URLs, as the settings write them."""

import re
from collections.abc import Iterable
from fnmatch import translate
from urllib.parse import unquote

from linkspider.folders import is_file_url, shown
from linkspider.urls import parts

_CAN_MATCH = re.compile(r"[/*?\[]|[a-z]+\*?:(?!\d)|https?\*")


def is_pattern(text: str) -> bool:
    return bool(_CAN_MATCH.match(text))


def specificity(pattern: str) -> int:
    """Of several patterns that match, the one with the longest path holds."""
    return len(pattern if "://" not in pattern else "/" + pattern.partition("://")[2].partition("/")[2])


def checked_pattern(pattern: str) -> str:
    if not is_pattern(pattern):
        raise ValueError(
            f"the pattern {pattern!r} can match no URL: start it with '/' for a path,"
            " or with 'https://' or '*' for a whole URL"
        )
    return pattern


def _globs(pattern: str) -> list[str]:
    """The pattern itself, and what people mean by a folder or a bare server."""
    if pattern.endswith("/") and pattern != "/":
        return [pattern + "*"]
    if "://" in pattern and pattern.count("/") == 2:
        return [pattern, pattern + "/"]
    return [pattern]


def _compiled(patterns: list[str]) -> re.Pattern[str] | None:
    globs = [glob for pattern in patterns for glob in _globs(pattern)]
    return re.compile("|".join(map(translate, globs))) if globs else None


class Patterns:
    """Matches a URL against any of some globs, both as it is sent and with its escapes decoded."""

    def __init__(self, patterns: Iterable[str]) -> None:
        listed = list(patterns)
        self._whole = _compiled([pattern for pattern in listed if not pattern.startswith("/")])
        self._path = _compiled([pattern for pattern in listed if pattern.startswith("/")])

    def match_whole(self, text: str) -> bool:
        """For an href that is no URL, and so has no path."""
        return bool(self._whole and _matches(self._whole, text))

    def match_path(self, path: str) -> bool:
        """For a folder's file, whose URL is just a path."""
        return self.match_whole(path) or bool(self._path and _matches(self._path, path))

    def match(self, url: str) -> bool:
        if (self._whole or self._path) and is_file_url(url):
            return self.match_path(shown(url)) or self.match_path(parts(url).pathname)
        if self.match_whole(url):
            return True
        if not self._path:
            return False
        parsed = parts(url)
        return _matches(self._path, parsed.pathname) or _matches(self._path, parsed.pathname + parsed.search)


def _matches(regex: re.Pattern[str], text: str) -> bool:
    return bool(regex.match(text) or regex.match(unquote(text)))
