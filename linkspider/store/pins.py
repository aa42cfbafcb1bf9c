"""The pins that were set with `linkspider state`."""

from sqlalchemy import delete, select

from linkspider.config import Config
from linkspider.history.health import State
from linkspider.history.pins import Pin, Pins, Reach, pins_in_settings
from linkspider.store.database import Database
from linkspider.store.journal import upsert
from linkspider.store.schema import pins


def listed_pins(database: Database | None, config: Config) -> list[Pin]:
    """Those in the database, then those in the settings."""
    stored = []
    if database:
        with database.transaction() as connection:
            rows = connection.execute(select(*(pins.c[name] for name in Pin._fields)).order_by(pins.c.target))
            stored = [Pin(Reach(row.reach), row.target, State(row.state), *row[3:]) for row in rows]
    return stored + pins_in_settings(config.pins)


def load_pins(database: Database | None, config: Config) -> Pins:
    return Pins(listed_pins(database, config))


def set_pin(database: Database, pin: Pin) -> None:
    with database.transaction() as connection:
        connection.execute(upsert(pins), pin._asdict())


def release_pin(database: Database, target: str, only: State | None = None) -> bool:
    """Whether there was one."""
    this = delete(pins).where(pins.c.target == target)
    with database.transaction() as connection:
        return connection.execute(this.where(pins.c.state == only) if only else this).rowcount > 0
