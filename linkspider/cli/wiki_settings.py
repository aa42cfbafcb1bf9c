"""`linkspider wiki-settings`."""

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
        # A switch that is turned in the wrong database would stop nothing.
        known = list_wikis(database) if database else []
        if database is None or config.site_name not in known:
            others = f"; it knows {', '.join(known)}" if known else ""
            raise LinkspiderError(f"the bot has not run on {config.site_name} with {config.db}{others}")
        site, who = config.site_name, get_username(arguments)
        store = WikiStore(database, site)
        if changes:
            wikis.set_options(database, who, site, changes)
        if arguments.on is not None:
            wikis.set_bot_enabled(database, who, site, arguments.on)
        if arguments.scan_again:
            wikis.unmark_paywall(database, who, site, arguments.scan_again)
        stored, paywalls = store.load(), sorted(store.paywalls())
    lines = [f"{key} = {str(value).lower()}" for key, value in stored.options.items()] or [
        "No stored settings."
    ]
    lines += ["The citation templates are those set in the console."] * (stored.citations is not None)
    lines += [f"An unfinished pass goes on after {stored.cursor.title}."] if stored.cursor else []
    lines += [f"Not scanned, being marked as subscription: {', '.join(paywalls)}"] if paywalls else []
    log_output(
        [
            (f"{config.site_name}: the bot is {'on' if stored.is_on else 'off'}", "bold"),
            *((line, "") for line in lines),
        ]
    )
    return 0


def _parse_assignments(assignments: list[str]) -> dict[str, object]:
    """None for a setting that is no longer to be stored."""
    typed = {}
    for assignment in assignments:
        written, equals, value = assignment.partition("=")
        key = written.replace("-", "_")
        if not equals or key not in BotOptions.model_fields:
            raise SettingsError(
                f"--set: expected KEY=VALUE, with one of {', '.join(BotOptions.model_fields)}"
            )
        typed[key] = value
    return wikis.parse_options(typed)
