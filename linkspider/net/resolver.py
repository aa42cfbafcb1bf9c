"""DNS resolution, and the filter that blocks requests to private addresses."""

import asyncio
import socket
from concurrent.futures import Executor

from aiohttp.abc import AbstractResolver, ResolveResult

from linkspider.core import urls


class PrivateAddressError(OSError):
    """The host name resolves only to private addresses."""


def resolve_host(host: str, port: int = 0) -> list[ResolveResult]:
    """Return a host's addresses in aiohttp's format. This blocks, and raises `socket.gaierror` on failure."""
    try:
        addresses = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except UnicodeError as error:  # a label that is empty or too long
        raise socket.gaierror(socket.EAI_NONAME, "not a valid host name") from error
    numeric_flags = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
    return [
        ResolveResult(
            hostname=host, host=str(address[0]), port=port, family=family, proto=proto, flags=numeric_flags
        )
        for family, _, proto, _, address in addresses
    ]


def is_private_host(host: str) -> bool:
    """Return True if all addresses of the host are private, and False if it does not resolve."""
    if urls.is_ip_address(host):
        return urls.is_private_address(host)
    try:
        return all(urls.is_private_address(entry["host"]) for entry in resolve_host(host))
    except OSError:
        return False


def has_private_address(host: str) -> bool:
    """Return True if any address of the host is private, and False if it does not resolve."""
    try:
        return any(urls.is_private_address(entry["host"]) for entry in resolve_host(host))
    except OSError:
        return False


class Resolver(AbstractResolver):
    """An aiohttp resolver that looks names up in threads and, if `public_only`, drops private addresses.

    aiohttp connects to exactly the addresses returned here, so a second look-up cannot bypass the filter (DNS
    rebinding).
    """

    def __init__(self, threads: Executor, public_only: bool) -> None:
        self._threads = threads
        self._public_only = public_only

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        addresses = await asyncio.get_running_loop().run_in_executor(self._threads, resolve_host, host, port)
        if self._public_only:
            addresses = [entry for entry in addresses if not urls.is_private_address(entry["host"])]
        if not addresses:
            raise PrivateAddressError(host)
        return addresses

    async def close(self) -> None:
        """Do nothing: the HTTP client owns the thread pool and shuts it down."""
