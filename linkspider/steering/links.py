"""A link's pin and its archive copy."""

import time

from linkspider import urls
from linkspider.archives.addresses import KnownServices
from linkspider.archives.lookup import BY_HAND, Lookup, Result
from linkspider.config import Config
from linkspider.errors import LinkspiderError
from linkspider.history.health import State
from linkspider.history.pins import Pin, Reach
from linkspider.store.audit import note_change
from linkspider.store.database import Database
from linkspider.store.pins import release_pin, set_pin
from linkspider.store.runs import archives_in_use
from linkspider.store.snapshots import forget_lookup, store_lookup


def pin(database: Database, who: str, reach: Reach, target: str, state: State, why: str) -> None:
    with database.transaction():
        set_pin(database, Pin(reach, target, state, who, time.time(), why))
        note_change(database, who, f"pinned as {state}", target, why)


def release(database: Database, who: str, target: str) -> bool:
    """Whether there was a pin."""
    with database.transaction():
        if was_pinned := release_pin(database, target):
            note_change(database, who, "released the pin", target)
    return was_pinned


def set_copy(database: Database, who: str, url: str, archive_url: str, config: Config) -> None:
    """An empty `archive_url` has the archives asked afresh."""
    lookup = _checked_copy(url, archive_url.strip(), config, database) if archive_url.strip() else None
    with database.transaction():
        if lookup:
            store_lookup(database, url, lookup)
            note_change(database, who, "set the archive copy", url, lookup.archive_url or "")
        elif forget_lookup(database, url):
            note_change(database, who, "removed the archive copy", url)


def _checked_copy(url: str, archive_url: str, config: Config, database: Database) -> Lookup:
    if not urls.is_web_url(archive_url):
        raise LinkspiderError("the archive URL must start with https:// or http://")
    own = sorted({config.archive or "off", *archives_in_use(database)} - {"off"})
    readings = (KnownServices(base).read(urls.parts(archive_url).href) for base in (None, *own))
    archived = next(filter(None, readings), None)
    if archived is None:
        raise LinkspiderError("that is not a snapshot in any known archive")
    if archived.lookup_url:
        raise LinkspiderError("a short link does not show what it is a copy of; give its long form")
    if flaw := archived.flaw(time.time()):
        raise LinkspiderError(f"that snapshot cannot be used: {flaw}")
    if not archived.is_copy_of(url):
        raise LinkspiderError(f"that is not a copy of this link, but of {archived.original}")
    long_form = urls.parts(archived.long_form or archive_url).href.partition("#")[0]
    return Lookup(Result.FOUND, time.time(), BY_HAND, long_form, archived.time)
