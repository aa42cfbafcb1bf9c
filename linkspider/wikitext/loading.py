"""Reads a profile: a shipped one by its name, or a user's from its file."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from linkspider.errors import SettingsError
from linkspider.wikitext.profile import Profile

BUILTIN_PROFILES = ("plain", "en", "de")


def load_profile(name: str) -> Profile:
    try:
        return Profile.model_validate(_read_profile_toml(name))
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{part}: " for part in [".".join(map(str, problem["loc"]))] if part)
        cause = "no such key" if problem["type"] == "extra_forbidden" else problem["msg"]
        raise SettingsError(f"{name}: {where}{cause.removeprefix('Value error, ')}") from None


def _read_profile_toml(name: str) -> dict[str, Any]:
    file = (
        files(__package__) / "profiles" / f"{name}.toml"
        if name in BUILTIN_PROFILES
        else Path(name).expanduser()
    )
    try:
        table = tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(
            f"profile: expected {', '.join(BUILTIN_PROFILES)} or a file; {name}: {error.strerror}"
        ) from None
    except UnicodeDecodeError:
        raise SettingsError(f"{name}: the file is not in UTF-8; save it with that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{name}: not valid TOML: {error}") from None
    base = table.pop("extends", "plain")
    if base not in BUILTIN_PROFILES:
        raise SettingsError(f"{name}: extends: expected one of {', '.join(BUILTIN_PROFILES)}")
    return table if name == "plain" else _deep_merge(_read_profile_toml(base), table)


def _deep_merge(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key. A list takes the other's place."""
    tables = (
        key for key in base.keys() & own.keys() if isinstance(base[key], dict) and isinstance(own[key], dict)
    )
    return base | own | {key: _deep_merge(base[key], own[key]) for key in tables}
