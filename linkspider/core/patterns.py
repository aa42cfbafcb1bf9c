"""Globs over URLs, as the settings write them."""

import re
from collections.abc import Iterable
from fnmatch import translate
from urllib.parse import unquote

from linkspider.core.folders import is_file_url, to_display_url
from linkspider.core.urls import parse

_PATTERN_START = re.compile(r"[/*?\[]|[a-z]+\*?:(?!\d)|https?\*")


def is_pattern(text: str) -> bool:
    return bool(_PATTERN_START.match(text))


def specificity(pattern: str) -> int:
    """Of several patterns that match, the one with the longest path holds."""
    return len(pattern if "://" not in pattern else "/" + pattern.partition("://")[2].partition("/")[2])


def validate_pattern(pattern: str) -> str:
    if not is_pattern(pattern):
        raise ValueError(
            f"the pattern {pattern!r} can match no URL: start it with '/' for a path,"
            " or with 'https://' or '*' for a whole URL"
        )
    return pattern


def _expand_globs(pattern: str) -> list[str]:
    """The pattern itself, and what people mean by a folder or a bare server."""
    if pattern.endswith("/") and pattern != "/":
        return [pattern + "*"]
    if "://" in pattern and pattern.count("/") == 2:
        return [pattern, pattern + "/"]
    return [pattern]


def _compile_globs(patterns: list[str]) -> re.Pattern[str] | None:
    globs = [glob for pattern in patterns for glob in _expand_globs(pattern)]
    return re.compile("|".join(map(translate, globs))) if globs else None


class UrlMatcher:
    """Matches a URL against any of some globs, both as it is sent and with its escapes decoded."""

    def __init__(self, patterns: Iterable[str]) -> None:
        listed = list(patterns)
        self._url_regex = _compile_globs([pattern for pattern in listed if not pattern.startswith("/")])
        self._path_regex = _compile_globs([pattern for pattern in listed if pattern.startswith("/")])

    def match_whole(self, text: str) -> bool:
        """For an href that is no URL, and so has no path."""
        return bool(self._url_regex and _matches(self._url_regex, text))

    def match_path(self, path: str) -> bool:
        """For a folder's file, whose URL is just a path."""
        return self.match_whole(path) or bool(self._path_regex and _matches(self._path_regex, path))

    def match(self, url: str) -> bool:
        if (self._url_regex or self._path_regex) and is_file_url(url):
            return self.match_path(to_display_url(url)) or self.match_path(parse(url).pathname)
        if self.match_whole(url):
            return True
        if not self._path_regex:
            return False
        parsed = parse(url)
        return _matches(self._path_regex, parsed.pathname) or _matches(
            self._path_regex, parsed.pathname + parsed.search
        )


def _matches(regex: re.Pattern[str], text: str) -> bool:
    return bool(regex.match(text) or regex.match(unquote(text)))
