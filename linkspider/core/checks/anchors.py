"""Whether a link's fragment finds its place on a page."""

import re
from collections.abc import Callable, Mapping, Set
from typing import NamedTuple
from urllib.parse import unquote

from linkspider.core import urls
from linkspider.core.checks.outcome import Outcome, Reason, Verdict
from linkspider.core.folders import is_file_url, is_markdown

MAX_META_REFRESHES = 5
# Code forges give the ids of user content a prefix, and make line anchors and others by script.
_CODE_HOSTS = frozenset({"github.com", "gist.github.com", "gitlab.com", "codeberg.org"})
_USER_CONTENT_PREFIX = "user-content-"
_LINE_ANCHOR = re.compile(r"L\d+(C\d+)?(-L?\d+(C\d+)?)?|readme")


class PageAnchors(NamedTuple):
    names: Set[str]
    script_names: Set[str] = frozenset()
    scripted: bool = False
    refresh: str | None = None


def required_anchor(fragment: str) -> str | None:
    """The part of a fragment that must exist on the page, if any must."""
    name = fragment.partition(":~:")[0]
    return None if name.lower() in ("", "top") or name.startswith(("/", "!")) else name


def check_anchor(name: str, page_url: str, anchors: PageAnchors) -> Reason | None:
    spellings = {name, unquote(name)}
    if not spellings.isdisjoint(anchors.names):
        return None
    if any(_USER_CONTENT_PREFIX + each in anchors.names for each in (*spellings, unquote(name).lower())):
        return None
    if is_file_url(page_url) and is_markdown(page_url) and _LINE_ANCHOR.fullmatch(name):
        return None
    if urls.get_host(page_url) in _CODE_HOSTS:
        if _LINE_ANCHOR.fullmatch(name):
            return None
        shows_document = any(each.startswith(_USER_CONTENT_PREFIX) for each in anchors.names)
        return (
            Reason.MISSING_ANCHOR if shows_document and not re.search(r"\d", name) else Reason.SCRIPTED_ANCHOR
        )
    # "#page=2" and its like are messages to a script.
    if anchors.scripted or "=" in name or not spellings.isdisjoint(anchors.script_names):
        return Reason.SCRIPTED_ANCHOR
    return Reason.MISSING_ANCHOR


class AnchorChecker:
    """Holds the fragments of links against the pages that were read."""

    def __init__(
        self, outcomes: Mapping[str, Outcome], anchors_at: Callable[[str], PageAnchors | None]
    ) -> None:
        """`anchors_at` gives None for a URL that is no HTML page, or was not read."""
        self._outcomes = outcomes
        self._get_anchors = anchors_at

    def find_error(self, url: str, fragment: str) -> tuple[str, Outcome] | None:
        """The URL and the outcome of the anchor's own record, if it needs one."""
        name = required_anchor(fragment)
        reason = None if name is None else self._check_through_refreshes(url, name)
        if reason is None:
            return None
        page = self._outcomes[url]
        return f"{url}#{name}", Outcome(reason, page.status, page.method, page.final_url)

    def _check_through_refreshes(self, url: str, name: str) -> Reason | None:
        """A page that refreshes to another is a redirect on a host that has none."""
        for _ in range(MAX_META_REFRESHES + 1):
            outcome = self._outcomes.get(url)
            if outcome is None or outcome.verdict is not Verdict.OK or not outcome.keeps_fragment:
                return None
            url = outcome.final_url or url
            anchors = self._get_anchors(url)
            reason = None if anchors is None else check_anchor(name, url, anchors)
            if reason is None or anchors is None or anchors.refresh in (None, url):
                break
            url = anchors.refresh or url
        return reason
