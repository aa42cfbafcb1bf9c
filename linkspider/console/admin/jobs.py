"""Starts and cancels jobs on a Scrapyd."""

import re
import secrets
import time

from linkspider.config.loader import validate_settings
from linkspider.config.model import SECRET_KEYS
from linkspider.console.admin.scrapyd import ScrapydClient
from linkspider.core import urls
from linkspider.errors import SettingsError
from linkspider.store.audit import record_change
from linkspider.store.database import Database

URL_SETTING_BY_SPIDER = {"linkspider": "url", "wikibot": "api"}
# They name a program to run, a place to write or a server to trust.
_NODE_ONLY_KEYS = {"browser", "ca_file", "db", "out", "reports", "redis", "scrapyd", "scrapyd_project"}
_URL_CREDENTIALS = re.compile(r"://[^/\s]*@")
_CONTROL_CHARACTER = re.compile(r"[\0-\x08\n-\x1f]")


def start_job(
    database: Database, who: str, node: ScrapydClient, spider: str, address: str, lines: str
) -> str:
    """`lines` has a `key=value` each. Gives the job's name."""
    settings = _parse_settings(lines) | ({URL_SETTING_BY_SPIDER[spider]: address} if address else {})
    config = validate_settings({key: value for key, value in settings.items() if key != "config"}, "settings")
    target = config.api if spider == "wikibot" else config.url
    if not (target or settings.get("config")):
        raise SettingsError("give an address, or name a file on the node with config=")
    if config.folder:
        raise SettingsError("expected the address of a web page, not a path")
    if config.auth or any(map(_URL_CREDENTIALS.search, settings.values())):
        raise SettingsError("a login in an address would stand in Scrapyd's log; set it on the node")
    if any(map(_CONTROL_CHARACTER.search, settings.values())):  # on a NUL, Scrapyd loses the job and its slot
        raise SettingsError("a setting holds a control character")
    # In full: to the node, a bare name might be a folder.
    settings |= {key: getattr(config, key) for key in URL_SETTING_BY_SPIDER.values() if settings.get(key)}
    label = config.site or (urls.get_server(target) if target else settings["config"].rpartition("/")[2])
    words = re.sub(r"[^a-zA-Z0-9.]+", "-", label.removesuffix(".toml")).strip(".-")[:60] or "site"
    job = f"{words}-{time.strftime('%Y%m%d', time.gmtime())}-{secrets.token_hex(2)}"
    node.schedule(spider, job, settings)
    detail = " ".join(map("=".join, settings.items()))
    record_change(database, who, "started the job", job, f"on {node.name}: {detail}")
    return job


def cancel_job(database: Database, who: str, node: ScrapydClient, job: str) -> str | None:
    """Gives the state that it was in, unless it had ended."""
    if state := node.cancel(job):
        record_change(database, who, "cancelled the job", job, f"on {node.name}")
    return state


def _parse_settings(lines: str) -> dict[str, str]:
    settings = {}
    for number, line in enumerate(lines.splitlines(), 1):
        key, equals, value = map(str.strip, line.partition("="))
        key = key.lstrip("-").replace("-", "_")
        if line.strip() and not (equals and key.isidentifier()):
            raise SettingsError(f"line {number} of the settings: expected key=value")
        if key in SECRET_KEYS:
            raise SettingsError(f"{key}: a secret would stand in Scrapyd's log; set it on the node")
        if key in _NODE_ONLY_KEYS:
            raise SettingsError(f"{key}: this can be set only on the node")
        if key:
            settings[key] = value
    return settings
