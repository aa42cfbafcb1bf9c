"""The files of a checked folder, and which of them a static host would serve for a path."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from linkspider.core.folders import HTML_EXTENSIONS, MARKDOWN_EXTENSIONS, SiteFolder
from linkspider.errors import LinkspiderError

PathParts = tuple[str, ...]  # a path below the root
_INDEX_FILES = ("index.html", "index.htm", "index.md", "README.md", "readme.md")
_SKIPPED_FOLDERS = frozenset({".git", ".hg", ".svn", "node_modules"})
UNFINISHED_REPORT_PREFIX = ".unfinished-"
_REPORT_MARKER_FILE = "LinkTest.ERL.LOG"
_SKIP_MARKER_FILES = (_REPORT_MARKER_FILE, "pyvenv.cfg", "CACHEDIR.TAG")


class DiskEntryKind(Enum):
    FILE = auto()
    FOLDER = auto()  # with no index
    OUTSIDE = auto()  # a symbolic link leads out of the root
    UNREADABLE = auto()
    MISSING = auto()


class DiskEntry(NamedTuple):
    kind: DiskEntryKind
    names: PathParts = ()


@dataclass
class FolderListing:
    files: list[PathParts] = field(default_factory=list)
    unreadable: list[PathParts] = field(default_factory=list)  # folders


def is_page_file(name: str) -> bool:
    return name.lower().endswith(HTML_EXTENSIONS + MARKDOWN_EXTENSIONS)


def require_folder(folder: SiteFolder, report_folder: Path) -> None:
    if not folder.root.is_dir():
        raise LinkspiderError(f"url: there is no folder or file {folder.root}")
    if not os.access(folder.root, os.R_OK | os.X_OK):
        raise LinkspiderError(f"url: there is no permission to read {folder.root}")
    if (folder.root / _REPORT_MARKER_FILE).exists():
        raise LinkspiderError(
            f"url: {folder.root} is a report; 'linkspider recheck' tests its failures again"
        )
    if folder.root == report_folder.resolve():
        raise LinkspiderError(f"out: {report_folder} is the folder that is checked; choose another")


class FolderReader:
    """Looks each name up in its folder's list: so letter case matters, and no path can climb out."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._entries = cache(self._read_entries)

    def full_path(self, names: PathParts) -> Path:
        return self.root.joinpath(*names)

    def list_files(self) -> FolderListing:
        """Does not enter a linked folder: one inside the root is listed at its own place."""
        listing, pending = FolderListing(), [PathParts()]
        while pending:
            folder = pending.pop()
            if self._entries(folder) is None:
                listing.unreadable.append(folder)
            for name, kind in (self._entries(folder) or {}).items():
                names = (*folder, name)
                if kind is not DiskEntryKind.FOLDER:
                    listing.files.append(names)
                elif not (self.full_path(names).is_symlink() or self._is_skipped(names)):
                    pending.append(names)
        listing.files.sort()
        return listing

    def is_content(self, names: PathParts) -> bool:
        return not any(self._is_skipped(names[:length]) for length in range(1, len(names)))

    def resolve_url_path(self, url_path: str) -> DiskEntry:
        names = tuple(os.fsdecode(unquote_to_bytes(name)) for name in url_path.split("/") if name)
        entries = [self.find_entry(each) for each in _candidate_paths(names, url_path.endswith("/"))]
        found = next(
            (each for each in entries if each.kind not in (DiskEntryKind.MISSING, DiskEntryKind.FOLDER)), None
        )
        return found or DiskEntry(
            DiskEntryKind.FOLDER
            if self.find_entry(names).kind is DiskEntryKind.FOLDER
            else DiskEntryKind.MISSING
        )

    def find_entry(self, names: PathParts) -> DiskEntry:
        kind = DiskEntryKind.FOLDER
        for depth, name in enumerate(names):
            if kind is not DiskEntryKind.FOLDER:
                return DiskEntry(DiskEntryKind.MISSING if kind is DiskEntryKind.FILE else kind)
            entries = self._entries(names[:depth])
            kind = DiskEntryKind.UNREADABLE if entries is None else entries.get(name, DiskEntryKind.MISSING)
        return DiskEntry(kind, names)

    def _is_skipped(self, folder: PathParts) -> bool:
        entries = self._entries(folder) or {}
        is_named_so = folder[-1] in _SKIPPED_FOLDERS or folder[-1].startswith(UNFINISHED_REPORT_PREFIX)
        return is_named_so or any(mark in entries for mark in _SKIP_MARKER_FILES)

    def _read_entries(self, folder: PathParts) -> dict[str, DiskEntryKind] | None:
        try:
            with os.scandir(self.full_path(folder)) as entries:
                return {entry.name: kind for entry in entries if (kind := self._classify(entry))}
        except OSError:
            return None

    def _classify(self, entry: os.DirEntry[str]) -> DiskEntryKind | None:
        if entry.is_symlink():
            target = Path(os.path.realpath(entry))
            if not target.is_relative_to(self.root):
                return DiskEntryKind.OUTSIDE
            if not os.path.exists(target):  # noqa: PTH110  this one takes a loop for absent
                return None
        return DiskEntryKind.FOLDER if entry.is_dir() else DiskEntryKind.FILE if entry.is_file() else None


def _candidate_paths(names: PathParts, names_a_folder: bool) -> Iterator[PathParts]:
    if names and not names_a_folder:
        yield names
        yield (*names[:-1], f"{names[-1]}.html")
    yield from ((*names, index) for index in _INDEX_FILES)
    if names and not names_a_folder:
        yield (*names[:-1], f"{names[-1]}.md")
