"""The words by which a person, or a browser's text fragment, finds a link on its page."""

from selectolax.lexbor import LexborNode

from linkspider.text import squeezed

_LONGEST_TEXT = 120
_WORDS_BEFORE = 4
_NODES_SEARCHED = 25
_NOT_SHOWN = frozenset({"script", "style", "noscript", "template", "head", "select", "textarea", "svg"})
_BLOCKS = frozenset(
    {"br", "div", "p", "h1", "h2", "h3", "h4", "h5", "h6", "li", "dt", "dd", "td", "figcaption", "header"}
)


def visible_text(node: LexborNode) -> str:
    """Of a link around several blocks, such as a card, the first: a text fragment cannot span them."""
    first = node.first_child
    plain = first.text_content if first is not None and first.next is None else None
    text = squeezed((plain or _first_block(node)).lstrip()[: 4 * _LONGEST_TEXT])
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT].rsplit(" ", 1)[0]


def _first_block(node: LexborNode) -> str:
    text = ""
    pending: list[LexborNode | None] = [node]  # None stands for the end of a block
    while pending and len(text) < 4 * _LONGEST_TEXT:
        here = pending.pop()
        if here is None or here.tag in _BLOCKS:
            if text.strip():
                break
            pending += [None, *reversed(list(here.iter(include_text=True)))] if here else []
        elif here.is_text_node:
            text = (text + (here.text_content or "")).lstrip()
        elif here.tag not in _NOT_SHOWN:
            pending += reversed(list(here.iter(include_text=True)))
    return text


def label_of(node: LexborNode) -> str:
    """What stands in for text: the `alt` or label of the element or of its image."""
    image = node.css_first("img[alt]") if node.tag == "a" else None
    attributes = (image or node).attributes
    label = attributes.get("alt") or attributes.get("aria-label") or attributes.get("title") or ""
    return squeezed(label)[:_LONGEST_TEXT]


def words_next_before(node: LexborNode) -> str:
    """The end of the text that runs up to the element, if text does."""
    previous = node.prev
    return _last_words(previous) if previous is not None else ""


def nearest_words_before(node: LexborNode) -> str:
    """The end of the last text above the element."""
    here: LexborNode | None = node
    for _ in range(_NODES_SEARCHED):
        here = here and _preceding(here)
        if here is None or here.tag in ("body", "head"):
            break
        if here.is_text_node and (words := _last_words(here)):
            return words
    return ""


def _preceding(node: LexborNode) -> LexborNode | None:
    """The node before this one in document order, passing over what is never shown."""
    previous = node.prev
    if previous is None:
        return node.parent
    while previous.tag not in _NOT_SHOWN and (last := previous.last_child) is not None:
        previous = last
    return previous


def _last_words(text_node: LexborNode) -> str:
    return " ".join((text_node.text_content or "")[-100:].split()[-_WORDS_BEFORE:])
