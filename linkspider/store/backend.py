"""What differs between SQLite and PostgreSQL.

Statements that run for every URL. Their values go straight to the driver, which is much quicker.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import orjson
from sqlalchemy import JSON, ClauseElement, Column, ColumnElement, Connection, Table, Text, cast
from sqlalchemy.dialects import postgresql, sqlite

Row = tuple[Any, ...]
Insert = sqlite.Insert | postgresql.Insert


class PreparedStatement(Protocol):
    """A statement whose values go straight to the driver."""

    def write(self, rows: Sequence[Row]) -> None: ...

    def fetch_one(self, values: Row) -> Row | None: ...


class DatabaseBackend(Protocol):
    connection: Connection
    driver_error: type[Exception]  # the driver's

    def configure(self) -> None:
        """Once the database is known to be empty or ours."""

    def create_backend_tables(self) -> None: ...

    def lock_exclusively(self) -> None:
        """Until the transaction ends."""

    def lock(self, name: str, wait: bool) -> bool:
        """It is held until `unlock`, or until this process ends."""

    def unlock(self, name: str) -> None: ...

    def set_worker_name(self, worker: str) -> None: ...

    def disconnect_worker(self, worker: str) -> None:
        """Ends its connection, and so its locks and writes. Any thread may call this."""

    def insert(self, table: Table) -> Insert: ...

    def prepare(self, statement: ClauseElement) -> PreparedStatement: ...

    def contains(self, column: ColumnElement[str], text: str) -> ColumnElement[bool]:
        """In any letter case."""

    def analyze(self, tables: Sequence[Table]) -> None:
        """Many rows were added to them."""

    def sync_id_sequence(self, table: Table) -> None:
        """After rows were added with their ids."""

    def close(self) -> None: ...


@dataclass(frozen=True, eq=False)
class RawStatement:
    """Values are given in the order of the table's columns, or of the query's parameters."""

    build: Callable[[DatabaseBackend], ClauseElement]


def build_upsert(
    backend: DatabaseBackend, table: Table, only_if: ColumnElement[bool] | None = None
) -> Insert:
    statement = backend.insert(table)
    changes = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
    return statement.on_conflict_do_update(
        index_elements=list(table.primary_key), set_=changes, where=only_if
    )


def to_json(value: object) -> str:
    return orjson.dumps(value, default=tuple).decode()


def cast_json_to_text(column: Column[Any]) -> ColumnElement[Any]:
    """One driver parses JSON, and the other does not."""
    return cast(column, Text) if isinstance(column.type, JSON) else column
