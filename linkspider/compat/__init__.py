"""Keeps the import paths of earlier releases working, with a DeprecationWarning.

`linkspider/__init__.py` installs the import hook. The old paths are listed in `compat.table`.
"""

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from linkspider.compat.table import MOVED

_PREFIX = "linkspider."
_NEW_MODULES = {new for new, _ in MOVED.values()}


def install_import_hook() -> None:
    """Make the old paths importable."""
    sys.meta_path.insert(0, _Finder())


def new_location(old_module: str, old_name: str) -> tuple[str, str]:
    """Return the full module path and the name that replace a name in an old module."""
    new_module, renamed = MOVED[old_module]
    other_module, _, name = renamed.get(old_name, old_name).rpartition(":")
    module = other_module or new_module
    return module if module.startswith("scrapy.") else _PREFIX + module, name


class _Finder:
    """Finds the modules that are gone, and has the old names added to those that exist."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        name = fullname.removeprefix(_PREFIX)
        if name == fullname:
            return None
        loader: Any
        if name in _NEW_MODULES:
            if spec := PathFinder.find_spec(fullname, path):
                loader = _AliasingLoader(spec.loader)
                spec.loader = loader
            return spec
        if name in MOVED:
            loader = _OldModuleLoader()
            return ModuleSpec(fullname, loader, is_package=any(old.startswith(f"{name}.") for old in MOVED))
        return None


class _OldModuleLoader:
    """Creates an empty module under an old path, which forwards each attribute to the new one."""

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.removeprefix(_PREFIX)
        new, renamed = MOVED[old]
        _warn(module.__name__, _PREFIX + new)
        # For `import *`.
        public = [name for name in vars(import_module(_PREFIX + new)) if not name.startswith("_")]
        vars(module)["__all__"] = [*public, *(name for name in renamed if "." not in name)]
        _forward_attributes(module, is_gone=True)


class _AliasingLoader:
    """Loads a module with its real loader, then adds the old names of its contents."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        # Jinja and importlib.resources find a package's files through its real loader.
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        name = module.__name__.removeprefix(_PREFIX)
        if name in MOVED:
            _forward_attributes(module, is_gone=False)
        for old, (new, renamed) in MOVED.items():
            if new == name:
                _add_member_aliases(module, old, renamed)


def _forward_attributes(module: ModuleType, is_gone: bool) -> None:
    """Give the module a `__getattr__` that looks up old names at their new location."""
    old = module.__name__.removeprefix(_PREFIX)

    def forward(name: str) -> Any:
        if is_gone and f"{old}.{name}" in MOVED:
            return import_module(f"{module.__name__}.{name}")
        if name.startswith("__") or not (is_gone or name in MOVED[old][1]):
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        new_module, new_name = new_location(old, name)
        value = getattr(import_module(new_module), new_name)
        _warn(f"{module.__name__}.{name}", f"{new_module}.{new_name}")
        return value

    vars(module)["__getattr__"] = forward


def _add_member_aliases(module: ModuleType, old_module: str, renamed: dict[str, str]) -> None:
    for old_name, new_member in renamed.items():
        old_class, _, old_member = old_name.partition(".")
        if old_member:
            cls = getattr(module, new_location(old_module, old_class)[1])
            setattr(cls, old_member, _MemberAlias(cls.__name__, old_member, new_member))


class _MemberAlias:
    """The old name of a method or attribute."""

    def __init__(self, class_name: str, old: str, new: str) -> None:
        self._new = new
        self._names = f"{class_name}.{old}", f"{class_name}.{new}"

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None and not hasattr(owner, self._new):
            return self
        _warn(*self._names)
        return getattr(owner if instance is None else instance, self._new)

    def __set__(self, instance: object, value: object) -> None:
        _warn(*self._names)
        setattr(instance, self._new, value)


def _warn(old: str, new: str) -> None:
    warnings.warn(f"{old} is deprecated; use {new}", DeprecationWarning, stacklevel=3)
