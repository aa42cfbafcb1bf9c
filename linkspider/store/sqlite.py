"""The store in a SQLite file."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import orjson
from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import URL, ClauseElement, ColumnElement, Connection, Table, create_engine
from sqlalchemy.dialects import sqlite

from linkspider.store.backend import Row

_SECONDS_TO_WAIT_FOR_OTHER_WRITERS = 120


class Sqlite:
    error: type[Exception] = sqlite3.Error

    def __init__(self, path: Path) -> None:
        self._path = path
        self._locks: dict[str, BaseFileLock] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        url = URL.create("sqlite", database=str(path))
        waiting = {"timeout": _SECONDS_TO_WAIT_FOR_OTHER_WRITERS}
        self.connection = create_engine(url, connect_args=waiting, json_deserializer=orjson.loads).connect()

    def tune(self) -> None:
        self.connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        self.connection.exec_driver_sql("PRAGMA synchronous = NORMAL")

    def create_own_tables(self) -> None:
        pass

    def exclude_others(self) -> None:
        """Python's sqlite3 would begin only at the first change."""
        self.connection.exec_driver_sql("BEGIN IMMEDIATE")

    def lock(self, name: str, wait: bool) -> bool:
        file = f".{self._path.name}.{sha256(name.encode()).hexdigest()[:12]}.lock"
        lock = FileLock(self._path.with_name(file), blocking=wait)
        try:
            lock.acquire()
        except Timeout:
            return False
        self._locks[name] = lock
        return True

    def unlock(self, name: str) -> None:
        lock = self._locks.pop(name)
        # Nobody waits for such a one, and every run would leave a file behind.
        if not lock.blocking:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
        lock.release()

    def sign_as(self, worker: str) -> None:
        pass

    def cut_off(self, worker: str) -> None:
        """A file's locks end only with their process."""

    def insert(self, table: Table) -> sqlite.Insert:
        return sqlite.insert(table)

    def prepare(self, statement: ClauseElement) -> "_Prepared":
        return _Prepared(self.connection, str(statement.compile(dialect=self.connection.dialect)))

    def contains(self, column: ColumnElement[str], text: str) -> ColumnElement[bool]:
        return column.contains(text, autoescape=True)

    def note_growth(self, tables: Sequence[Table]) -> None:
        pass

    def continue_numbering(self, table: Table) -> None:
        pass

    def close(self) -> None:
        for name in list(self._locks):
            self.unlock(name)
        self.connection.close()
        self.connection.engine.dispose()


class _Prepared:
    def __init__(self, connection: Connection, sql: str) -> None:
        self._driver: Any = connection.connection.driver_connection
        self._sql = sql

    def write(self, rows: Sequence[Row]) -> None:
        self._driver.executemany(self._sql, rows)

    def fetch_one(self, values: Row) -> Row | None:
        row: Row | None = self._driver.execute(self._sql, values).fetchone()
        return row
