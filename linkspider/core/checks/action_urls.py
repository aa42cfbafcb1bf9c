"""Recognises URLs that change something when they are requested, such as logout and delete links."""

import re
from urllib.parse import parse_qsl, unquote

from linkspider.core import urls

_LOGOUT = re.compile(
    r"(?<!b)(?<!cata)(?<!dia)log[-_ ]?o(ut|ff)(?![a-z])|(?<!de)sign[-_ ]?o(ut|ff)(?![a-z])"
    r"|(?<![a-z])(end[-_]?session|abmelden|ausloggen|d[eé]connexion|uitloggen|cerrar[-_]sesi[oó]n)"
)
_ACTION_VERBS = frozenset(
    {"delete", "del", "remove", "destroy", "trash", "purge", "erase", "wipe", "drop", "clear", "reset"}
    | {"cancel", "revoke", "disable", "deactivate", "enable", "activate", "toggle", "ban", "block", "unblock"}
    | {"approve", "reject", "accept", "decline", "confirm", "publish", "unpublish", "restore", "rollback"}
    | {"subscribe", "unsubscribe", "unfollow", "unwatch", "vote", "upvote", "downvote", "impersonate"}
    | {"löschen", "loeschen", "supprimer", "eliminar"}
)
_VERB_AND_OBJECT = re.compile(
    rf"(do)?({'|'.join(sorted(_ACTION_VERBS))})(all|(user|account|post|item|comment|file|entry|record|order|message"
    r"|member|page|cart|cache|password|group|row|image|photo)s?)?"
)
_ACTION_PHRASES = re.compile(
    r"add to cart|mark( \w+){0,2} (un)?read|(close|terminate|leave)( (my )?(account|group))?"
)
_TOKEN_KEY = re.compile(r"token|nonce|[cx]srf|sesskey|^form_?key$")
_ACTION_KEYS = frozenset({"action", "do", "op", "act", "cmd", "task", "method", "_method", "command"})
_READ_ONLY_ACTIONS = frozenset(
    {"", "view", "show", "list", "read", "index", "display", "print", "search", "history", "info", "get"}
    | {"raw", "render", "download", "details", "browse"}
)
# A static file such as reset.css is not an action, whatever its name.
_ASSET_EXTENSIONS = (".css", ".js", ".png", ".gif", ".jpg", ".svg", ".webp", ".ico")
_MAX_COMMAND_WORDS = 3  # as in "delete-my-account"; a longer slug is usually the title of an article


def is_action_url(url: str) -> bool:
    """Return True if the path or query suggests that a logged-in user's request would change something."""
    parsed = urls.parse(url)
    names = (name.partition(";")[0] for name in unquote(parsed.pathname).split("/"))
    segments = [name for name in names if not name.lower().endswith(_ASSET_EXTENSIONS)]
    parameters = parse_qsl(parsed.search[1:], keep_blank_values=True)
    if any(map(_is_command, segments)):
        return True
    return any(_is_action_parameter(key, value) for key, value in parameters)


def is_wayback_save_url(url: str) -> bool:
    """Return True if requesting the URL makes the Wayback Machine save a page, which needs no login."""
    return bool(re.match(r"https?://([\w-]+\.)?archive\.org/save/.", url))


def _is_command(name: str) -> bool:
    """Return True if a path segment or a part of the query reads as a command, like "deleteUser.php"."""
    stem = re.sub(r"\.[a-z]{2,6}$", "", name)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", stem).lower()
    words = re.findall(r"[^\W\d_]+", spaced)
    if len(words) > _MAX_COMMAND_WORDS:
        is_slug = "-" in stem or " " in stem or stem[0].isupper()
        return bool(_ACTION_PHRASES.fullmatch(" ".join(words))) or (words[0] in _ACTION_VERBS and not is_slug)
    return bool(
        _LOGOUT.search(spaced)
        or any(map(_VERB_AND_OBJECT.fullmatch, words))
        or _ACTION_PHRASES.fullmatch(" ".join(words))
    )


def _is_action_parameter(key: str, value: str) -> bool:
    if key.lower() in _ACTION_KEYS:
        return value.lower() not in _READ_ONLY_ACTIONS
    return bool(_TOKEN_KEY.search(key.lower())) or _is_command(key) or _is_command(value)
