"""Ends the wait for a PostgreSQL that has frozen: its machine still answers, so no TCP timeout does."""

import socket
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

_CHECK_INTERVAL = 5


class ConnectionWatchdog:
    """A statement may take hours. It is given up only if the server takes no new connection either."""

    def __init__(self, connect: Callable[[], psycopg.Connection[Any]]) -> None:
        self._connect = connect
        self._watched: list[tuple[psycopg.Connection[Any], socket.socket]] = []
        self._closed = Event()

    def connect(self) -> psycopg.Connection[Any]:
        """A connection that is watched until `close`."""
        driver = self._connect()
        if not self._watched:
            Thread(target=self._watch, daemon=True).start()
        self._watched.append((driver, socket.socket(fileno=socket.dup(driver.fileno()))))
        return driver

    def close(self) -> None:
        self._closed.set()
        for _, line in self._watched:
            line.close()

    def _watch(self) -> None:
        while not self._closed.wait(_CHECK_INTERVAL):
            if self._is_waiting() and self._is_server_unresponsive() and self._is_waiting():
                for _, line in self._watched:
                    with suppress(OSError):
                        line.shutdown(socket.SHUT_RDWR)

    def _is_waiting(self) -> bool:
        return any(
            driver.pgconn.transaction_status == TransactionStatus.ACTIVE for driver, _ in self._watched
        )

    def _is_server_unresponsive(self) -> bool:
        try:
            self._connect().close()
        except psycopg.Error as error:
            return isinstance(error, psycopg.errors.ConnectionTimeout)
        return False
