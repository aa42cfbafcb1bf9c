"""The parsed tree of an HTML page."""

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

_INDEXED_TAGS = ("address", "base", "link", "meta", "script", "time")


class PageTree(LexborHTMLParser):
    """A tree that finds all of a page's metadata elements in one search, since each search visits every node.

    Until `clear_index`, `tags` returns those elements as they were parsed, even if they were removed since.
    """

    def __init__(self, data: bytes) -> None:
        # With events, each <option> makes the parser go through its whole <select>.
        super().__init__(data, options=LexborDocumentOptions.WO_EVENTS)
        self._by_tag: dict[str | None, list[LexborNode]] = {name: [] for name in _INDEXED_TAGS}
        for node in self.css(", ".join(_INDEXED_TAGS)):
            self._by_tag[node.tag].append(node)

    def tags(self, name: str) -> list[LexborNode]:
        return self._by_tag[name] if name in self._by_tag else super().tags(name)

    def clear_index(self) -> None:
        """Let the tree be freed at once. Its nodes refer to it, and the garbage collector runs rarely."""
        self._by_tag.clear()
