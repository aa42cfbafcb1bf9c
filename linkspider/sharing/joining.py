"""Finds the site's shared run in progress, or opens one."""

import time
from typing import NamedTuple

import orjson

from linkspider import __version__
from linkspider.config import Config
from linkspider.config.model import PROCESS_KEYS
from linkspider.errors import LinkspiderError, SettingsError
from linkspider.sharing.board import RedisQueue, pairs_to_dict, parse_redis_json
from linkspider.store.database import Database
from linkspider.store.runs import find_run

_JOIN_RETRY_INTERVAL = 0.1
_NO_LIMIT = 2**52


class JoinResult(NamedTuple):
    role: str  # opened, joined, or over: the run of that name has been reported
    run: dict[str, str]


def join_or_open_run(board: RedisQueue, config: Config) -> JoinResult:
    settings = _common_settings(config)
    given = {
        "name": config.run_id or "",
        "resumes": config.resume,
        "settings": orjson.dumps(settings, option=orjson.OPT_SORT_KEYS).decode(),
        "budget": str(min(config.max_links or _NO_LIMIT, _NO_LIMIT)),
    }
    while (reply := board.call("enter", **given))[0] == "early":
        time.sleep(_JOIN_RETRY_INTERVAL)
    role, board.instance, run = reply[0], reply[1], pairs_to_dict(reply[2])
    if role == "unlike":
        theirs = parse_redis_json(run["settings"])
        keys = ", ".join(key for key in settings if theirs.get(key) != settings[key])
        raise SettingsError(
            f"the workers that are checking {config.site_name} have another {keys};"
            " start this one with their settings, or give it a run_id of its own"
        )
    return JoinResult(role, run)


def require_same_database(database: Database, run: dict[str, str]) -> None:
    found = find_run(database, int(run["number"]))
    if found is None or repr(found.started_at) != run["started_at"]:
        raise LinkspiderError(
            f"db: the other workers keep their records elsewhere than in {database.location};"
            " all need the same database, which for several machines is PostgreSQL"
        )


def _common_settings(config: Config) -> dict[str, object]:
    settings = {key: value for key, value in config.without_secrets().items() if key not in PROCESS_KEYS}
    return settings | {"version of linkspider": __version__, "login": config.logged_in}
