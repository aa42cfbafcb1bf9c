"""Reads the settings from all their sources.

Later sources win: the Scrapy project's settings, the file, the environment, Scrapy's -s, the arguments.
"""

import os
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from linkspider.config.model import SECRET_KEYS, Config
from linkspider.config.scrapy_settings import NO_SCRAPY_SETTINGS, ScrapySettings, translate_scrapy_settings
from linkspider.errors import SettingsError

DEFAULT_FILE = Path("linkspider.toml")
_SCRAPYD_ARGUMENTS = ("_job", "_version")


class _SourcedValue(NamedTuple):
    value: object
    source: str


def load_config(arguments: Mapping[str, object], scrapy: ScrapySettings = NO_SCRAPY_SETTINGS) -> Config:
    """Merge the settings from all sources and validate them. `arguments` may name the file, as `config`."""
    own = {key: value for key, value in arguments.items() if key not in _SCRAPYD_ARGUMENTS}
    named_file = own.pop("config", None) or os.environ.get("LINKSPIDER_CONFIG")
    given = _read_scrapy_settings(scrapy.project)
    given |= _read_file(Path(str(named_file)).expanduser() if named_file else None)
    given |= _read_environment()
    given |= _read_scrapy_settings(scrapy.command_line)
    given |= _require_known_keys(own, "argument")
    return _build_config(given)


def _read_scrapy_settings(settings: Mapping[str, object]) -> dict[str, _SourcedValue]:
    return {key: _SourcedValue(*entry) for key, entry in translate_scrapy_settings(settings).items()}


def validate_settings(values: Mapping[str, object], source: str) -> Config:
    """These alone, with no file and no environment."""
    return _build_config(_require_known_keys(values, source))


def _build_config(given: Mapping[str, _SourcedValue]) -> Config:
    try:
        # An empty value brings back the default, whatever an earlier source said.
        return Config.model_validate({key: entry.value for key, entry in given.items() if entry.value != ""})
    except ValidationError as error:
        raise SettingsError(_describe_first_error(error, given)) from None


def _read_file(named: Path | None) -> dict[str, _SourcedValue]:
    if named is None and not DEFAULT_FILE.exists():
        return {}
    path = named or DEFAULT_FILE
    try:
        text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except OSError as error:
        raise SettingsError(f"{path}: cannot read the settings: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: the file is not in UTF-8; save it with that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path}: {_find_key_near_error(error, text)}not valid TOML: {error}") from None
    _reject_settings_under_tables(table, path)
    return _require_known_keys(table, str(path))


def _find_key_near_error(error: tomllib.TOMLDecodeError, text: str) -> str:
    """The key on the line that the parser stopped at, or on the nearest line above."""
    line = re.search(r"at line (\d+)", str(error))
    above = text.split("\n")[: int(line[1]) if line else None]
    keys = re.findall(r"^[ \t]*\[?([\w-]+)", "\n".join(above), re.MULTILINE)
    return f"{keys[-1]}: " if keys else ""


def _reject_settings_under_tables(table: Mapping[str, object], path: Path) -> None:
    """TOML gives a line added at the end of the file to the last table above it."""
    for name, value in table.items():
        for key in value if isinstance(value, dict) else ():
            if key in Config.model_fields and (name, key) != ("headers", "cookie"):
                raise SettingsError(f"{path}: {key}: stands under [{name}]; move it above the first table")


def _read_environment() -> dict[str, _SourcedValue]:
    names = {key: f"LINKSPIDER_{key.upper()}" for key in Config.model_fields}
    return {key: _SourcedValue(os.environ[name], name) for key, name in names.items() if name in os.environ}


def _require_known_keys(values: Mapping[str, object], source: str) -> dict[str, _SourcedValue]:
    for key in values:
        if key not in Config.model_fields:
            raise SettingsError(f"{source}: {key}: no such setting; the nearest is '{suggest_key(key)}'")
    return {key: _SourcedValue(value, source) for key, value in values.items()}


def suggest_key(key: str) -> str:
    return get_close_matches(key.lower().replace("-", "_"), [*Config.model_fields, "config"], 1, cutoff=0)[0]


def simplify_validation_message(message: str) -> str:
    """Takes one of pydantic's."""
    cause = message.removeprefix("Value error, ").replace("Input should be", "expected")
    cause = cause.replace("a valid tuple", "a list").replace("a valid dictionary", "a table")
    return cause.partition(", unable to")[0]


def _describe_first_error(error: ValidationError, given: Mapping[str, _SourcedValue]) -> str:
    problem = error.errors()[0]
    key = str(problem["loc"][0])
    cause = simplify_validation_message(problem["msg"])
    if problem["type"] != "value_error" and key not in SECRET_KEYS | {"url", "base_url", "api", "scrapyd"}:
        cause += f", got {problem['input']!r}"
    return f"{given[key].source}: {key}: {cause}"
