"""Name resolution, and the guard that keeps requests away from private addresses."""

import asyncio
import socket
from concurrent.futures import Executor

from aiohttp.abc import AbstractResolver, ResolveResult

from linkspider.core import urls


class PrivateAddressError(OSError):
    """The name leads to private addresses only."""


def resolve_host(host: str, port: int = 0) -> list[ResolveResult]:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except UnicodeError as error:  # a label that is empty or too long
        raise socket.gaierror(socket.EAI_NONAME, "not a valid host name") from error
    numeric = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
    return [
        ResolveResult(
            hostname=host, host=str(address[0]), port=port, family=family, proto=proto, flags=numeric
        )
        for family, _, proto, _, address in found
    ]


def is_private_host(host: str) -> bool:
    if urls.is_ip_address(host):
        return urls.is_private_address(host)
    try:
        return all(urls.is_private_address(entry["host"]) for entry in resolve_host(host))
    except OSError:
        return False


def has_private_address(host: str) -> bool:
    try:
        return any(urls.is_private_address(entry["host"]) for entry in resolve_host(host))
    except OSError:
        return False


class Resolver(AbstractResolver):
    """The connection goes to the very addresses that were checked, so a second look-up cannot differ."""

    def __init__(self, threads: Executor, public_only: bool) -> None:
        self._threads = threads
        self._public_only = public_only

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found = await asyncio.get_running_loop().run_in_executor(self._threads, resolve_host, host, port)
        allowed = [
            entry for entry in found if not (self._public_only and urls.is_private_address(entry["host"]))
        ]
        if not allowed:
            raise PrivateAddressError(host)
        return allowed

    async def close(self) -> None:
        """The threads belong to the client."""
