"""Stops the wait for a frozen PostgreSQL server. Its machine still responds, so no TCP timeout fires."""

import socket
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

_CHECK_INTERVAL = 5


class ConnectionWatchdog:
    """Opens connections, and shuts down their sockets from a background thread if the server freezes.

    A statement may legitimately take hours, so it is aborted only if a new connection times out as well.
    """

    def __init__(self, connect: Callable[[], psycopg.Connection[Any]]) -> None:
        self._connect = connect
        self._watched: list[tuple[psycopg.Connection[Any], socket.socket]] = []
        self._closed = Event()

    def connect(self) -> psycopg.Connection[Any]:
        """Open a connection that is watched until `close` is called."""
        driver = self._connect()
        if not self._watched:
            Thread(target=self._watch, daemon=True).start()
        self._watched.append((driver, socket.socket(fileno=socket.dup(driver.fileno()))))
        return driver

    def close(self) -> None:
        self._closed.set()
        for _, sock in self._watched:
            sock.close()

    def _watch(self) -> None:
        while not self._closed.wait(_CHECK_INTERVAL):
            # The statement may finish while the server is probed, hence the second check.
            if self._is_waiting() and self._is_server_unresponsive() and self._is_waiting():
                for _, sock in self._watched:
                    with suppress(OSError):
                        sock.shutdown(socket.SHUT_RDWR)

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
