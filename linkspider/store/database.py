"""Opens the database, creating or upgrading it if need be."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import TypeVarTuple

from sqlalchemy import Connection, Result, Select, Table, insert, inspect, select, text
from sqlalchemy.exc import DBAPIError

from linkspider.config.servers import ServerUrl
from linkspider.errors import LinkspiderError, UnavailableError, require_extra
from linkspider.store import schema
from linkspider.store.backend import Backend, Insert, Prepared, Row
from linkspider.store.direct import Direct, upsert
from linkspider.store.sqlite import Sqlite
from linkspider.text import squeezed

_VALUES_PER_QUERY = 900
_PING = Direct(lambda _: select(text("1")))
Columns = TypeVarTuple("Columns")


class Database:
    def __init__(self, place: Path | ServerUrl) -> None:
        self.place = place
        self.is_new = False
        self._prepared: dict[Direct, Prepared] = {}
        self._claimed: set[int] = set()
        kind = _backend_for(place)
        self._driver_error = kind.error
        with self._named_errors():
            self.backend: Backend = kind(place)  # type: ignore[call-arg]
        try:
            # Two runs that start together must not both create the tables.
            with self.lock_for("\0tables"):
                self._prepare()
        except LinkspiderError:
            self.close()
            raise

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """One within another is part of that."""
        connection = self.backend.connection
        with self._named_errors(), nullcontext() if connection.in_transaction() else connection.begin():
            yield connection

    @contextmanager
    def exclusively(self) -> Iterator[Connection]:
        """For changes that rest on what was read: no other process is in such a transaction meanwhile."""
        with self.transaction() as connection:
            self.backend.exclude_others()
            yield connection

    def upsert(self, table: Table) -> Insert:
        return upsert(self.backend, table)

    def write(self, statement: Direct, rows: Sequence[Row]) -> None:
        with self.transaction():
            if rows:
                self._ready(statement).write(rows)

    def fetch_one(self, query: Direct, *values: object) -> Row | None:
        try:
            return self._ready(query).fetch_one(values)
        except self._driver_error as error:
            raise self._unavailable(error) from None

    @contextmanager
    def lock_for(self, name: str) -> Iterator[None]:
        with self._named_errors():
            self.backend.lock(name, wait=True)
            try:
                yield
            finally:
                self.backend.unlock(name)

    def claim_run(self, run_id: int) -> bool:
        """False if another process is at work on it. The claim ends with this process at the latest."""
        if run_id not in self._claimed and self.claim(f"run {run_id}"):
            self._claimed.add(run_id)
        return run_id in self._claimed

    def claim(self, work: str) -> bool:
        """Likewise, until the database is closed."""
        with self._named_errors():
            return self.backend.lock(f"\0{work}", wait=False)

    def release_run(self, run_id: int) -> None:
        if run_id in self._claimed:
            self._claimed.remove(run_id)
            with self._named_errors():
                self.backend.unlock(f"\0run {run_id}")

    def sign_as(self, worker: str) -> None:
        with self._named_errors():
            self.backend.sign_as(worker)

    def cut_off(self, worker: str) -> None:
        with self._named_errors():
            self.backend.cut_off(worker)

    def require_connection(self) -> None:
        self.fetch_one(_PING)

    def close(self) -> None:
        self.backend.close()

    def _ready(self, direct: Direct) -> Prepared:
        if direct not in self._prepared:
            self._prepared[direct] = self.backend.prepare(direct.statement(self.backend))
        return self._prepared[direct]

    def _prepare(self) -> None:
        with self.transaction() as connection:
            revision = self._revision(connection)
            self.backend.tune()
        if revision is None:
            with self.exclusively() as connection:
                schema.metadata.create_all(connection, checkfirst=False)
                self.backend.create_own_tables()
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
            raise LinkspiderError(f"db: {self.place} is the database of another program")
        revision: str | None = connection.scalar(select(schema.version.c.version_num))
        if revision not in schema.REVISIONS:
            raise LinkspiderError(
                f"db: {self.place} was written by a newer linkspider; upgrade, or set another db"
            )
        return revision

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            raise self._unavailable(error.orig) from None
        except self._driver_error as error:
            raise self._unavailable(error) from None
        except OSError as error:
            raise self._unavailable(error.strerror) from None

    def _unavailable(self, cause: object) -> UnavailableError:
        """PostgreSQL's messages go on for lines, which may quote the statement."""
        line = squeezed(str(cause).strip().partition("\n")[0])
        return UnavailableError(f"db: cannot use {self.place}: {line}")


def _backend_for(place: Path | ServerUrl) -> type[Backend]:
    if isinstance(place, Path):
        return Sqlite
    with require_extra("db", "postgres"):
        from linkspider.store.postgres import Postgres
    return Postgres


def may_exist(place: Path | ServerUrl) -> bool:
    return isinstance(place, ServerUrl) or place.exists()


@contextmanager
def existing_database(place: Path | ServerUrl) -> Iterator[Database | None]:
    """For commands that have no reason to create a file."""
    if not may_exist(place):
        yield None
        return
    with closing(Database(place)) as database:
        yield database


def in_batches(values: Iterable[str], size: int = _VALUES_PER_QUERY) -> Iterator[list[str]]:
    rest = iter(values)
    while batch := list(islice(rest, size)):
        yield batch


def streamed(connection: Connection, query: Select[*Columns]) -> Result[*Columns]:
    """For a whole run's rows, which PostgreSQL's driver would otherwise hold all at once."""
    return connection.execute(query, execution_options={"stream_results": True})
