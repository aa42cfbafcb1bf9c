"""Finds the site generator that builds a file. Each generator is one module, behind `base.Generator`."""

import os
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from linkspider.core.folders import find_repository_root, is_source

if TYPE_CHECKING:
    from linkspider.core.generators.base import Generator

# A folder with the configuration files of several generators offers each file to them in this order.
_CLASSES = {
    "mkdocs": "mkdocs:MkDocs",
    "docusaurus": "docusaurus:Docusaurus",
    "hugo": "hugo:Hugo",
    "jekyll": "jekyll:Jekyll",
}
# How the paths of each one's `config_files` begin. It is imported only if a folder has such a name.
_CONFIG_PREFIXES = {
    "mkdocs": ("mkdocs.",),
    "docusaurus": ("docusaurus.",),
    "hugo": ("hugo.", "config", "theme."),
    "jekyll": ("_config.",),
}
_OUTPUT_FOLDERS = frozenset({"site", "_site", "public", "build", "dist"})
# A configuration in such a folder often takes its content from beside it, as in `path: "../docs"`.
_SITE_FOLDERS = ("website", "site", "www", "docs", "doc", "docs-site", "documentation", *_CLASSES)


def find_generator(
    file: Path, choice: str = "auto", base_url: str | None = None, checked_folder: Path | None = None
) -> "Generator | None":
    """Return the nearest generator that has a role for the file. `choice` is the setting `generator`.

    A chosen generator with no configuration file has its defaults, and `checked_folder` for its folder.
    """
    if choice == "off":
        return None
    generators = _generators_around(file.parent, choice, base_url)
    if not generators and choice != "auto" and checked_folder:
        generators = (_unconfigured(checked_folder, choice, base_url),)
    return next((each for each in generators if not _is_output(file, each.root) and each.role_of(file)), None)


def find_nearest_site(file: Path, choice: str, base_url: str | None) -> "Generator | None":
    """Return the generator that is configured nearest to a file, whether or not it builds that file."""
    return None if choice == "off" else next(iter(_generators_around(file.parent, choice, base_url)), None)


def forget_generators() -> None:
    """Drop what was read about all sites, so that a new run sees their files as they are now."""
    for function in (_generators_around, _generators_in, _unconfigured):
        function.cache_clear()


@cache
def _generators_around(folder: Path, choice: str, base_url: str | None) -> "tuple[Generator, ...]":
    """Return the generators that are configured in a folder or above it, up to the top of its repository."""
    found = _generators_in(folder, choice, base_url)
    repository = find_repository_root(folder)
    if folder not in (folder.parent, repository):
        found += _generators_around(folder.parent, choice, base_url)
    for name in _SITE_FOLDERS if repository else ():
        if os.path.isdir(folder / name):  # noqa: PTH112 - `Path.is_dir` raises without permission.
            found += _generators_in(folder / name, choice, base_url)
    return found


@cache
def _generators_in(folder: Path, choice: str, base_url: str | None) -> "tuple[Generator, ...]":
    names = (name for name in _find_candidates(folder) if choice in ("auto", name))
    return tuple(filter(None, (_load(name).recognise(folder, base_url) for name in names)))


def _find_candidates(folder: Path) -> list[str]:
    """Return the names of the generators whose configuration may be in a folder."""
    try:
        entries = [entry.name.lower() for entry in folder.iterdir()]
    except FileNotFoundError:
        return []
    except (OSError, ValueError):
        return list(_CLASSES)  # A folder may allow opening its files but not listing them.
    return [name for name in _CLASSES if any(entry.startswith(_CONFIG_PREFIXES[name]) for entry in entries)]


@cache
def _unconfigured(folder: Path, choice: str, base_url: str | None) -> "Generator":
    return _load(choice)(folder, None, base_url)


@cache
def _load(name: str) -> "type[Generator]":
    generator: type[Generator] = resolve_name(f"{__name__}.{_CLASSES[name]}")
    return generator


def _is_output(file: Path, root: Path) -> bool:
    """Return True for a file in a built site that lies in the generator's folder."""
    if not file.parent.is_relative_to(root):
        return False
    name = file.relative_to(root).parts[0]
    return name in _OUTPUT_FOLDERS and not is_source(file.name) and (root / name / "index.html").exists()
