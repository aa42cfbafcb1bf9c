"""Text columns. PostgreSQL sorts by language, takes no NUL, and indexes no key over 2,700 bytes."""

from typing import Any

import sqlalchemy
from sqlalchemy import Dialect, TypeDecorator


class _PostgresText(TypeDecorator[str]):
    impl = sqlalchemy.Text(collation="C")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")


class _PostgresKey(TypeDecorator[str]):
    impl = sqlalchemy.Text(collation="C")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and dialect.long_keys.shorten(value)

    def process_result_value(self, value: str | None, dialect: Any) -> str | None:
        return value and dialect.long_keys.expand(value)


Text = sqlalchemy.Text().with_variant(_PostgresText(), "postgresql")
Key = sqlalchemy.Text().with_variant(_PostgresKey(), "postgresql")  # for a column in an index
