"""Whether a link's fragment finds its place on a page."""

import re
from collections.abc import Set
from typing import NamedTuple
from urllib.parse import unquote

from linkspider import urls
from linkspider.judge.outcome import Reason

# Code forges give the ids of user content a prefix, and make line anchors and others by script.
_FORGES = frozenset({"github.com", "gist.github.com", "gitlab.com", "codeberg.org"})
_USER_CONTENT = "user-content-"
_LINE_ANCHOR = re.compile(r"L\d+(C\d+)?(-L?\d+(C\d+)?)?|readme")


class Anchors(NamedTuple):
    names: Set[str]
    script_names: Set[str] = frozenset()
    scripted: bool = False


def anchor_named(fragment: str) -> str | None:
    """The part of a fragment that must exist on the page, if any must."""
    name = fragment.partition(":~:")[0]
    return None if name.lower() in ("", "top") or name.startswith(("/", "!")) else name


def anchor_fault(name: str, page_url: str, anchors: Anchors) -> Reason | None:
    spellings = {name, unquote(name)}
    if not spellings.isdisjoint(anchors.names):
        return None
    if any(_USER_CONTENT + each in anchors.names for each in (*spellings, unquote(name).lower())):
        return None
    if urls.host_of(page_url) in _FORGES:
        if _LINE_ANCHOR.fullmatch(name):
            return None
        shows_document = any(each.startswith(_USER_CONTENT) for each in anchors.names)
        return Reason.MISSING_ANCHOR if shows_document and not re.search(r"\d", name) else Reason.SCRIPTED_ANCHOR
    # "#page=2" and its like are messages to a script.
    if anchors.scripted or "=" in name or not spellings.isdisjoint(anchors.script_names):
        return Reason.SCRIPTED_ANCHOR
    return Reason.MISSING_ANCHOR
