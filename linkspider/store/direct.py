"""Statements that run for every URL. Their values go straight to the driver, which is much quicker."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import JSON, ClauseElement, Column, ColumnElement, Table, Text, cast

from linkspider.store.backend import DatabaseBackend, Insert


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
