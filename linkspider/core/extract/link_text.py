"""The words by which a person, or a browser's text fragment, finds a link on its page."""

from selectolax.lexbor import LexborNode

from linkspider.core.text import collapse_whitespace

_MAX_TEXT_LENGTH = 120
_MAX_WORDS_BEFORE = 4
_MAX_NODES_SEARCHED = 25
_INVISIBLE_TAGS = frozenset({"script", "style", "noscript", "template", "head", "select", "textarea", "svg"})
_BLOCK_TAGS = frozenset(
    {"br", "div", "p", "h1", "h2", "h3", "h4", "h5", "h6", "li", "dt", "dd", "td", "figcaption", "header"}
)


def visible_text(node: LexborNode) -> str:
    """Of a link around several blocks, such as a card, the first: a text fragment cannot span them."""
    first = node.first_child
    plain = first.text_content if first is not None and first.next is None else None
    text = collapse_whitespace((plain or _first_block_text(node)).lstrip()[: 4 * _MAX_TEXT_LENGTH])
    return text if len(text) <= _MAX_TEXT_LENGTH else text[:_MAX_TEXT_LENGTH].rsplit(" ", 1)[0]


def _first_block_text(node: LexborNode) -> str:
    text = ""
    pending: list[LexborNode | None] = [node]  # None stands for the end of a block
    while pending and len(text) < 4 * _MAX_TEXT_LENGTH:
        here = pending.pop()
        if here is None or here.tag in _BLOCK_TAGS:
            if text.strip():
                break
            pending += [None, *reversed(list(here.iter(include_text=True)))] if here else []
        elif here.is_text_node:
            text = (text + (here.text_content or "")).lstrip()
        elif here.tag not in _INVISIBLE_TAGS:
            pending += reversed(list(here.iter(include_text=True)))
    return text


def accessible_label(node: LexborNode) -> str:
    """What stands in for text: the `alt` or label of the element or of its image."""
    image = node.css_first("img[alt]") if node.tag == "a" else None
    attributes = (image or node).attributes
    label = attributes.get("alt") or attributes.get("aria-label") or attributes.get("title") or ""
    return collapse_whitespace(label)[:_MAX_TEXT_LENGTH]


def adjacent_words_before(node: LexborNode) -> str:
    """The end of the text that runs up to the element, if text does."""
    previous = node.prev
    return _last_words(previous) if previous is not None else ""


def nearest_words_before(node: LexborNode) -> str:
    """The end of the last text above the element."""
    here: LexborNode | None = node
    for _ in range(_MAX_NODES_SEARCHED):
        here = here and _previous_node(here)
        if here is None or here.tag in ("body", "head"):
            break
        if here.is_text_node and (words := _last_words(here)):
            return words
    return ""


def _previous_node(node: LexborNode) -> LexborNode | None:
    """The node before this one in document order, passing over what is never shown."""
    previous = node.prev
    if previous is None:
        return node.parent
    while previous.tag not in _INVISIBLE_TAGS and (last := previous.last_child) is not None:
        previous = last
    return previous


def _last_words(text_node: LexborNode) -> str:
    return " ".join((text_node.text_content or "")[-100:].split()[-_MAX_WORDS_BEFORE:])
