"""Renders a site's link structure as a numbered, indented tree."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from linkspider.core import urls
from linkspider.core.text import make_printable, truncate
from linkspider.errors import LinkspiderError
from linkspider.report.formats.log_lines import FAILED_LOG, PENDING_LOG, LogLine, find_start_url

_MAX_INDENT = 30  # levels; a deeper line shows its level as a number
_MIN_URL_WIDTH = 10


def _status_label(log_name: str, line: LogLine) -> str:
    if log_name == FAILED_LOG:
        return f" [{line.last_field}]"
    if log_name == PENDING_LOG:
        return " [not checked]"
    return ""


class LinkTree:
    """The links between a site's URLs, rebuilt from the parents in a report's logs."""

    def __init__(self, logs: Mapping[str, list[LogLine]]) -> None:
        self._start = find_start_url(logs)
        self._children: defaultdict[str, list[str]] = defaultdict(list)
        self._status_labels: dict[str, str] = {}
        for name, lines in logs.items():
            for line in lines:
                self._status_labels[line.url] = _status_label(name, line)
                for parent in line.parents:
                    self._children[parent].append(line.url)
        self._digits = len(str(len(self._status_labels) + sum(map(len, self._children.values()))))

    def lines(self, root: str | None, width: int | None) -> Iterator[str]:
        """Yield the lines of the tree below `root`, or of the whole tree, cut to `width` characters.

        A URL is expanded only the first time. Later lines for it end with "-> N", the number of that first
        line.
        """
        first_lines: dict[str, int] = {}
        for number, (url, depth) in enumerate(self._walk(root), 1):
            first = first_lines.setdefault(url, number)
            tail = self._status_labels.get(url, "") + (f" -> {first}" if first != number else "")
            yield self._format_line(number, depth, make_printable(url), make_printable(tail), width)

    def _walk(self, root: str | None) -> Iterator[tuple[str, int]]:
        """Yield each URL and its depth, depth first.

        Without a root, URLs that the start page does not lead to, such as a sitemap's pages, follow as
        further trees.
        """
        unlogged_parents = sorted(self._children.keys() - self._status_labels.keys())
        roots = [self._resolve_root(root)] if root else [self._start, *unlogged_parents, *self._status_labels]
        seen: set[str] = set()
        for top in roots:
            stack = [] if top in seen else [(top, 0)]
            while stack:
                url, depth = stack.pop()
                yield url, depth
                if url not in seen:
                    seen.add(url)
                    stack += [
                        (child, depth + 1) for child in sorted(self._children.get(url, ()), reverse=True)
                    ]

    def _resolve_root(self, root: str) -> str:
        """Return the report's URL for the value of --root, which may be relative or lack its final slash."""
        url = urls.resolve(self._start, root) or root
        for candidate in (root, url, f"{url}/"):
            if candidate in self._status_labels or candidate in self._children:
                return candidate
        raise LinkspiderError(f"--root: {url} is not in this report")

    def _format_line(self, number: int, depth: int, url: str, tail: str, width: int | None) -> str:
        max_indent = min(_MAX_INDENT, width // 6) if width else _MAX_INDENT
        head = f"{number:>{self._digits}} {'  ' * min(depth, max_indent)}"
        if depth > max_indent:
            head += f"({depth}) "
        if width is None or len(head + url + tail) <= width:
            return head + url + tail
        # Keep the end of the URL, because that is where it differs from its neighbours.

        room = max(width - len(head + tail), _MIN_URL_WIDTH)
        return truncate(f"{head}…{url[1 - room :]}{tail}", width)
