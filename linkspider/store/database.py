"""Opens the database, creating or upgrading it if need be."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, insert, inspect, select
from sqlalchemy.exc import DBAPIError

from linkspider.errors import LinkspiderError
from linkspider.store import schema
from linkspider.store.direct import Direct

_SECONDS_TO_WAIT_FOR_OTHER_WRITERS = 120
_VALUES_PER_QUERY = 900


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_new = False
        with self._named_errors():
            path.parent.mkdir(parents=True, exist_ok=True)
            url = URL.create("sqlite", database=str(path))
            waiting = {"timeout": _SECONDS_TO_WAIT_FOR_OTHER_WRITERS}
            self._connection = create_engine(
                url, connect_args=waiting, json_deserializer=orjson.loads
            ).connect()
            self._driver: Any = self._connection.connection.driver_connection
            # Two runs that start together must not both create the tables.
            with FileLock(f"{path}.lock"):
                self._prepare()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """One within another is part of that."""
        is_nested = self._connection.in_transaction()
        with self._named_errors(), nullcontext() if is_nested else self._connection.begin():
            yield self._connection

    @contextmanager
    def exclusively(self) -> Iterator[Connection]:
        """No other process writes meanwhile. Python's sqlite3 would begin only at the first change."""
        with self.transaction() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def fetch_one(self, query: Direct, *values: object) -> tuple[Any, ...] | None:
        try:
            row: tuple[Any, ...] | None = self._driver.execute(query.sql, values).fetchone()
        except sqlite3.Error as error:
            raise LinkspiderError(f"db: cannot use {self.path}: {error}") from None
        return row

    @contextmanager
    def lock_for(self, site: str) -> Iterator[None]:
        name = f".{self.path.name}.{sha256(site.encode()).hexdigest()[:12]}.lock"
        with self._named_errors(), FileLock(self.path.with_name(name)):
            yield

    def close(self) -> None:
        self._connection.close()
        self._connection.engine.dispose()

    def _prepare(self) -> None:
        with self.transaction() as connection:
            revision = self._revision(connection)
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
        if revision is None:
            with self.exclusively() as connection:
                schema.metadata.create_all(connection)
                schema.version.create(connection)
                connection.execute(insert(schema.version).values(version_num=schema.REVISIONS[-1]))
            self.is_new = True
        elif revision != schema.REVISIONS[-1]:
            from linkspider.store.migrations import upgrade

            with self.exclusively() as connection:
                upgrade(connection)

    def _revision(self, connection: Connection) -> str | None:
        """None for an empty database. One that is not ours to change is refused before any write."""
        tables = set(inspect(connection).get_table_names())
        if not tables:
            return None
        if not {schema.version.name, schema.runs.name} <= tables:
            raise LinkspiderError(f"db: {self.path} is the database of another program")
        revision: str | None = connection.scalar(select(schema.version.c.version_num))
        if revision not in schema.REVISIONS:
            raise LinkspiderError(
                f"db: {self.path} was written by a newer linkspider; upgrade, or set another db"
            )
        return revision

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            raise LinkspiderError(f"db: cannot use {self.path}: {error.orig}") from None
        except OSError as error:
            raise LinkspiderError(f"db: cannot use {self.path}: {error.strerror}") from None


@contextmanager
def existing_database(path: Path) -> Iterator[Database | None]:
    """For commands that have no reason to create one."""
    if not path.exists():
        yield None
        return
    with closing(Database(path)) as database:
        yield database


def in_batches(values: Iterable[str]) -> Iterator[list[str]]:
    rest = iter(values)
    while batch := list(islice(rest, _VALUES_PER_QUERY)):
        yield batch
