"""The pins that were set with `linkspider state`."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Select, delete, or_, select

from linkspider.config import Config
from linkspider.core import urls
from linkspider.core.history.health import HealthState
from linkspider.core.history.pins import Pin, PinMatcher, PinScope, parse_config_pins
from linkspider.store.database import Database
from linkspider.store.schema import pins
from linkspider.store.search import SearchQuery, url_contains

_SELECT_PINS = select(*(pins.c[name] for name in Pin._fields)).order_by(pins.c.target)


def list_pins(database: Database | None, config: Config) -> list[Pin]:
    """Those in the database, then those in the settings."""
    return (_query_pins(database, _SELECT_PINS) if database else []) + parse_config_pins(config.pins)


def load_pins(database: Database | None, config: Config) -> PinMatcher:
    return PinMatcher(list_pins(database, config))


def load_link_pins(database: Database, config: Config, links: Collection[str]) -> PinMatcher:
    """It knows only about these few links."""
    return PinMatcher(find_stored_pins(database, links) + parse_config_pins(config.pins))


def find_stored_pins(database: Database, links: Collection[str]) -> list[Pin]:
    """On these links and on their domains."""
    hosts = (urls.get_host(url) for url in links if urls.is_web_url(url))
    return _query_pins(database, _SELECT_PINS.where(pins.c.target.in_({*links, *hosts})))


def search_pins(database: Database, wanted: SearchQuery, skip: int, most: int) -> list[Pin]:
    query, target = _SELECT_PINS.where(pins.c.state == wanted.state), pins.c.target
    if wanted.words:
        host = urls.get_host(wanted.words) if urls.is_web_url(wanted.words) else ""
        query = query.where(url_contains(database, target, wanted.words) | (target == host))
    if wanted.host:
        starts = (target.startswith(each, autoescape=True) for each in wanted.host_prefixes)
        query = query.where(or_(target == wanted.host, *starts))
    return _query_pins(database, query.offset(skip).limit(most))


def _query_pins(database: Database, query: Select[Any]) -> list[Pin]:
    with database.transaction() as connection:
        return [
            Pin(PinScope(row.reach), row.target, HealthState(row.state), *row[3:])
            for row in connection.execute(query)
        ]


def save_pin(database: Database, pin: Pin) -> None:
    with database.transaction() as connection:
        connection.execute(database.upsert(pins), pin._asdict())


def delete_pin(database: Database, target: str, only: HealthState | None = None) -> bool:
    """Whether there was one."""
    this = delete(pins).where(pins.c.target == target)
    with database.transaction() as connection:
        return connection.execute(this.where(pins.c.state == only) if only else this).rowcount > 0
