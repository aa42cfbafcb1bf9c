"""The console's accounts, and who is logged in."""

from hashlib import sha256
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from linkspider.store.database import Database
from linkspider.store.schema import accounts, logins


class Account(NamedTuple):
    name: str
    password_hash: str
    is_admin: bool


def find_accounts(database: Database, **wanted: object) -> list[Account]:
    with database.transaction() as connection:
        rows = connection.execute(select(accounts).filter_by(**wanted).order_by(accounts.c.name))
        return list(map(Account._make, rows))


def save_account(database: Database, account: Account) -> None:
    """Logs it out everywhere."""
    with database.transaction() as connection:
        connection.execute(database.upsert(accounts), account._asdict())
        connection.execute(delete(logins).where(logins.c.name == account.name))


def delete_account(database: Database, name: str) -> None:
    with database.transaction() as connection:
        for table in (accounts, logins):
            connection.execute(delete(table).where(table.c.name == name))


def create_login(database: Database, token: str, name: str, now: float, seconds: float) -> None:
    with database.transaction() as connection:
        connection.execute(delete(logins).where(logins.c.ends_at < now))
        connection.execute(
            insert(logins).values(token_hash=_hash_token(token), name=name, ends_at=now + seconds)
        )


def delete_login(database: Database, token: str) -> None:
    with database.transaction() as connection:
        connection.execute(delete(logins).where(logins.c.token_hash == _hash_token(token)))


def find_logged_in_account(database: Database, token: str, now: float) -> Account | None:
    query = select(accounts).join(logins, logins.c.name == accounts.c.name)
    with database.transaction() as connection:
        row = connection.execute(
            query.where(logins.c.token_hash == _hash_token(token), logins.c.ends_at > now)
        )
        return next(map(Account._make, row.all()), None)


def _hash_token(token: str) -> str:
    """Whoever reads the database must not be able to log in with what is there."""
    return sha256(token.encode()).hexdigest()
