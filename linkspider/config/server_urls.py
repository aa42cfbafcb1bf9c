"""Parses the URL of a PostgreSQL, Redis or Scrapyd server. Its credentials are never shown."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

_PUBLIC_PARAMETERS = ("host=", "port=", "dbname=", "db=")


@dataclass(frozen=True)
class ServerUrl:
    """A server's URL that may contain credentials. `str()` and `repr()` leave them out."""

    with_credentials: str = field(repr=False)

    def __str__(self) -> str:
        url = urlsplit(self.with_credentials)
        parameters = url.query.split("&")
        query = "&".join(parameter for parameter in parameters if parameter.startswith(_PUBLIC_PARAMETERS))
        address = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
        return f"{address}?{query}" if query else address


def parse_database_location(value: object) -> Path | ServerUrl:
    """Return the path of a SQLite file or the URL of a PostgreSQL database. Raise ValueError otherwise."""
    if not isinstance(value, str | Path | ServerUrl):
        raise ValueError("expected the path of a SQLite file, or a postgresql:// URL")
    if isinstance(value, str) and re.match(r"\s*(postgres|[\w+]+://)", value) and "://" in value:
        url = re.sub(r"^postgres(ql)?(\+\w+)?:", "postgresql:", value.strip())
        return _parse_server_url(
            url, ("postgresql",), "a SQLite file's path, or postgresql://user:password@host/name"
        )
    # A mistyped URL or connection string must not become a file name, which would show its password.
    if isinstance(value, str) and re.search(r"://|\bpassword=|^\s*postgres(ql)?(:|//)|\w:[^/\\]+@", value):
        raise ValueError("expected the path of a SQLite file, or a postgresql:// URL")
    return value if isinstance(value, ServerUrl) else Path(value).expanduser()


def parse_redis_url(value: object) -> ServerUrl:
    url = _parse_server_url(
        value, ("redis", "rediss", "unix"), "redis://:password@host:6379/0, rediss:// or unix://"
    )
    parts = urlsplit(url.with_credentials)
    if parts.scheme != "unix" and not re.fullmatch(r"/?\d*/?", parts.path):
        raise ValueError("expected the number of a Redis database after the host, as in redis://host/0")
    return url


def parse_scrapyd_url(value: object) -> ServerUrl:
    url = _parse_server_url(value, ("http", "https"), "http://user:password@host:6800")
    if not urlsplit(url.with_credentials).hostname:
        raise ValueError("expected a host after http://")
    return ServerUrl(url.with_credentials.partition("?")[0].rstrip("/"))


def _parse_server_url(value: object, schemes: tuple[str, ...], example: str) -> ServerUrl:
    """Validate a server's URL, raising a ValueError that shows `example` and never the value.

    A driver would mistake part of a badly escaped password for the host, and quote it in its error message.
    """
    text = value.with_credentials if isinstance(value, ServerUrl) else str(value).strip()
    scheme, _, rest = text.partition("://")
    if scheme not in schemes:
        raise ValueError(f"expected {example}")
    try:
        url = urlsplit(text)
        for server in url.netloc.rpartition("@")[2].split(","):
            _ = urlsplit(f"//{server}").port  # raises ValueError if the port is invalid
        is_valid = url.netloc.count("@") == rest.count("@") <= 1
    except ValueError:
        is_valid = False
    if not is_valid or re.search(r"[\s#]|%(?![0-9a-fA-F]{2})", text):
        raise ValueError(f"expected {example}, with any @ / ? # % or blank in the password percent-encoded")
    return ServerUrl(text)
