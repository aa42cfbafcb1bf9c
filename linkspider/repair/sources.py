"""The source files of a folder: reading them, and replacing one whole or not at all."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkstemp

from linkspider.core.folders import HTML_EXTENSIONS, MARKDOWN_EXTENSIONS
from linkspider.core.markup.html import find_html_targets
from linkspider.core.markup.markdown import MarkdownSource
from linkspider.core.markup.rst import find_rst_targets
from linkspider.core.markup.targets import LinkTarget
from linkspider.errors import LinkspiderError
from linkspider.net.folder.disk import FolderListing, FolderReader, PathParts

_BOM = "\ufeff"
_SCANNERS: dict[str, Callable[[str], list[LinkTarget]]] = {
    **dict.fromkeys(HTML_EXTENSIONS, find_html_targets),
    **dict.fromkeys(MARKDOWN_EXTENSIONS, lambda text: MarkdownSource(text).find_targets()),
    **dict.fromkeys((".rst", ".rest"), find_rst_targets),
}


@dataclass(frozen=True)
class SourceFile:
    path: Path
    name: str  # relative to the folder
    text: str  # with its BOM and its line ends

    def targets(self) -> list[LinkTarget]:
        skipped = int(self.text.startswith(_BOM))
        found = _SCANNERS[self.path.suffix.lower()](self.text[skipped:])
        return [target._replace(start=target.start + skipped, end=target.end + skipped) for target in found]


@dataclass
class SourceFolder:
    root: Path
    names: list[PathParts]
    max_size: int
    skipped: dict[str, str] = field(default_factory=dict)  # each name with why

    def read(self, names: PathParts) -> SourceFile | None:
        path, name = self.root.joinpath(*names), "/".join(names)
        try:
            if path.stat().st_size > self.max_size:
                self.skipped[name] = "it is larger than max_page_size"
            elif "\0" in (text := path.read_bytes().decode()):
                self.skipped[name] = "it is not in UTF-8"
            else:
                return SourceFile(path, name, text)
        except UnicodeDecodeError:
            self.skipped[name] = "it is not in UTF-8"
        except OSError as error:
            self.skipped[name] = f"it cannot be read: {error.strerror}"
        return None


def find_sources(given: Path, max_size: int) -> SourceFolder:
    """A symbolic link is left alone: its file is mended at its own place, or is not ours to change."""
    place = given.resolve()
    if not place.exists():
        raise LinkspiderError(f"there is no folder {given}")
    disk = FolderReader(place if place.is_dir() else place.parent)
    listing = disk.list_files() if place.is_dir() else FolderListing([(place.name,)])
    names = [
        each
        for each in listing.files
        if Path(each[-1]).suffix.lower() in _SCANNERS and not disk.full_path(each).is_symlink()
    ]
    if not names:
        raise LinkspiderError(f"{given} holds no HTML, Markdown or reStructuredText")
    unreadable = {"/".join(each): "it cannot be read" for each in listing.unreadable}
    return SourceFolder(disk.root, names, max_size, unreadable)


def replace_file(source: SourceFile, text: str) -> str:
    """Gives why it was not replaced, if it was not."""
    path = source.path
    if not os.access(path, os.W_OK):
        return "it is read-only"
    try:
        descriptor, name = mkstemp(prefix=".linkspider-", dir=path.parent)
    except OSError as error:
        return str(error.strerror)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(descriptor)
        with suppress(OSError, AttributeError):
            os.chown(name, path.stat().st_uid, path.stat().st_gid)
        shutil.copymode(path, name)
        if path.read_bytes() != source.text.encode():
            return "it has changed meanwhile"
        Path(name).replace(path)
    except OSError as error:
        return str(error.strerror)
    finally:
        Path(name).unlink(missing_ok=True)
    return ""
