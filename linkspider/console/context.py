"""What every page works with."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from threading import BoundedSemaphore, local
from typing import NamedTuple, ParamSpec, TypeVar

from flask import abort, current_app, g, request

from linkspider.config import Config
from linkspider.console.throttle import LoginThrottle
from linkspider.errors import LinkspiderError, UnavailableError
from linkspider.store.database import Database

PAGE_SIZE = 50
_MAX_FIELD_LENGTH = 20_000
_subprocess_slots = BoundedSemaphore(3)  # fewer than the server's threads, so that pages still answer
P = ParamSpec("P")
T = TypeVar("T")


class ConsoleState(NamedTuple):
    config: Config
    thread_local: local
    throttle: LoginThrottle


def get_console() -> ConsoleState:
    found: ConsoleState = current_app.extensions["linkspider"]
    return found


def get_database() -> Database:
    own = get_console().thread_local
    if "database" not in g:
        try:
            own.database.ping()
        except (AttributeError, UnavailableError):  # its first request, or the server was restarted
            own.database = Database(get_console().config.db)
        g.database = own.database
    opened: Database = g.database
    return opened


def current_username() -> str:
    return str(g.account.name)


def get_field(name: str) -> str:
    """From the form or the query."""
    value = request.values.get(name, "").strip()
    if len(value) > _MAX_FIELD_LENGTH:
        abort(400, f"The field {name} has more than {_MAX_FIELD_LENGTH:,} characters.")
    return value


def get_int_field(name: str) -> int:
    value = get_field(name) or "0"
    if not (value.isascii() and value.isdecimal() and len(value) < 10):
        abort(400, f"The field {name} is not a number.")
    return int(value)


def run_in_subprocess(function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
    """For what makes requests: Scrapy wants a process's main thread, and runs only once in it."""
    if not _subprocess_slots.acquire(blocking=False):
        raise LinkspiderError("several checks or previews are running; try again in a moment")
    try:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(function, *arguments, **named).result()
    except BrokenProcessPool:
        raise LinkspiderError("the process that makes the requests was stopped") from None
    finally:
        _subprocess_slots.release()
