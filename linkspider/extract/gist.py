"""What a page says, for the rules that tell an error, login or for-sale page from a real one."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from linkspider.extract.document import Gist
from linkspider.text import squeezed

TEXT_KEPT = 3000
_NOT_CONTENT = ["script", "style", "noscript", "template", "svg", "select", "nav", "footer", "aside"]
_HIDDEN = ':is([hidden], [style*="display:none"], [style*="display: none"], [role="navigation"])'
_FIELDS = ':is(input, button):not(header *, [role="search"] *, [type="hidden" i], [type="search" i])'
_MOUNT_NAME = re.compile(
    r"_*(root|app|application|next|nuxt|gatsby|svelte|main|content|mount|outlet|view|spa|swagger-ui|redoc)"
    r"([-_]?(root|app|container|view|mount))?|[a-z]+[-_](root|app)",
    re.IGNORECASE,
)
_MOUNT_OF_A_WIDGET = re.compile(
    r"modal|portal|toast|pop|dialog|overlay|tooltip|cookie|consent|chat|^fb", re.I
)
_BUNDLE = re.compile(r"bundle|chunk|[.-](?=[a-z]*\d)\w{8,}\.m?js|\.mjs", re.IGNORECASE)
_LOADING_NOTICE = 40  # characters, at most, of "Loading…" and its like
_SHELL_TEXT = 200


def gist_of(tree: LexborHTMLParser, scripts: list[LexborNode]) -> Gist:
    """Takes the tree apart, so it must be read last."""
    title = tree.css_first("title")
    marks = " ".join(script.attributes.get(name) or "" for script in scripts for name in ("id", "src"))
    runs_scripts = any("json" not in (script.attributes.get("type") or "") for script in scripts)
    title_text = squeezed(title.text())[:300] if title else ""

    _remove(tree, _HIDDEN)
    _remove(tree, f":is({', '.join(_NOT_CONTENT)})")
    fields = {(node.attributes.get("type") or "").lower() for node in tree.css(_FIELDS)}
    if tree.body is None:
        return Gist(title_text)
    main = tree.css_first(':is(main, [role="main"])') or tree.body
    headings = main.css("h1")[:2] or main.css(":is(h2, h3)")[:1]
    heading = squeezed(" ".join(node.text(separator=" ") for node in headings))[:300]
    shown = _start_of_text(tree.body)
    any_name = len(shown) < _SHELL_TEXT and bool(_BUNDLE.search(marks))
    has_mount = runs_scripts and _has_empty_mount(tree.body, any_name)
    is_shell = len(shown) < _SHELL_TEXT and (has_mount or (runs_scripts and _is_blank(tree.body, shown)))
    _remove(tree, "a[href]", keep=main)
    text = _start_of_text(main)
    return Gist(title_text, heading, text, bool(fields), "password" in fields, is_shell, has_mount, marks)


def _has_empty_mount(body: LexborNode, any_name: bool) -> bool:
    """Whether there is an element into which a script framework would build the page."""
    for node in body.css(":is(div[id], main, app-root, router-view, router-outlet)"):
        name = node.id or ""
        named = node.tag != "div" or (
            (any_name or _MOUNT_NAME.fullmatch(name)) and not _MOUNT_OF_A_WIDGET.search(name)
        )
        if named and len(node.text(strip=True)) < _LOADING_NOTICE and not node.css_first("a, img, h1, h2"):
            return True
    return False


def _is_blank(body: LexborNode, shown: str) -> bool:
    return len(shown) < _LOADING_NOTICE and not body.css_first("a[href], img, h1, h2, form")


def _remove(tree: LexborHTMLParser, selector: str, keep: LexborNode | None = None) -> None:
    # Pages hide their whole body until a script has run.
    for node in tree.css(selector):
        if node.tag not in ("html", "body") and (keep is None or node.mem_id != keep.mem_id):
            node.decompose(recursive=False)


def _start_of_text(node: LexborNode) -> str:
    return squeezed(node.text(separator=" ", strip=True, skip_empty=True)[: 2 * TEXT_KEPT])[:TEXT_KEPT]
