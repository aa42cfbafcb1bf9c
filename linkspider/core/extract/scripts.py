"""Finds out, without running them, which fragments a page's scripts may give a meaning to."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from linkspider.core.extract.document import ANY_FRAGMENT

_ID = re.compile(r"""\bid(?:\\?["'])?\s*[=:,]\s*\\?["'`]([^"'`\\\s<>]{1,100})""")
_NAVIGATION = re.compile(r"location(?:\.href)?\s*=(?!=)|location\.(?:replace|assign)\s*\(")
# Many themes listen for hashchange only to scroll to an ordinary anchor, or to focus or reveal it.
_ANCHOR_HELPER = re.compile(r"scroll(?!to\(\s*0)|focus|checked|\.open\b", re.IGNORECASE)
_CODE_HOST_SOFTWARE = re.compile(r"GitLab$|go, ?git, ?self-hosted, ?(?:gitea|gogs)$|git,forge,forgejo$")
_MAX_REDIRECT_PAGE_TEXT = 500  # characters; a longer page that navigates has something like a language menu


def extract_script_anchors(tree: LexborHTMLParser, scripts: list[LexborNode]) -> frozenset[str]:
    """Return the ids that the page's scripts may add, and ANY_FRAGMENT if they handle any fragment."""
    sources = [script.text() for script in scripts]
    anchors = {name for source in sources for name in _ID.findall(source)}
    # JSON may hold ids, but it does not run.
    sources = [text for script, text in zip(scripts, sources, strict=True) if not _is_json(script)]
    if tree.body and (onload := tree.body.attributes.get("onload")):
        sources.append(onload)
    is_redirect = any(map(_passes_fragment_on, sources)) and _has_little_text(tree)
    if is_redirect or any(map(_is_router, sources)) or (scripts and _is_code_host(tree)):
        anchors.add(ANY_FRAGMENT)
    return frozenset(anchors)


def _is_json(script: LexborNode) -> bool:
    return "json" in (script.attributes.get("type") or "")


def _is_router(source: str) -> bool:
    return "hashchange" in source and not _ANCHOR_HELPER.search(source)


def _passes_fragment_on(source: str) -> bool:
    """Return True if the script sends the visitor to another page, together with the fragment."""
    return "location.hash" in source and bool(_NAVIGATION.search(source))


def _has_little_text(tree: LexborHTMLParser) -> bool:
    if tree.body is None:
        return True
    script_length = sum(len(script.text()) for script in tree.body.css("script"))
    return len(tree.body.text()) - script_length < _MAX_REDIRECT_PAGE_TEXT


def _is_code_host(tree: LexborHTMLParser) -> bool:
    """Return True for a page of GitLab, Gitea, Gogs or Forgejo, which add files and anchors by script."""
    return any(
        _CODE_HOST_SOFTWARE.match(meta.get("content") or "")
        for meta in (node.attributes for node in tree.tags("meta"))
        if meta.get("property") == "og:site_name" or meta.get("name") == "keywords"
    )
