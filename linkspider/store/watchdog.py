"""Ends the wait for a PostgreSQL that has frozen: its machine still answers, so no TCP timeout does."""

import socket
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

_SECONDS_PER_LOOK = 5


class Watchdog:
    """A statement may take hours. It is given up only if the server takes no new connection either."""

    def __init__(
        self, driver: psycopg.Connection[Any], connect: Callable[[], psycopg.Connection[Any]]
    ) -> None:
        self._driver, self._connect = driver, connect
        self._socket = socket.socket(fileno=socket.dup(driver.fileno()))
        self._is_over = Event()
        Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._is_over.set()
        self._socket.close()

    def _watch(self) -> None:
        while not self._is_over.wait(_SECONDS_PER_LOOK):
            if self._is_waiting() and self._server_is_silent() and self._is_waiting():
                with suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)

    def _is_waiting(self) -> bool:
        return self._driver.pgconn.transaction_status == TransactionStatus.ACTIVE

    def _server_is_silent(self) -> bool:
        try:
            self._connect().close()
        except psycopg.Error as error:
            return isinstance(error, psycopg.errors.ConnectionTimeout)
        return False
