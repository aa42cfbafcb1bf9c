"""The version of the code that finds a page's links.

A page that answers 304 keeps the links that an earlier run stored, but only if this version is unchanged.
"""

from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable

import can_ada
import selectolax


@cache
def extractor_version() -> str:
    """Return a digest of the source of `linkspider.core` and of the versions of the HTML and URL parsers.

    It is computed, because a number that is raised by hand gets forgotten.
    """
    digest = sha256(f"{selectolax.__version__} {can_ada.__version__}".encode())
    for source in _source_files(files("linkspider.core")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def _source_files(package: Traversable) -> Iterator[Traversable]:
    for entry in sorted(package.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from _source_files(entry)
        elif entry.name.endswith(".py"):
            yield entry
