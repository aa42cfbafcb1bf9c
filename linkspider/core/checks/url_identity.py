"""What in a URL identifies its page, and how to name a sibling that cannot exist."""

import re
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from linkspider.core import urls

_INDEX_PAGE = re.compile(r"(index|default|home|homepage|main|start|welcome)(\.\w+)*")
_LANGUAGE = re.compile(r"[a-z]{2}([-_]([a-z]{2}|han[st]|latn|\d{3}))?")
_SCRIPT_EXTENSION = re.compile(r"\.(php\d?|aspx?|jsp|cgi|cfm|pl|do|action)$")
_FILE_EXTENSION = re.compile(r"\.(?!s?html?$)[a-z]\w{1,4}$")
_CONTENT_NOUNS = (
    "page|title|article|item|product|post|story|doc|topic|thread|node|news|user|video|event|content"
)
_ID_KEY = re.compile(rf"(({_CONTENT_NOUNS})[-_]?)?id|p|{_CONTENT_NOUNS}|slug|sku")
# These pick a page only where the path does not: /watch?v=7, but not /video/abc?t=42.
_POSSIBLE_ID_KEY = re.compile(r"\w*id|[tv]|name|file|path")
_ENDPOINT = re.compile(
    rf"(watch|view|show|read|get|display|details?|download|profile|{_CONTENT_NOUNS})s?(\.html?)?"
)
_IGNORED_KEY = re.compile(
    r"utm_\w+|\w*cl[ik]*d|\w*sess\w*|sid|mc_\w+|_\w+|ref\w*|source|src|from|lang\w*|hl|locale|sort|order"
    r"|format|print|theme|ver|version|(aff|campaign|partner|promo|track)\w*"
)
_LANDING_WORDS = frozenset({"start", "started", "intro", "overview", "index", "contents", "latest"})
_SECTIONS = frozenset(
    {"archive", "archives", "articles", "blog", "docs", "documentation", "help", "library", "news", "posts"}
    | {"products", "publications", "resources", "shop", "support"}
)
_ERROR_PATH = re.compile(r"(?<![a-z0-9])(404|error\w*|\w*not[-_]?found|missing|gone|oops|search)(?![a-z0-9])")
_YEAR = re.compile(r"(19|20)\d\d")


class ProbeTarget(NamedTuple):
    url: str
    cache_key: str  # the same for all URLs that this sibling speaks for
    may_be_same_page: bool  # the server may well ignore the part that was made up


def split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unquote(text).lower())


def _id_parameters(url: str) -> dict[str, str]:
    parsed = urls.parse(url)
    given = {
        key: value for key, value in parse_qsl(parsed.search[1:]) if not _IGNORED_KEY.fullmatch(key.lower())
    }
    if given.get("page") in ("0", "1"):
        del given["page"]
    path = parsed.pathname.lower()
    is_script = bool(_SCRIPT_EXTENSION.search(path))
    if not given or (_FILE_EXTENSION.search(path) and not is_script):
        return {}
    if named := _filter_by_key(given, _ID_KEY):
        return named
    if is_script or _ENDPOINT.fullmatch(path.rstrip("/").rpartition("/")[2]):
        return _filter_by_key(given, _POSSIBLE_ID_KEY) or (given if is_script else {})
    return {}


def _filter_by_key(parameters: dict[str, str], keys: re.Pattern[str]) -> dict[str, str]:
    return {key: value for key, value in parameters.items() if keys.fullmatch(key.lower())}


def _path_segments(url: str) -> list[str]:
    return [name for name in unquote(urls.parse(url).pathname).lower().split("/") if name]


def _significant_segments(url: str) -> list[str]:
    """The path without the endings that only say "the front page of this folder"."""
    segments = _path_segments(url)
    while segments and _INDEX_PAGE.fullmatch(segments[-1]):
        segments.pop()
    return [] if all(map(_LANGUAGE.fullmatch, segments)) else segments


def is_root_url(url: str) -> bool:
    is_top = re.fullmatch(r"/((index|default)\.\w+)?", urls.parse(url).pathname.lower())
    return bool(is_top) and not _id_parameters(url)


def is_home_page(url: str) -> bool:
    """Of a whole site, under any of its usual names and in any language."""
    return not (_significant_segments(url) or _id_parameters(url))


def is_parent_section(destination: str, url: str) -> bool:
    """Whether it is the front page of a folder that holds `url`, or of a section that lies higher."""
    upper, lower = _significant_segments(destination), _significant_segments(url)
    is_higher = 0 < len(upper) < len(lower) and (lower[: len(upper)] == upper or upper[-1] in _SECTIONS)
    return is_higher and not keeps_identity(url, destination)


def is_error_url(url: str) -> bool:
    return bool(_ERROR_PATH.search(unquote(urls.parse(url).pathname + urls.parse(url).hash).lower()))


