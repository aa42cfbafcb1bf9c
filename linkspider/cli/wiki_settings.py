"""`linkspider wiki-settings`."""

from argparse import Namespace

from linkspider.cli.state import who_is_it
from linkspider.errors import LinkspiderError, SettingsError
from linkspider.render.screen import show
from linkspider.steering import wikis
from linkspider.store.database import existing_database
from linkspider.store.wikis import WikiStore, known_wikis
from linkspider.wikibot.settings import wiki_config
from linkspider.wikitext.profile import Options


def run(arguments: Namespace) -> int:
    config, changes = wiki_config(arguments.settings), _changes_in(arguments.set)
    with existing_database(config.db) as database:
        # A switch that is turned in the wrong database would stop nothing.
        known = known_wikis(database) if database else []
        if database is None or config.site_name not in known:
            others = f"; it knows {', '.join(known)}" if known else ""
            raise LinkspiderError(f"the bot has not run on {config.site_name} with {config.db}{others}")
        site, who = config.site_name, who_is_it(arguments)
        store = WikiStore(database, site)
        if changes:
            wikis.set_options(database, who, site, changes)
        if arguments.on is not None:
            wikis.switch(database, who, site, arguments.on)
        if arguments.scan_again:
            wikis.scan_again(database, who, site, arguments.scan_again)
        stored, paywalls = store.load(), sorted(store.paywalls())
    lines = [f"{key} = {str(value).lower()}" for key, value in stored.options.items()] or [
        "No stored settings."
    ]
    lines += ["The citation templates are those set in the console."] * (stored.citations is not None)
    lines += [f"An unfinished pass goes on after {stored.cursor.title}."] if stored.cursor else []
    lines += [f"Not scanned, being marked as subscription: {', '.join(paywalls)}"] if paywalls else []
    show(
        [
            (f"{config.site_name}: the bot is {'on' if stored.is_on else 'off'}", "bold"),
            *((line, "") for line in lines),
        ]
    )
    return 0


def _changes_in(assignments: list[str]) -> dict[str, object]:
    """None for a setting that is no longer to be stored."""
    typed = {}
    for assignment in assignments:
        written, equals, value = assignment.partition("=")
        key = written.replace("-", "_")
        if not equals or key not in Options.model_fields:
            raise SettingsError(f"--set: expected KEY=VALUE, with one of {', '.join(Options.model_fields)}")
        typed[key] = value
    return wikis.checked_options(typed)
