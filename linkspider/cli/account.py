"""`linkspider account`."""

import getpass
import sys
from argparse import Namespace
from contextlib import closing

from linkspider.cli.state import get_username
from linkspider.config import load_config
from linkspider.console.admin import accounts
from linkspider.errors import LinkspiderError, SettingsError
from linkspider.log import log_output
from linkspider.store.accounts import find_accounts
from linkspider.store.database import Database, database_may_exist


def run(arguments: Namespace) -> int:
    config, action = load_config(arguments.settings), arguments.action
    if action != "list" and not arguments.name:
        raise SettingsError(f"expected a name: linkspider account {action} NAME")
    if action in ("add", "role") and not arguments.role:
        raise SettingsError("say what the account may do: --role view, or --role admin")
    if action != "add" and not database_may_exist(config.db):
        raise LinkspiderError(f"there is no database {config.db}; name the console's with --db")
    with closing(Database(config.db)) as database:
        if database.is_new:
            log_output([(f"Created the database {config.db}", "")])
        if action != "list":
            _apply_action(database, arguments)
        listed = [
            (f"{accounts.role_name(each.is_admin):<6} {each.name}", "") for each in find_accounts(database)
        ]
    log_output(
        [(f"Accounts in {config.db}:", "bold"), *listed]
        if listed
        else [(f"{config.db} has no accounts.", "")]
    )
    return 0


def _apply_action(database: Database, arguments: Namespace) -> None:
    who, is_admin = get_username(arguments), arguments.role == "admin"
    if arguments.action == "add":
        accounts.validate_new_name(database, arguments.name)
        accounts.add_account(database, who, arguments.name, _prompt_password(), is_admin)
        return
    account = accounts.get_account(database, arguments.name)
    if arguments.action == "password":
        accounts.set_password(database, who, account, _prompt_password())
    elif arguments.action == "role":
        accounts.set_role(database, who, account, is_admin)
    else:
        accounts.remove_account(database, who, account)


def _prompt_password() -> str:
    """Never a flag, which other users of the machine could see."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    try:
        password, again = getpass.getpass("Password: "), getpass.getpass("Once more: ")
    except EOFError:
        raise LinkspiderError("no password was given") from None
    if password != again:
        raise LinkspiderError("the two passwords differ")
    return password
