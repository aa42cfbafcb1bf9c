"""The console's accounts."""

import re
from functools import cache

from werkzeug.security import check_password_hash, generate_password_hash

from linkspider.errors import LinkspiderError
from linkspider.store.accounts import Account, delete_account, find_accounts, save_account
from linkspider.store.audit import note_change
from linkspider.store.database import Database

_SHORTEST_PASSWORD = 8


def role_of(is_admin: bool) -> str:
    return "admin" if is_admin else "view"


def require_new_name(database: Database, name: str) -> None:
    if not re.fullmatch(r"[\w.@+-]{1,64}", name):
        raise LinkspiderError("a name has up to 64 letters, digits and . @ + - _")
    if find_accounts(database, name=name):
        raise LinkspiderError(
            f"there is an account {name} already; 'linkspider account password' sets its password"
        )


def existing_account(database: Database, name: str) -> Account:
    if not (found := find_accounts(database, name=name)):
        raise LinkspiderError(f"there is no account {name} in {database.place}")
    return found[0]


def add_account(database: Database, who: str, name: str, password: str, is_admin: bool) -> None:
    require_new_name(database, name)
    _save(database, who, Account(name, _hashed(password), is_admin), "made an account", role_of(is_admin))


def set_password(database: Database, who: str, account: Account, password: str) -> None:
    _save(database, who, account._replace(password_hash=_hashed(password)), "set the password")


def set_role(database: Database, who: str, account: Account, is_admin: bool) -> None:
    _save(database, who, account._replace(is_admin=is_admin), "set the role", role_of(is_admin))


def remove_account(database: Database, who: str, account: Account) -> None:
    with database.transaction():
        delete_account(database, account.name)
        note_change(database, who, "removed an account", account.name)


def authenticated(database: Database, name: str, password: str) -> Account | None:
    """An unknown name takes as long as a wrong password."""
    account = next(iter(find_accounts(database, name=name)), None)
    is_right = check_password_hash(account.password_hash if account else _hash_of_nobody(), password)
    return account if is_right else None


def _save(database: Database, who: str, account: Account, action: str, detail: str = "") -> None:
    with database.transaction():
        save_account(database, account)
        note_change(database, who, action, account.name, detail)


def _hashed(password: str) -> str:
    if len(password) < _SHORTEST_PASSWORD:
        raise LinkspiderError(f"a password has at least {_SHORTEST_PASSWORD} characters")
    return generate_password_hash(password)


@cache
def _hash_of_nobody() -> str:
    return generate_password_hash("")
