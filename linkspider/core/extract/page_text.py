"""Extracts a page's text and traits, for the rules that recognize error, login and for-sale pages."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from linkspider.core.extract.document import PageText
from linkspider.core.extract.fingerprints import fingerprint_text
from linkspider.core.text import collapse_whitespace

MAX_TEXT_LENGTH = 3000
_NON_CONTENT_SELECTOR = "script, style, noscript, template, svg, select, nav, footer, aside"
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
_MAX_LOADING_TEXT_LENGTH = 40  # for a placeholder such as "Loading…"
_MAX_SHELL_TEXT_LENGTH = 200
_MIN_TEASERS = 3
_MAX_TEXT_PER_TEASER = 500
_MAX_LIST_TEXT_LENGTH = 1000
_MAX_LIST_TEXT_SHARE = 0.4  # of all that the body shows; the rest is mostly the text of links


def extract_page_text(tree: LexborHTMLParser, scripts: list[LexborNode]) -> PageText:
    """Return the `PageText` of a page. This removes nodes from `tree`, so call it last."""
    title = tree.css_first("title")
    script_names = " ".join(script.attributes.get(name) or "" for script in scripts for name in ("id", "src"))
    runs_scripts = any("json" not in (script.attributes.get("type") or "") for script in scripts)
    title_text = collapse_whitespace(title.text())[:300] if title else ""

    _remove_nodes(tree, _HIDDEN_SELECTOR)
    _remove_nodes(tree, _NON_CONTENT_SELECTOR)
    field_types = {(node.attributes.get("type") or "").lower() for node in tree.css(_FORM_FIELD_SELECTOR)}
    if tree.body is None:
        return PageText(title_text)
    main = tree.css_first(':is(main, [role="main"])') or tree.body
    headings = main.css("h1")[:2] or main.css(":is(h2, h3)")[:1]
    heading = collapse_whitespace(" ".join(node.text(separator=" ") for node in headings))[:300]
    whole_text = tree.body.text(separator=" ", strip=True, skip_empty=True)
    body_text = _leading_text(whole_text)
    is_short = len(body_text) < _MAX_SHELL_TEXT_LENGTH
    # A nearly empty page that loads a JavaScript bundle may give its mount point any id.
    accept_any_id = is_short and bool(_JS_BUNDLE.search(script_names))
    has_mount_point = runs_scripts and _has_empty_mount_point(tree.body, accept_any_id)
    is_shell = is_short and (has_mount_point or (runs_scripts and _is_blank(tree.body, body_text)))
    _remove_nodes(tree, "a[href]", keep=main)
    main_text = main.text(separator=" ", strip=True, skip_empty=True)
    is_mostly_links = len(main_text) < min(_MAX_LIST_TEXT_LENGTH, _MAX_LIST_TEXT_SHARE * len(whole_text))
    return PageText(
        title=title_text,
        heading=heading,
        text=_leading_text(main_text),
        has_form=bool(field_types),
        has_password_field="password" in field_types,
        is_js_shell=is_shell,
        has_empty_mount_point=has_mount_point,
        script_ids_and_sources=script_names,
        text_fingerprint=fingerprint_text(main_text),
        is_list=is_mostly_links or _has_teasers(main, len(main_text)),
        language=_declared_language(tree),
    )


def _has_teasers(main: LexborNode, text_length: int) -> bool:
    """Return True if the main content, with its links removed, is a row of short items.

    An item is an <article>, or a heading that is now empty because it was a link.
    """
    needed = max(_MIN_TEASERS, text_length / _MAX_TEXT_PER_TEASER)
    return len(main.css(":is(article, h2:empty, h3:empty)")) >= needed


def _declared_language(tree: LexborHTMLParser) -> str:
    declared = tree.root.attributes.get("lang") if tree.root else None
    return (declared or "")[:3].lower().rstrip("-_")


def _has_empty_mount_point(body: LexborNode, accept_any_id: bool) -> bool:
    """Return True if there is an empty element that a JavaScript framework would render the page into."""
    for node in body.css("div[id], main, app-root, router-view, router-outlet"):
        if node.tag == "div":
            element_id = node.id or ""
            has_app_id = accept_any_id or _APP_MOUNT_ID.fullmatch(element_id)
            if not has_app_id or _WIDGET_MOUNT_ID.search(element_id):
                continue
        if len(node.text(strip=True)) < _MAX_LOADING_TEXT_LENGTH and not node.css_first("a, img, h1, h2"):
            return True
    return False


def _is_blank(body: LexborNode, body_text: str) -> bool:
    return len(body_text) < _MAX_LOADING_TEXT_LENGTH and not body.css_first("a[href], img, h1, h2, form")


def _remove_nodes(tree: LexborHTMLParser, selector: str, keep: LexborNode | None = None) -> None:
    # <html> and <body> are always kept, because some pages hide them until a script has run.
    for node in tree.css(selector):
        if node.tag not in ("html", "body") and (keep is None or node.mem_id != keep.mem_id):
            node.decompose(recursive=False)


def _leading_text(text: str) -> str:
    return collapse_whitespace(text[: 2 * MAX_TEXT_LENGTH])[:MAX_TEXT_LENGTH]
