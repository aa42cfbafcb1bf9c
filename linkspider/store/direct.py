"""Statements that run for every URL. Their values go straight to the driver, which is much quicker."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import JSON, ClauseElement, Column, ColumnElement, Table, Text, cast

from linkspider.store.backend import Backend, Insert


@dataclass(frozen=True, eq=False)
class Direct:
    """Values are given in the order of the table's columns, or of the query's parameters."""

    statement: Callable[[Backend], ClauseElement]


def upsert(backend: Backend, table: Table, only_if: ColumnElement[bool] | None = None) -> Insert:
    statement = backend.insert(table)
    changes = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
    return statement.on_conflict_do_update(
        index_elements=list(table.primary_key), set_=changes, where=only_if
    )


def as_json(value: object) -> str:
    return orjson.dumps(value, default=tuple).decode()


def unparsed(column: Column[Any]) -> ColumnElement[Any]:
    """One driver parses JSON, and the other does not."""
    return cast(column, Text) if isinstance(column.type, JSON) else column
