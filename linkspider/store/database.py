"""Opens the database, creating or upgrading it if need be."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import TypeVarTuple

from sqlalchemy import Connection, Result, Select, Table, insert, inspect, select, text
from sqlalchemy.exc import DBAPIError

from linkspider.config.server_urls import ServerUrl
from linkspider.core.text import collapse_whitespace
from linkspider.errors import LinkspiderError, UnavailableError, require_extra
from linkspider.store import schema
from linkspider.store.backend import (
    DatabaseBackend,
    Insert,
    PreparedStatement,
    RawStatement,
    Row,
    build_upsert,
)
from linkspider.store.sqlite import SqliteBackend

_MAX_VALUES_PER_QUERY = 900
_PING = RawStatement(lambda _: select(text("1")))
Columns = TypeVarTuple("Columns")


class Database:
    def __init__(self, place: Path | ServerUrl) -> None:
        self.location = place
        self.is_new = False
        self._prepared: dict[RawStatement, PreparedStatement] = {}
        self._locked_runs: set[int] = set()
        kind = _get_backend_class(place)
        self._driver_error = kind.driver_error
        with self._translate_errors():
            self.backend: DatabaseBackend = kind(place)  # type: ignore[call-arg]
        try:
            # Two runs that start together must not both create the tables.
            with self.lock("\0tables"):
                self._ensure_schema()
        except LinkspiderError:
            self.close()
            raise

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """One within another is part of that."""
        connection = self.backend.connection
        with self._translate_errors(), nullcontext() if connection.in_transaction() else connection.begin():
            yield connection

    @contextmanager
    def exclusive_transaction(self) -> Iterator[Connection]:
        """For changes that rest on what was read: no other process is in such a transaction meanwhile."""
        with self.transaction() as connection:
            self.backend.lock_exclusively()
            yield connection

    def upsert(self, table: Table) -> Insert:
        return build_upsert(self.backend, table)

    def write(self, statement: RawStatement, rows: Sequence[Row]) -> None:
        with self.transaction():
            if rows:
                self._get_prepared(statement).write(rows)

    def fetch_one(self, query: RawStatement, *values: object) -> Row | None:
        try:
            return self._get_prepared(query).fetch_one(values)
        except self._driver_error as error:
            raise self._unavailable_error(error) from None

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        with self._translate_errors():
            self.backend.lock(name, wait=True)
            try:
                yield
            finally:
                self.backend.unlock(name)

    def try_lock_run(self, run_id: int) -> bool:
        """False if another process is at work on it. The claim ends with this process at the latest."""
        if run_id not in self._locked_runs and self.try_lock(f"run {run_id}"):
            self._locked_runs.add(run_id)
        return run_id in self._locked_runs

    def try_lock(self, work: str) -> bool:
        """Likewise, until the database is closed."""
        with self._translate_errors():
            return self.backend.lock(f"\0{work}", wait=False)

    def unlock_run(self, run_id: int) -> None:
        if run_id in self._locked_runs:
            self._locked_runs.remove(run_id)
            with self._translate_errors():
                self.backend.unlock(f"\0run {run_id}")

    def set_worker_name(self, worker: str) -> None:
        with self._translate_errors():
            self.backend.set_worker_name(worker)

    def disconnect_worker(self, worker: str) -> None:
        with self._translate_errors():
            self.backend.disconnect_worker(worker)

    def ping(self) -> None:
        self.fetch_one(_PING)

    def close(self) -> None:
        self.backend.close()

    def _get_prepared(self, direct: RawStatement) -> PreparedStatement:
        if direct not in self._prepared:
            self._prepared[direct] = self.backend.prepare(direct.build(self.backend))
        return self._prepared[direct]

    def _ensure_schema(self) -> None:
        with self.transaction() as connection:
            revision = self._read_revision(connection)
            self.backend.configure()
        if revision is None:
            with self.exclusive_transaction() as connection:
                schema.metadata.create_all(connection, checkfirst=False)
                self.backend.create_backend_tables()
                schema.version.create(connection)
                connection.execute(insert(schema.version).values(version_num=schema.REVISIONS[-1]))
            self.is_new = True
        elif revision != schema.REVISIONS[-1]:
            from linkspider.store.migrations import upgrade

            with self.exclusive_transaction() as connection:
                upgrade(connection)

    def _read_revision(self, connection: Connection) -> str | None:
        """None for an empty database. One that is not ours to change is refused before any write."""
        tables = set(inspect(connection).get_table_names())
        if not tables:
            return None
        if not {schema.version.name, schema.runs.name} <= tables:
            raise LinkspiderError(f"db: {self.location} is the database of another program")
        revision: str | None = connection.scalar(select(schema.version.c.version_num))
        if revision not in schema.REVISIONS:
            raise LinkspiderError(
                f"db: {self.location} was written by a newer linkspider; upgrade, or set another db"
            )
        return revision

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            raise self._unavailable_error(error.orig) from None
        except self._driver_error as error:
            raise self._unavailable_error(error) from None
        except OSError as error:
            raise self._unavailable_error(error.strerror) from None

    def _unavailable_error(self, cause: object) -> UnavailableError:
        """PostgreSQL's messages go on for lines, which may quote the statement."""
        line = collapse_whitespace(str(cause).strip().partition("\n")[0])
        return UnavailableError(f"db: cannot use {self.location}: {line}")


def _get_backend_class(place: Path | ServerUrl) -> type[DatabaseBackend]:
    if isinstance(place, Path):
        return SqliteBackend
    with require_extra("db", "postgres"):
        from linkspider.store.postgres import PostgresBackend
    return PostgresBackend


def database_may_exist(place: Path | ServerUrl) -> bool:
    return isinstance(place, ServerUrl) or place.exists()


@contextmanager
def open_existing_database(place: Path | ServerUrl) -> Iterator[Database | None]:
    """For commands that have no reason to create a file."""
    if not database_may_exist(place):
        yield None
        return
    with closing(Database(place)) as database:
        yield database


def split_into_batches(values: Iterable[str], size: int = _MAX_VALUES_PER_QUERY) -> Iterator[list[str]]:
    rest = iter(values)
    while batch := list(islice(rest, size)):
        yield batch


def stream_rows(connection: Connection, query: Select[*Columns]) -> Result[*Columns]:
    """For a whole run's rows, which PostgreSQL's driver would otherwise hold all at once."""
    return connection.execute(query, execution_options={"stream_results": True})