def keeps_identity(url: str, destination: str) -> bool:
    """Whether a redirect's destination, with its fragment, still names what the link named."""
    segments, arrived = _significant_segments(url), _path_segments(destination)
    if picking := _id_parameters(url):
        keeps_name = segments == arrived != [] and _is_slug_or_id(segments[-1])
        values = set(split_words(" ".join(picking.values())))
        return keeps_name or values <= set(_distinctive_words(url, destination, 0))
    if not segments or arrived[: len(segments)] == segments:
        return True
    shared = next(
        (n for n, pair in enumerate(zip(segments, arrived, strict=False)) if pair[0] != pair[1]), len(arrived)
    )
    name = split_words(re.sub(r"\.[a-z]\w{1,4}$", "", segments[-1]))
    there = _distinctive_words(url, destination, shared)
    squashed = "".join(name)
    return (
        set(name) <= set(there)
        or (len(squashed) >= 5 and squashed in "".join(there))
        or any(_is_id(word) and len(word) >= 3 and word in there for word in name)
        or _keeps_id_before_slug(segments, destination)
        or _only_changes_slug(segments, arrived)
    )


def _is_slug_or_id(segment: str) -> bool:
    return not _SCRIPT_EXTENSION.search(segment) and (_is_slug(segment) or _is_id(segment))


def _is_slug(segment: str) -> bool:
    words = split_words(re.sub(r"\.\w+$", "", segment))
    is_landing = words[:1] == ["all"] or not _LANDING_WORDS.isdisjoint(words)
    return len(words) > 1 and not is_landing and not _ERROR_PATH.search(segment)


def _only_changes_slug(segments: list[str], arrived: list[str]) -> bool:
    """No server sends all its lost to one article: the folder is the id, whatever it looks like."""
    return len(segments) > 2 and segments[:-1] == arrived[:-1] and _is_slug(arrived[-1])


def _distinctive_words(url: str, destination: str, segments_shared: int) -> list[str]:
    parsed = urls.parse(destination)
    path = "/".join(_path_segments(destination)[segments_shared:])
    # An error page that is told the path it was asked for does not keep it.
    is_error = _ERROR_PATH.search(path + parsed.hash.partition("?")[0].lower())
    query = "" if is_error else parsed.search + parsed.hash
    new_labels = set(split_words(parsed.hostname)) - set(split_words(urls.get_host(url)))
    return [*split_words(path), *split_words(query), *(label for label in new_labels if not label.isdigit())]


def _is_id(word: str) -> bool:
    if word.isdigit():
        return not _YEAR.fullmatch(word)
    return len(word) >= 6 and sum(map(str.isdigit, word)) >= 2 and word.isalnum()


def _id_before_slug(segments: list[str]) -> str | None:
    is_date = any(_YEAR.fullmatch(segment) for segment in segments[-4:-2])
    return segments[-2] if len(segments) > 1 and _is_id(segments[-2]) and not is_date else None


def _keeps_id_before_slug(segments: list[str], destination: str) -> bool:
    """As in /questions/123/old-title, where the title is decoration."""
    number, arrived = _id_before_slug(segments), _path_segments(destination)
    if number is None or number not in arrived:
        return False
    if arrived[-1] != number:
        return not (_INDEX_PAGE.fullmatch(arrived[-1]) or _ERROR_PATH.search(arrived[-1]))
    # A small number that ends in a slash is a version or a chapter: /docs/3/.
    return len(number) >= 4 or not urls.parse(destination).pathname.endswith("/")


def make_probe_target(url: str, nonce: int) -> ProbeTarget:
    parsed = urls.parse(url)
    if picking := _id_parameters(url):
        pairs = (pair.partition("=") for pair in parsed.search[1:].split("&"))
        query = "&".join(
            key + sign + (_nonexistent_name(value, nonce) if unquote(key) in picking else value)
            for key, sign, value in pairs
        )
        page = parsed.origin + parsed.pathname
        return ProbeTarget(f"{page}?{query}", f"{page}?{'&'.join(sorted(picking))}", True)
    path = re.sub(r"/(index|default)\.\w+$", "/", parsed.pathname)
    folder, _, name = path.rstrip("/").rpartition("/")
    ending = re.search(r"\.[a-zA-Z]\w{1,4}$", name)
    suffix = "/" if path.endswith("/") and name else ending[0] if ending else ""
    family = f"{parsed.origin}{folder}/"
    made_up = _nonexistent_name(name.removesuffix(suffix), nonce)
    return ProbeTarget(family + made_up + suffix, family, _id_before_slug(_path_segments(url)) is not None)


def _nonexistent_name(like: str, nonce: int) -> str:
    """A number for a number: a route that takes ids would turn letters away before looking."""
    if like.isdigit():
        return str(900_000_000 + nonce % 100_000_000)
    return "".join(chr(ord("a") + byte % 26) for byte in sha256(str(nonce).encode()).digest()[:16])


def is_same_destination(destination: str, other: str) -> bool:
    """Whether two redirects end at one page. An error page's query often echoes what was asked for."""
    first, second = urls.parse(destination), urls.parse(other)
    if (first.origin, first.pathname) != (second.origin, second.pathname):
        return False
    if _ERROR_PATH.search(first.pathname.lower()):
        return True
    same_route = first.hash.partition("?")[0] == second.hash.partition("?")[0]
    return same_route and _id_parameters(destination) == _id_parameters(other)
