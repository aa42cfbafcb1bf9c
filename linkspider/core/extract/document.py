"""What is kept of a page, a style sheet or a sitemap."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from linkspider.core.packing import pack, unpack

DocumentKind = Literal["html", "css", "sitemap"]
THIS_PAGE = ""


class Link(NamedTuple):
    """One occurrence of a link. Its target has a verdict; the occurrence says where to mend it."""

    url: str  # absolute and without fragment; THIS_PAGE for "#name"; as written if it is no URL
    fragment: str = ""
    text: str = ""
    kind: str = "link"
    before: str = ""  # the words that lead up to it, to find the spot on the page
    lines: Sequence[int] = ()  # where it stands in a folder's file


LinkRow = tuple[str, str, str, str, str] | Link  # a link's fields


@dataclass(frozen=True)
class PackedLinks:
    """A document's links, packed as they are stored. The crawl itself needs only their targets."""

    packed: bytes
    targets: list[tuple[str, str]]  # each URL with the kind of link

    @classmethod
    def from_links(cls, links: Iterable[LinkRow]) -> Self:
        rows = list(map(tuple, links))
        return cls(pack(rows), _unique_targets(rows))

    @classmethod
    def from_packed(cls, packed: bytes) -> Self:
        return cls(packed, _unique_targets(unpack(packed)))

    def __iter__(self) -> Iterator[Link]:
        return (Link(*row) for row in unpack(self.packed))

    def __bool__(self) -> bool:
        return bool(self.targets)


def _unique_targets(rows: list[tuple[Any, ...]]) -> list[tuple[str, str]]:
    return list({(row[0], row[3]): None for row in rows})


@dataclass(frozen=True)
class PageText:
    """What a page says, without its menus, links and scripts."""

    title: str = ""
    heading: str = ""
    text: str = ""
    has_form: bool = False
    has_password_field: bool = False
    is_js_shell: bool = False  # next to nothing shows until scripts have run
    has_empty_mount_point: bool = False  # scripts are likely to build some of it
    script_ids_and_sources: str = ""  # the ids and sources of its scripts


@dataclass(frozen=True)
class Document:
    kind: DocumentKind
    links: PackedLinks
    page_text: PageText = field(default_factory=PageText)
    anchors: frozenset[str] = frozenset()
    script_anchors: frozenset[str] = frozenset()  # ids that its scripts may add
    scripted: bool = False  # scripts that have not run build it, so any anchor may exist
    contacts: tuple[str, ...] = ()  # mail addresses of its maintainer, best first
    refresh: str | None = None  # where a meta refresh leads
    fingerprint: int = 0
    dated: float | None = None  # the date that it gives for itself

    def merge_rendered(self, rendered: Self) -> Self:
        """Adds what a browser found. The gist stays: a page is judged by what its server sent."""
        known = {(link.url, link.fragment) for link in self.links}
        return replace(
            self,
            links=PackedLinks.from_links(
                [*self.links, *(link for link in rendered.links if link[:2] not in known)]
            ),
            page_text=replace(self.page_text, title=rendered.page_text.title or self.page_text.title),
            anchors=self.anchors | rendered.anchors,
            script_anchors=self.script_anchors if rendered.scripted else frozenset(),
            scripted=self.scripted and rendered.scripted,
            contacts=tuple(dict.fromkeys(self.contacts + rendered.contacts)),
            fingerprint=rendered.fingerprint,
        )
