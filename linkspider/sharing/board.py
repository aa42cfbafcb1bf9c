"""One worker's line to Redis. Only JSON and plain text pass over it, and each call is atomic."""

import math
import os
import secrets
import socket
import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from importlib.resources import files
from threading import Thread
from typing import Any

import orjson
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from linkspider.config.servers import ServerUrl
from linkspider.errors import SettingsError, UnavailableError

_SECONDS_TO_ANSWER = 10
_BEATS_PER_LEASE = 5
_SCRIPT = "".join(
    (files(__package__) / f"{name}.lua").read_text("utf-8") for name in ("state", "queue", "team")
)


def digest_of(text: str) -> str:
    return b64encode(blake2b(text.encode(), digest_size=15).digest()).decode()


def milliseconds(seconds: float) -> int:
    return math.ceil(seconds * 1000)


def parsed(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        raise UnavailableError("redis: something else has written into this run's keys") from None


def as_table(pairs: list[str]) -> dict[str, str]:
    return dict(zip(pairs[::2], pairs[1::2], strict=True))


class Board:
    def __init__(self, url: ServerUrl, site: str, lease: float) -> None:
        self.worker = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(3)}"
        self.instance = secrets.token_hex(8)  # of the run in Redis; replaced if there is one to join
        self._url, self._lease = url, lease
        # The number changes with the layout, so that workers of different versions never mix.
        self._base = f"linkspider:1:{blake2b(site.encode(), digest_size=8).hexdigest()}"
        self._loss: UnavailableError | None = None
        try:
            self._client = self._connect()
            self._script = self._client.register_script(_SCRIPT)
            self._require_memory_that_keeps()
        except redis.RedisError as error:
            raise UnavailableError(f"redis: cannot use {url}: {error}") from None
        except (TypeError, ValueError):
            raise SettingsError("redis: its driver does not take the options in this URL") from None

    def call(self, operation: str, **given: object) -> Any:
        """Once a call has failed, nobody can tell what Redis has, so all later ones fail too."""
        if self._loss is None:
            try:
                return self._run(self._client, operation, given)
            except redis.RedisError as error:
                self._loss = UnavailableError(self._message_for(error))
        raise self._loss

    def start_beating(self, cut_off: Callable[[str], None]) -> None:
        """From a thread: a large page or a report may keep the worker busy for longer than its lease.

        `cut_off` is given each worker that was dismissed. This one may be waiting for its locks.
        """
        self._cut_off_once = cache(cut_off)
        for worker in self.call("beat"):
            self._cut_off_once(worker)
        Thread(target=self._beat, daemon=True).start()

    def _beat(self) -> None:
        while True:
            with suppress(redis.RedisError, UnavailableError), self._connect() as client:
                while True:
                    for worker in self._run(client, "beat", {}):
                        self._cut_off_once(worker)
                    time.sleep(self._lease / _BEATS_PER_LEASE)
            time.sleep(self._lease / _BEATS_PER_LEASE)

    def _run(self, client: redis.Redis, operation: str, given: dict[str, object]) -> Any:
        own = {"instance": self.instance, "lease": milliseconds(self._lease)}
        return self._script(
            args=[self._base, operation, self.worker, orjson.dumps(given | own)], client=client
        )

    def _connect(self) -> redis.Redis:
        """It never sends a call twice."""
        pool = redis.ConnectionPool.from_url(
            self._url.with_login,
            decode_responses=True,
            socket_timeout=_SECONDS_TO_ANSWER,
            socket_connect_timeout=_SECONDS_TO_ANSWER,
            retry=Retry(NoBackoff(), 0),
        )
        return redis.Redis(connection_pool=pool, single_connection_client=True)

    def _require_memory_that_keeps(self) -> None:
        with suppress(redis.ResponseError):  # some hosts do not tell
            memory: Any = self._client.info("memory")
            if memory.get("maxmemory") and memory.get("maxmemory_policy", "noeviction") != "noeviction":
                raise SettingsError(
                    f"redis: {self._url} drops keys when it is full, and would lose links;"
                    " set its maxmemory-policy to noeviction"
                )

    def _message_for(self, error: redis.RedisError) -> str:
        if str(error).endswith("DISMISSED"):
            return (
                f"this worker was silent for over {self._lease:g} seconds (worker_timeout),"
                " and the others have taken over its work"
            )
        cause = "it no longer holds this run" if str(error).endswith("LOST") else str(error).rstrip(".")
        return f"redis: cannot use {self._url}: {cause}"
