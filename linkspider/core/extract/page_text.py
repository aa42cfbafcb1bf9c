"""What a page says, for the rules that tell an error, login or for-sale page from a real one."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from linkspider.core.extract.document import PageText
from linkspider.core.text import collapse_whitespace

MAX_TEXT_LENGTH = 3000
_NON_CONTENT_TAGS = ["script", "style", "noscript", "template", "svg", "select", "nav", "footer", "aside"]
_HIDDEN_SELECTOR = ':is([hidden], [style*="display:none"], [style*="display: none"], [role="navigation"])'
_FORM_FIELD_SELECTOR = (
    ':is(input, button):not(header *, [role="search"] *, [type="hidden" i], [type="search" i])'
)
_APP_MOUNT_ID = re.compile(
    r"_*(root|app|application|next|nuxt|gatsby|svelte|main|content|mount|outlet|view|spa|swagger-ui|redoc)"
    r"([-_]?(root|app|container|view|mount))?|[a-z]+[-_](root|app)",
    re.IGNORECASE,
)
_WIDGET_MOUNT_ID = re.compile(r"modal|portal|toast|pop|dialog|overlay|tooltip|cookie|consent|chat|^fb", re.I)
_JS_BUNDLE = re.compile(r"bundle|chunk|[.-](?=[a-z]*\d)\w{8,}\.m?js|\.mjs", re.IGNORECASE)
_MAX_LOADING_TEXT_LENGTH = 40  # characters, at most, of "Loading…" and its like
_MAX_SHELL_TEXT_LENGTH = 200


def extract_page_text(tree: LexborHTMLParser, scripts: list[LexborNode]) -> PageText:
    """Takes the tree apart, so it must be read last."""
    title = tree.css_first("title")
    marks = " ".join(script.attributes.get(name) or "" for script in scripts for name in ("id", "src"))
    runs_scripts = any("json" not in (script.attributes.get("type") or "") for script in scripts)
    title_text = collapse_whitespace(title.text())[:300] if title else ""

    _remove_nodes(tree, _HIDDEN_SELECTOR)
    _remove_nodes(tree, f":is({', '.join(_NON_CONTENT_TAGS)})")
    fields = {(node.attributes.get("type") or "").lower() for node in tree.css(_FORM_FIELD_SELECTOR)}
    if tree.body is None:
        return PageText(title_text)
    main = tree.css_first(':is(main, [role="main"])') or tree.body
    headings = main.css("h1")[:2] or main.css(":is(h2, h3)")[:1]
    heading = collapse_whitespace(" ".join(node.text(separator=" ") for node in headings))[:300]
    shown = _leading_text(tree.body)
    any_name = len(shown) < _MAX_SHELL_TEXT_LENGTH and bool(_JS_BUNDLE.search(marks))
    has_mount = runs_scripts and _has_empty_mount_point(tree.body, any_name)
    is_shell = len(shown) < _MAX_SHELL_TEXT_LENGTH and (
        has_mount or (runs_scripts and _is_blank(tree.body, shown))
    )
    _remove_nodes(tree, "a[href]", keep=main)
    text = _leading_text(main)
    return PageText(title_text, heading, text, bool(fields), "password" in fields, is_shell, has_mount, marks)


def _has_empty_mount_point(body: LexborNode, any_name: bool) -> bool:
    """Whether there is an element into which a script framework would build the page."""
    for node in body.css(":is(div[id], main, app-root, router-view, router-outlet)"):
        name = node.id or ""
        named = node.tag != "div" or (
            (any_name or _APP_MOUNT_ID.fullmatch(name)) and not _WIDGET_MOUNT_ID.search(name)
        )
        if (
            named
            and len(node.text(strip=True)) < _MAX_LOADING_TEXT_LENGTH
            and not node.css_first("a, img, h1, h2")
        ):
            return True
    return False


def _is_blank(body: LexborNode, shown: str) -> bool:
    return len(shown) < _MAX_LOADING_TEXT_LENGTH and not body.css_first("a[href], img, h1, h2, form")


def _remove_nodes(tree: LexborHTMLParser, selector: str, keep: LexborNode | None = None) -> None:
    # Pages hide their whole body until a script has run.
    for node in tree.css(selector):
        if node.tag not in ("html", "body") and (keep is None or node.mem_id != keep.mem_id):
            node.decompose(recursive=False)


def _leading_text(node: LexborNode) -> str:
    return collapse_whitespace(node.text(separator=" ", strip=True, skip_empty=True)[: 2 * MAX_TEXT_LENGTH])[
        :MAX_TEXT_LENGTH
    ]
