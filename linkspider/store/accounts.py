"""Stores the console's user accounts and login sessions."""

from hashlib import sha256
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from linkspider.store.database import Database
from linkspider.store.schema import accounts, logins


class Account(NamedTuple):
    """A console user. An admin may change things; any other account may only view."""

    name: str
    password_hash: str
    is_admin: bool


def find_accounts(database: Database, **filters: object) -> list[Account]:
    """Return the accounts whose columns equal `filters`, sorted by name."""
    with database.transaction() as connection:
        rows = connection.execute(select(accounts).filter_by(**filters).order_by(accounts.c.name))
        return list(map(Account._make, rows))


def save_account(database: Database, account: Account) -> None:
    """Insert or update an account, and end all its login sessions."""
    with database.transaction() as connection:
        connection.execute(database.upsert(accounts), account._asdict())
        connection.execute(delete(logins).where(logins.c.name == account.name))


def delete_account(database: Database, name: str) -> None:
    """Delete an account and its login sessions."""
    with database.transaction() as connection:
        for table in (accounts, logins):
            connection.execute(delete(table).where(table.c.name == name))


def create_login(database: Database, token: str, name: str, now: float, seconds: float) -> None:
    """Store a login session that lasts for `seconds`, and delete the expired ones."""
    with database.transaction() as connection:
        connection.execute(delete(logins).where(logins.c.ends_at < now))
        connection.execute(
            insert(logins).values(token_hash=_hash_token(token), name=name, ends_at=now + seconds)
        )


def delete_login(database: Database, token: str) -> None:
    with database.transaction() as connection:
        connection.execute(delete(logins).where(logins.c.token_hash == _hash_token(token)))


def find_logged_in_account(database: Database, token: str, now: float) -> Account | None:
    """Return the account that a session token belongs to, or None if the token is unknown or expired."""
    query = select(accounts).join(logins, logins.c.name == accounts.c.name)
    with database.transaction() as connection:
        row = connection.execute(
            query.where(logins.c.token_hash == _hash_token(token), logins.c.ends_at > now)
        ).first()
    return Account._make(row) if row else None


def _hash_token(token: str) -> str:
    """Hash a session token, so that someone who can read the database cannot log in with it."""
    return sha256(token.encode()).hexdigest()
