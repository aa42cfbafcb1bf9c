"""What differs between SQLite and PostgreSQL."""

from collections.abc import Sequence
from typing import Any, Protocol

from sqlalchemy import ClauseElement, ColumnElement, Connection, Table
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
