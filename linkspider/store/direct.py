"""Statements that run for every URL. Their values go straight to the driver, which is much quicker."""

from collections.abc import Sequence

import orjson
from sqlalchemy import ClauseElement, Connection
from sqlalchemy.dialects import sqlite


class Direct:
    """Values are given in the order of the table's columns, or of the query's parameters."""

    def __init__(self, statement: ClauseElement) -> None:
        self.sql = str(statement.compile(dialect=sqlite.dialect()))

    def write(self, connection: Connection, rows: Sequence[tuple[object, ...]]) -> None:
        if rows:
            connection.exec_driver_sql(self.sql, rows)


def as_json(value: object) -> str:
    return orjson.dumps(value, default=tuple).decode()
