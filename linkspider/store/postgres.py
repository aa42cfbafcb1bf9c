"""The store in PostgreSQL, which several machines can share."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any

import orjson
import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import (
    ClauseElement,
    ColumnElement,
    NullPool,
    String,
    Table,
    create_engine,
    event,
    func,
    select,
)
from sqlalchemy.dialects import postgresql
from sqlalchemy.sql.compiler import SQLCompiler

from linkspider.config.servers import ServerUrl
from linkspider.errors import LinkspiderError, SettingsError
from linkspider.store import long_keys
from linkspider.store.backend import Row
from linkspider.store.watchdog import Watchdog

# A server that has gone silent is given up within half a minute. The URL may say otherwise.
_DEFAULTS = {
    "application_name": "linkspider",
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 4,
    "tcp_user_timeout": 30_000,
}
# Likewise a client, whose locks would otherwise outlive it by hours.
_WATCH_CLIENT = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4"
_CUT_OFF = (
    "SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity"
    " WHERE application_name = %s AND usename = current_user"
)


class Postgres:
    error: type[Exception] = psycopg.Error

    def __init__(self, url: ServerUrl) -> None:
        self._url = url
        self._watchdog = Watchdog(self._connect)
        self._long_keys = long_keys.LongKeys(self._watchdog.connect)
        self._driver = self._watchdog.connect()
        engine = create_engine(
            "postgresql+psycopg://",
            creator=lambda: self._driver,  # never a second one: it would not hold the locks
            poolclass=NullPool,
            paramstyle="format",
            use_native_hstore=False,
        )
        vars(engine.dialect)["long_keys"] = self._long_keys
        # The driver commits each statement by itself, so that a single look-up is a single exchange.
        event.listen(engine, "begin", lambda _: self._driver.execute("BEGIN"))
        event.listen(engine, "before_cursor_execute", self._before_statement, named=True)
        self.connection = engine.connect()
        psycopg.types.json.set_json_loads(orjson.loads, self._driver)
        self._driver.execute(_WATCH_CLIENT)
        self._schema = self._value_of("SELECT current_schema()")

    def tune(self) -> None:
        if (encoding := self._value_of("SHOW server_encoding")) not in ("UTF8", "SQL_ASCII"):
            raise LinkspiderError(f"db: {self._url} has the encoding {encoding}; create it with UTF8")

    def create_own_tables(self) -> None:
        long_keys.table.create(self.connection)

    def exclude_others(self) -> None:
        self._value_of("SELECT pg_advisory_xact_lock(%s)", self._number_of(""))

    def lock(self, name: str, wait: bool) -> bool:
        function = "pg_advisory_lock" if wait else "pg_try_advisory_lock"
        return self._value_of(f"SELECT {function}(%s)", self._number_of(name)) is not False

    def unlock(self, name: str) -> None:
        if not self._driver.closed:
            self._value_of("SELECT pg_advisory_unlock(%s)", self._number_of(name))

    def sign_as(self, worker: str) -> None:
        self._value_of("SELECT set_config('application_name', %s, false)", _signature(worker))

    def cut_off(self, worker: str) -> None:
        with self._connect() as connection:
            connection.execute(_CUT_OFF, [_signature(worker)])

    def insert(self, table: Table) -> postgresql.Insert:
        return postgresql.insert(table)

    def prepare(self, statement: ClauseElement) -> "_Prepared":
        compiled = statement.compile(dialect=self.connection.dialect)
        assert isinstance(compiled, SQLCompiler)
        return _Prepared(self._driver, compiled, self._long_keys)

    def contains(self, column: ColumnElement[str], text: str) -> ColumnElement[bool]:
        return column.icontains(text, autoescape=True)

    def note_growth(self, tables: Sequence[Table]) -> None:
        """The planner takes a run that it has not counted for one row, and would scan it for each URL."""
        self._driver.execute(f"ANALYZE {', '.join(table.name for table in tables)}")

    def continue_numbering(self, table: Table) -> None:
        sequence = func.pg_get_serial_sequence(table.name, "id")
        self.connection.execute(select(func.setval(sequence, func.max(table.c.id))))

    def close(self) -> None:
        self._watchdog.close()
        self._long_keys.close()
        self.connection.invalidate()
        self.connection.close()

    def _connect(self) -> psycopg.Connection[Row]:
        try:
            settings: dict[str, Any] = _DEFAULTS | conninfo_to_dict(self._url.with_login)
        except (psycopg.Error, UnicodeError):  # whose text may quote the password
            raise SettingsError(
                "db: PostgreSQL's driver cannot read this URL; check its options and its percent-encoding"
            ) from None
        settings["client_encoding"] = "UTF8"
        return psycopg.connect(autocommit=True, **settings)

    def _before_statement(self, context: Any, **_: object) -> None:
        self._long_keys.before_statement(context.isinsert)

    def _value_of(self, sql: str, *values: object) -> Any:
        return self._driver.execute(sql, values).fetchall()[0][0]

    def _number_of(self, lock: str) -> int:
        return int.from_bytes(sha256(f"linkspider {self._schema} {lock}".encode()).digest()[:8], signed=True)


def _signature(worker: str) -> str:
    """PostgreSQL would cut a long one at its end, where workers differ."""
    return f"linkspider {worker[-50:]}"


class _Prepared:
    def __init__(
        self, driver: psycopg.Connection[Row], compiled: SQLCompiler, keys: long_keys.LongKeys
    ) -> None:
        self._cursor = driver.cursor()
        self._sql = str(compiled)
        self._long_keys = keys
        kinds = [compiled.binds[name].type for name in compiled.positiontup or ()]
        self._texts: list[tuple[int, Callable[[Any], Any]]] = [
            (n, convert)
            for n, kind in enumerate(kinds)
            if isinstance(kind, String)
            and (convert := kind.dialect_impl(compiled.dialect).bind_processor(compiled.dialect))
        ]

    def write(self, rows: Sequence[Row]) -> None:
        converted = list(map(self._converted, rows))
        self._long_keys.before_statement(inserts=True)
        self._cursor.executemany(self._sql, converted)

    def fetch_one(self, values: Row) -> Row | None:
        converted = self._converted(values)
        self._long_keys.before_statement(inserts=False)
        return self._cursor.execute(self._sql, converted).fetchone()

    def _converted(self, row: Row) -> list[Any]:
        values = list(row)
        for n, convert in self._texts:
            values[n] = convert(values[n])
        return values
