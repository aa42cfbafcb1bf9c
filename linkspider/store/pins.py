"""The pins that were set with `linkspider state`."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Select, delete, or_, select

from linkspider import urls
from linkspider.config import Config
from linkspider.history.health import State
from linkspider.history.pins import Pin, Pins, Reach, pins_in_settings
from linkspider.store.database import Database
from linkspider.store.schema import pins
from linkspider.store.search import Wanted, has_words

_ALL = select(*(pins.c[name] for name in Pin._fields)).order_by(pins.c.target)


def listed_pins(database: Database | None, config: Config) -> list[Pin]:
    """Those in the database, then those in the settings."""
    return (_stored(database, _ALL) if database else []) + pins_in_settings(config.pins)


def load_pins(database: Database | None, config: Config) -> Pins:
    return Pins(listed_pins(database, config))


def pins_for(database: Database, config: Config, links: Collection[str]) -> Pins:
    """It knows only about these few links."""
    return Pins(stored_pins_on(database, links) + pins_in_settings(config.pins))


def stored_pins_on(database: Database, links: Collection[str]) -> list[Pin]:
    """On these links and on their domains."""
    hosts = (urls.host_of(url) for url in links if urls.is_web_url(url))
    return _stored(database, _ALL.where(pins.c.target.in_({*links, *hosts})))


def search_pins(database: Database, wanted: Wanted, skip: int, most: int) -> list[Pin]:
    query, target = _ALL.where(pins.c.state == wanted.state), pins.c.target
    if wanted.words:
        host = urls.host_of(wanted.words) if urls.is_web_url(wanted.words) else ""
        query = query.where(has_words(database, target, wanted.words) | (target == host))
    if wanted.host:
        starts = (target.startswith(each, autoescape=True) for each in wanted.starts_of_host)
        query = query.where(or_(target == wanted.host, *starts))
    return _stored(database, query.offset(skip).limit(most))


def _stored(database: Database, query: Select[Any]) -> list[Pin]:
    with database.transaction() as connection:
        return [
            Pin(Reach(row.reach), row.target, State(row.state), *row[3:]) for row in connection.execute(query)
        ]


def set_pin(database: Database, pin: Pin) -> None:
    with database.transaction() as connection:
        connection.execute(database.upsert(pins), pin._asdict())


def release_pin(database: Database, target: str, only: State | None = None) -> bool:
    """Whether there was one."""
    this = delete(pins).where(pins.c.target == target)
    with database.transaction() as connection:
        return connection.execute(this.where(pins.c.state == only) if only else this).rowcount > 0
