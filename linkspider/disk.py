"""The files of a checked folder, and which of them a static host would serve for a path."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from linkspider.errors import LinkspiderError
from linkspider.folders import HTML_ENDINGS, MARKDOWN_ENDINGS, Folder

Names = tuple[str, ...]  # a path below the root
_INDEXES = ("index.html", "index.htm", "index.md", "README.md", "readme.md")
_NOT_CONTENT = frozenset({".git", ".hg", ".svn", "node_modules"})
UNFINISHED_REPORT = ".unfinished-"
_MARK_OF_A_REPORT = "LinkTest.ERL.LOG"
_MARKS_OF_NO_CONTENT = (_MARK_OF_A_REPORT, "pyvenv.cfg", "CACHEDIR.TAG")


class Kind(Enum):
    FILE = auto()
    FOLDER = auto()  # with no index
    OUTSIDE = auto()  # a symbolic link leads out of the root
    UNREADABLE = auto()
    MISSING = auto()


class Entry(NamedTuple):
    kind: Kind
    names: Names = ()


@dataclass
class Listing:
    files: list[Names] = field(default_factory=list)
    unreadable: list[Names] = field(default_factory=list)  # folders


def is_page(name: str) -> bool:
    return name.lower().endswith(HTML_ENDINGS + MARKDOWN_ENDINGS)


def require_folder(folder: Folder, report_folder: Path) -> None:
    if not folder.root.is_dir():
        raise LinkspiderError(f"url: there is no folder or file {folder.root}")
    if not os.access(folder.root, os.R_OK | os.X_OK):
        raise LinkspiderError(f"url: there is no permission to read {folder.root}")
    if (folder.root / _MARK_OF_A_REPORT).exists():
        raise LinkspiderError(
            f"url: {folder.root} is a report; 'linkspider recheck' tests its failures again"
        )
    if folder.root == report_folder.resolve():
        raise LinkspiderError(f"out: {report_folder} is the folder that is checked; choose another")


class Disk:
    """Looks each name up in its folder's list: so letter case matters, and no path can climb out."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._entries = cache(self._read_entries)

    def path_of(self, names: Names) -> Path:
        return self.root.joinpath(*names)

    def listing(self) -> Listing:
        """Does not enter a linked folder: one inside the root is listed at its own place."""
        listing, pending = Listing(), [Names()]
        while pending:
            folder = pending.pop()
            if self._entries(folder) is None:
                listing.unreadable.append(folder)
            for name, kind in (self._entries(folder) or {}).items():
                names = (*folder, name)
                if kind is not Kind.FOLDER:
                    listing.files.append(names)
                elif not (self.path_of(names).is_symlink() or self._is_passed_over(names)):
                    pending.append(names)
        listing.files.sort()
        return listing

    def is_content(self, names: Names) -> bool:
        return not any(self._is_passed_over(names[:length]) for length in range(1, len(names)))

    def serving(self, url_path: str) -> Entry:
        names = tuple(os.fsdecode(unquote_to_bytes(name)) for name in url_path.split("/") if name)
        entries = [self.entry(each) for each in _candidates(names, url_path.endswith("/"))]
        found = next((each for each in entries if each.kind not in (Kind.MISSING, Kind.FOLDER)), None)
        return found or Entry(Kind.FOLDER if self.entry(names).kind is Kind.FOLDER else Kind.MISSING)

    def entry(self, names: Names) -> Entry:
        kind = Kind.FOLDER
        for depth, name in enumerate(names):
            if kind is not Kind.FOLDER:
                return Entry(Kind.MISSING if kind is Kind.FILE else kind)
            entries = self._entries(names[:depth])
            kind = Kind.UNREADABLE if entries is None else entries.get(name, Kind.MISSING)
        return Entry(kind, names)

    def _is_passed_over(self, folder: Names) -> bool:
        entries = self._entries(folder) or {}
        is_named_so = folder[-1] in _NOT_CONTENT or folder[-1].startswith(UNFINISHED_REPORT)
        return is_named_so or any(mark in entries for mark in _MARKS_OF_NO_CONTENT)

    def _read_entries(self, folder: Names) -> dict[str, Kind] | None:
        try:
            with os.scandir(self.path_of(folder)) as entries:
                return {entry.name: kind for entry in entries if (kind := self._kind_of(entry))}
        except OSError:
            return None

    def _kind_of(self, entry: os.DirEntry[str]) -> Kind | None:
        if entry.is_symlink():
            target = Path(os.path.realpath(entry))
            if not target.is_relative_to(self.root):
                return Kind.OUTSIDE
            if not os.path.exists(target):  # noqa: PTH110  this one takes a loop for absent
                return None
        return Kind.FOLDER if entry.is_dir() else Kind.FILE if entry.is_file() else None


def _candidates(names: Names, names_a_folder: bool) -> Iterator[Names]:
    if names and not names_a_folder:
        yield names
        yield (*names[:-1], f"{names[-1]}.html")
    yield from ((*names, index) for index in _INDEXES)
    if names and not names_a_folder:
        yield (*names[:-1], f"{names[-1]}.md")
