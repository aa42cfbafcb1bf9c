"""Text column types that behave the same in PostgreSQL as in SQLite.

By default PostgreSQL sorts text by locale, rejects NUL characters, and cannot index a key over 2,700 bytes.
"""

from typing import Any

import sqlalchemy
from sqlalchemy import Dialect, TypeDecorator


class _PostgresText(TypeDecorator[str]):
    """Text that sorts by bytes, with each NUL replaced."""

    impl = sqlalchemy.Text(collation="C")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value.replace("\0", "\ufffd") if value else value


class _PostgresKey(TypeDecorator[str]):
    """Text that sorts by bytes, shortened by the connection's `LongKeyStore` so that it can be indexed."""

    impl = sqlalchemy.Text(collation="C")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return dialect.long_keys.shorten(value) if value else value

    def process_result_value(self, value: str | None, dialect: Any) -> str | None:
        return dialect.long_keys.expand(value) if value else value


Text = sqlalchemy.Text().with_variant(_PostgresText(), "postgresql")
Key = sqlalchemy.Text().with_variant(_PostgresKey(), "postgresql")  # for indexed columns
