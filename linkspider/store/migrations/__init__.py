"""Upgrades an older database with Alembic.

A new database is created directly from `schema`. A test checks that both ways give the same tables.
"""

from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Apply the migrations up to `revision`, inside the connection's current transaction."""
    # Alembic reads only real files, and under Scrapyd these lie in an egg.
    with TemporaryDirectory() as folder:
        for part in ("", "versions"):
            Path(folder, part).mkdir(exist_ok=True)
            for script in (files(__package__) / part if part else files(__package__)).iterdir():
                if script.name.endswith(".py"):
                    Path(folder, part, script.name).write_bytes(script.read_bytes())
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", folder.replace("%", "%%"))
        command.upgrade(config, revision)
