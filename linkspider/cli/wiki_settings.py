"""`linkspider wiki-settings`: show or change a wiki's stored settings, and switch its bot on or off."""

from argparse import Namespace

from linkspider.cli.state import get_username
from linkspider.console.admin import wikis
from linkspider.errors import LinkspiderError, SettingsError
from linkspider.log import log_output
from linkspider.store.database import open_existing_database
from linkspider.store.wikis import WikiStore, list_wikis
from linkspider.wiki.bot.settings import load_wiki_config
from linkspider.wiki.wikitext.profile import BotOptions


def run(arguments: Namespace) -> int:
    config, changes = load_wiki_config(arguments.settings), _parse_assignments(arguments.set)
    with open_existing_database(config.db) as database:
        # The wiki must be known already, because switching the bot off in the wrong database would not
        # stop it.
        known = list_wikis(database) if database else []
        if database is None or config.site_name not in known:
            others = f"; it knows {', '.join(known)}" if known else ""
            raise LinkspiderError(f"the bot has not run on {config.site_name} with {config.db}{others}")
        site, username = config.site_name, get_username(arguments)
        store = WikiStore(database, site)
        if changes:
            wikis.set_options(database, username, site, changes)
        if arguments.on is not None:
            wikis.set_bot_enabled(database, username, site, arguments.on)
        if arguments.scan_again:
            wikis.unmark_paywall(database, username, site, arguments.scan_again)
        stored, paywalls = store.load(), sorted(store.paywalls())
    lines = [f"{key} = {str(value).lower()}" for key, value in stored.options.items()]
    if not lines:
        lines.append("No stored settings.")
    if stored.citations is not None:
        lines.append("The citation templates are those set in the console.")
    if stored.cursor:
        lines.append(f"An unfinished pass goes on after {stored.cursor.title}.")
    if paywalls:
        lines.append(f"Not scanned, being marked as subscription: {', '.join(paywalls)}")
    heading = f"{config.site_name}: the bot is {'on' if stored.is_on else 'off'}"
    log_output([(heading, "bold"), *((line, "") for line in lines)])
    return 0


def _parse_assignments(assignments: list[str]) -> dict[str, object]:
    """Parse the KEY=VALUE arguments of --set. An empty value becomes None, which removes the setting."""
    raw_values = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        key = name.replace("-", "_")
        if not equals or key not in BotOptions.model_fields:
            raise SettingsError(
                f"--set: expected KEY=VALUE, with one of {', '.join(BotOptions.model_fields)}"
            )
        raw_values[key] = value
    return wikis.parse_options(raw_values)
