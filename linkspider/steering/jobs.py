"""Starts and cancels jobs on a Scrapyd."""

import re
import secrets
import time

from linkspider import urls
from linkspider.config.model import SECRET_KEYS
from linkspider.config.sources import checked_settings
from linkspider.errors import SettingsError
from linkspider.steering.scrapyd import Scrapyd
from linkspider.store.audit import note_change
from linkspider.store.database import Database

START_OF = {"linkspider": "url", "wikibot": "api"}
# They name a program to run, a place to write or a server to trust.
_THE_OPERATORS = {"browser", "ca_file", "db", "out", "reports", "redis", "scrapyd", "scrapyd_project"}
_LOGIN_IN_URL = re.compile(r"://[^/\s]*@")
_CONTROL = re.compile(r"[\0-\x08\n-\x1f]")


def start(database: Database, who: str, node: Scrapyd, spider: str, address: str, lines: str) -> str:
    """`lines` has a `key=value` each. Gives the job's name."""
    settings = _settings_in(lines) | ({START_OF[spider]: address} if address else {})
    config = checked_settings({key: value for key, value in settings.items() if key != "config"}, "settings")
    target = config.api if spider == "wikibot" else config.url
    if not (target or settings.get("config")):
        raise SettingsError("give an address, or name a file on the node with config=")
    if config.folder:
        raise SettingsError("expected the address of a web page, not a path")
    if config.auth or any(map(_LOGIN_IN_URL.search, settings.values())):
        raise SettingsError("a login in an address would stand in Scrapyd's log; set it on the node")
    if any(map(_CONTROL.search, settings.values())):  # on a NUL, Scrapyd loses the job and its slot
        raise SettingsError("a setting holds a control character")
    # In full: to the node, a bare name might be a folder.
    settings |= {key: getattr(config, key) for key in START_OF.values() if settings.get(key)}
    label = config.site or (urls.server_of(target) if target else settings["config"].rpartition("/")[2])
    words = re.sub(r"[^a-zA-Z0-9.]+", "-", label.removesuffix(".toml")).strip(".-")[:60] or "site"
    job = f"{words}-{time.strftime('%Y%m%d', time.gmtime())}-{secrets.token_hex(2)}"
    node.schedule(spider, job, settings)
    detail = " ".join(map("=".join, settings.items()))
    note_change(database, who, "started the job", job, f"on {node.name}: {detail}")
    return job


def cancel(database: Database, who: str, node: Scrapyd, job: str) -> str | None:
    """Gives the state that it was in, unless it had ended."""
    if state := node.cancel(job):
        note_change(database, who, "cancelled the job", job, f"on {node.name}")
    return state


def _settings_in(lines: str) -> dict[str, str]:
    settings = {}
    for number, line in enumerate(lines.splitlines(), 1):
        key, equals, value = map(str.strip, line.partition("="))
        key = key.lstrip("-").replace("-", "_")
        if line.strip() and not (equals and key.isidentifier()):
            raise SettingsError(f"line {number} of the settings: expected key=value")
        if key in SECRET_KEYS:
            raise SettingsError(f"{key}: a secret would stand in Scrapyd's log; set it on the node")
        if key in _THE_OPERATORS:
            raise SettingsError(f"{key}: this can be set only on the node")
        if key:
            settings[key] = value
    return settings
