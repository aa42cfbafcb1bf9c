"""The source files of a folder: reading them, and replacing one whole or not at all."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkstemp

from linkspider.disk import Disk, Listing, Names
from linkspider.errors import LinkspiderError
from linkspider.folders import HTML_ENDINGS, MARKDOWN_ENDINGS
from linkspider.sources.html import targets_in_html
from linkspider.sources.markdown import Markdown
from linkspider.sources.rst import targets_in_rst
from linkspider.sources.targets import Target

_BOM = "\ufeff"
_SCANNERS: dict[str, Callable[[str], list[Target]]] = {
    **dict.fromkeys(HTML_ENDINGS, targets_in_html),
    **dict.fromkeys(MARKDOWN_ENDINGS, lambda text: Markdown(text).targets()),
    **dict.fromkeys((".rst", ".rest"), targets_in_rst),
}


@dataclass(frozen=True)
class SourceFile:
    path: Path
    name: str  # relative to the folder
    text: str  # with its BOM and its line ends

    def targets(self) -> list[Target]:
        skipped = int(self.text.startswith(_BOM))
        found = _SCANNERS[self.path.suffix.lower()](self.text[skipped:])
        return [target._replace(start=target.start + skipped, end=target.end + skipped) for target in found]


@dataclass
class Sources:
    root: Path
    names: list[Names]
    max_size: int
    skipped: dict[str, str] = field(default_factory=dict)  # each name with why

    def read(self, names: Names) -> SourceFile | None:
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


def sources_in(given: Path, max_size: int) -> Sources:
    """A symbolic link is left alone: its file is mended at its own place, or is not ours to change."""
    place = given.resolve()
    if not place.exists():
        raise LinkspiderError(f"there is no folder {given}")
    disk = Disk(place if place.is_dir() else place.parent)
    listing = disk.listing() if place.is_dir() else Listing([(place.name,)])
    names = [
        each
        for each in listing.files
        if Path(each[-1]).suffix.lower() in _SCANNERS and not disk.path_of(each).is_symlink()
    ]
    if not names:
        raise LinkspiderError(f"{given} holds no HTML, Markdown or reStructuredText")
    unreadable = {"/".join(each): "it cannot be read" for each in listing.unreadable}
    return Sources(disk.root, names, max_size, unreadable)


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
