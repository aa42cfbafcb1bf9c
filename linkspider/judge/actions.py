"""URLs that do something when a logged-in user opens them."""

import re
from urllib.parse import parse_qsl, unquote

from linkspider import urls

_LEAVING = re.compile(
    r"(?<![a-z])((log|sign)[-_ ]?(out|off)|end[-_]?session|abmelden|ausloggen|d[eé]connexion|uitloggen"
    r"|cerrar[-_]sesi[oó]n)|userlogout"
)
_VERBS = frozenset(
    {"delete", "del", "remove", "destroy", "trash", "purge", "erase", "wipe", "drop", "clear", "reset"}
    | {"cancel", "revoke", "disable", "deactivate", "enable", "activate", "toggle", "ban", "block", "unblock"}
    | {"approve", "reject", "accept", "decline", "confirm", "publish", "unpublish", "restore", "rollback"}
    | {"subscribe", "unsubscribe", "unfollow", "unwatch", "vote", "upvote", "downvote", "impersonate"}
    | {"löschen", "loeschen", "supprimer", "eliminar"}
)
_TOKEN_KEY = re.compile(r"token|nonce|[cx]srf|sesskey|^form_?key$")
_ACTION_KEYS = frozenset({"action", "do", "op", "act", "cmd", "task", "method", "_method", "command"})
_ACTIONS_THAT_ONLY_SHOW = frozenset(
    {"", "view", "show", "list", "read", "index", "display", "print", "search", "history", "info", "get"}
    | {"raw", "render", "download", "details", "browse"}
)
_ASSETS = (".css", ".js", ".png", ".gif", ".jpg", ".svg", ".webp", ".ico")  # reset.css does nothing
_LONGEST_COMMAND = 3  # words in "delete-my-account"; a longer slug is the title of an article


def is_action(url: str) -> bool:
    parsed = urls.parts(url)
    segments = [name for name in unquote(parsed.pathname).split("/") if not name.lower().endswith(_ASSETS)]
    parameters = parse_qsl(parsed.search[1:], keep_blank_values=True)
    return any(map(_is_command, segments)) or any(_is_acting(*parameter) for parameter in parameters)


def _is_command(name: str) -> bool:
    stem = re.sub(r"\.[a-z]{2,6}$", "", name)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", stem).lower()
    words = re.findall(r"[^\W\d_]+", spaced)
    if len(words) > _LONGEST_COMMAND:
        return False
    return bool(_LEAVING.search(spaced) or _VERBS.intersection(words)) or words == ["add", "to", "cart"]


def _is_acting(key: str, value: str) -> bool:
    if key.lower() in _ACTION_KEYS:
        return value.lower() not in _ACTIONS_THAT_ONLY_SHOW
    return bool(_TOKEN_KEY.search(key.lower())) or _is_command(key) or _is_command(value)
