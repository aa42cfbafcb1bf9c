"""`linkspider state`."""

import getpass
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing

from linkspider import urls
from linkspider.config import Config, load_config
from linkspider.config.values import web_url
from linkspider.errors import SettingsError
from linkspider.history.health import Health, State, is_due, next_scan
from linkspider.history.pins import Reach
from linkspider.render.history import health_sentence, lookup_sentence, minute, pin_sentence
from linkspider.render.screen import Line, show
from linkspider.steering import links
from linkspider.store.database import Database, existing_database
from linkspider.store.history import History
from linkspider.store.pins import listed_pins, load_pins
from linkspider.store.snapshots import load_lookups


def run(arguments: Namespace) -> int:
    config = load_config(arguments.settings)
    target = _target_of(arguments)
    changes_link = arguments.check or arguments.archive_url is not None
    if changes_link and (arguments.domain or not target):
        raise SettingsError("--check and --archive-url take one URL")
    if changes_link or arguments.state not in (None, "auto"):
        _change(config, target, arguments)
    with existing_database(config.db) as database:
        if arguments.state == "auto":
            was_pinned = database and links.release(database, who_is_it(arguments), target)
            show(
                [
                    (
                        f"Released the pin on {target}."
                        if was_pinned
                        else f"{config.db} has no pin on {target}.",
                        "",
                    )
                ]
            )
        if arguments.check:
            from linkspider.steering.checking import check_now

            check_now(config, who_is_it(arguments), target)
        if not target:
            show(_all_pins(database, config))
        elif arguments.domain:
            show(_about_domain(database, config, target))
        else:
            show(list(_about_url(database, config, target)))
    return 0


def _target_of(arguments: Namespace) -> str:
    if arguments.target is None:
        return ""
    try:
        url = web_url(arguments.target)
    except ValueError as error:
        raise SettingsError(f"URL: {error}") from None
    host = urls.host_of(url)
    if arguments.target in (*State, "auto"):
        raise SettingsError("the URL comes first: linkspider state URL STATE")
    if url.endswith("*") and not arguments.domain:
        raise SettingsError(
            "URL: this pins one URL, or with --domain one host; for a pattern, use the setting pins"
        )
    if "*" in host:
        raise SettingsError("URL: a domain is one exact host; for a pattern, use the setting pins")
    return host if arguments.domain else url


def _change(config: Config, target: str, arguments: Namespace) -> None:
    who, reach = who_is_it(arguments), Reach.DOMAIN if arguments.domain else Reach.URL
    with closing(Database(config.db)) as database:
        if database.is_new:
            show([(f"Created the database {config.db}", "")])
        if arguments.archive_url is not None:
            links.set_copy(database, who, target, arguments.archive_url, config)
        if arguments.state not in (None, "auto"):
            links.pin(database, who, reach, target, State(arguments.state), arguments.why)


def who_is_it(arguments: Namespace) -> str:
    try:
        return str(arguments.by or getpass.getuser())
    except (KeyError, OSError):
        return "the command line"  # as in a container, whose user may have no name


def _all_pins(database: Database | None, config: Config) -> list[Line]:
    lines = [
        (f"{pin.target}  {pin_sentence(pin._replace(reach=Reach.URL))}", "")
        for pin in listed_pins(database, config)
    ]
    return lines or [(f"There are no pins, in {config.db} or in the settings.", "")]


def _about_domain(database: Database | None, config: Config, host: str) -> list[Line]:
    pin = load_pins(database, config).of_domain(host)
    return (
        [(f"{host}: {pin.state}", "bold"), (pin_sentence(pin), "")]
        if pin
        else [(f"{host}: not pinned", "bold")]
    )


def _about_url(database: Database | None, config: Config, url: str) -> Iterator[Line]:
    pin = load_pins(database, config).of(url)
    remembered = History(database).recall(url) if database else None
    health = remembered.health if remembered else Health()
    yield f"{url}: {pin.state if pin else health.state}", "bold"
    if pin:
        yield pin_sentence(pin), ""
    if health.scans:
        yield ("Without the pin: " if pin else "") + health_sentence(health), ""
    elif not pin:
        yield f"{config.db} has no scan of it." if database else f"There is no database {config.db}.", ""
    if health.scans and not pin:
        yield (
            "It is due now."
            if is_due(health, time.time())
            else f"It is due on {minute(next_scan(health) or 0)}.",
            "",
        )
    for scan in reversed(health.scans):
        yield f"  {minute(scan.at)}  {scan.verdict:<7} {scan.reason} ({scan.method})", ""
    if database and (lookup := load_lookups(database, [url]).get(url)):
        yield lookup_sentence(lookup) + (f": {lookup.archive_url}" if lookup.archive_url else ""), ""
