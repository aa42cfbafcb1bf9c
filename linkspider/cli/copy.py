"""`linkspider copy`: copy a SQLite database into an empty PostgreSQL database."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from linkspider.config import load_config
from linkspider.core.text import pluralize
from linkspider.errors import LinkspiderError, SettingsError
from linkspider.log import log_output
from linkspider.store.database import Database
from linkspider.store.maintenance import copy_database

_NOUN_BY_TABLE = {
    "runs": "run",
    "history": "link",
    "pins": "pin",
    "snapshots": "look-up",
    "accounts": "account",
}


def run(arguments: Namespace) -> int:
    settings = dict(arguments.settings)
    if arguments.to:
        settings["db"] = arguments.to
    destination = load_config(settings).db
    if "://" in arguments.source or isinstance(destination, Path):
        raise SettingsError(
            "expected a SQLite file, then a postgresql:// URL, which may also stand in LINKSPIDER_DB"
        )
    path = Path(arguments.source).expanduser()
    if not (path.is_file() and path.stat().st_size):
        raise LinkspiderError(f"there is no database {path}")
    with closing(Database(path)) as source, closing(Database(destination)) as target:
        counts = copy_database(source, target)
    listed = ", ".join(pluralize(counts[table], noun) for table, noun in _NOUN_BY_TABLE.items())
    total = pluralize(sum(counts.values()), "row")
    log_output(
        [
            (f"Copied {path} to {destination}: {listed}; {total} in all.", "bold"),
            ("Next: set db to that URL. The file stays, and later runs there are not copied.", "dim"),
        ]
    )
    return 0
