"""`linkspider account`: list, add, change or remove the accounts of the web console."""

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
        lines = [
            (f"{accounts.role_name(account.is_admin):<6} {account.name}", "")
            for account in find_accounts(database)
        ]
    if lines:
        log_output([(f"Accounts in {config.db}:", "bold"), *lines])
    else:
        log_output([(f"{config.db} has no accounts.", "")])
    return 0


def _apply_action(database: Database, arguments: Namespace) -> None:
    username, is_admin = get_username(arguments), arguments.role == "admin"
    if arguments.action == "add":
        accounts.validate_new_name(database, arguments.name)
        accounts.add_account(database, username, arguments.name, _prompt_password(), is_admin)
        return
    account = accounts.get_account(database, arguments.name)
    if arguments.action == "password":
        accounts.set_password(database, username, account, _prompt_password())
    elif arguments.action == "role":
        accounts.set_role(database, username, account, is_admin)
    else:
        accounts.remove_account(database, username, account)


def _prompt_password() -> str:
    """Prompt for a password twice, or read one line if standard input is not a terminal.

    There is no flag for the password, because other users of the machine could see it.
    """
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    try:
        password, confirmation = getpass.getpass("Password: "), getpass.getpass("Once more: ")
    except EOFError:
        raise LinkspiderError("no password was given") from None
    if password != confirmation:
        raise LinkspiderError("the two passwords differ")
    return password
