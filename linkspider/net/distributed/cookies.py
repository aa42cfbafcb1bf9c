"""The site's cookies reach every worker. Only who has the crawl's login can read them in Redis."""

from base64 import urlsafe_b64encode
from contextlib import suppress
from functools import cached_property
from hashlib import scrypt
from http.cookiejar import parse_ns_headers  # type: ignore[attr-defined]

import orjson
from cryptography.fernet import Fernet, InvalidToken

from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.urls import get_host, parse
from linkspider.net.distributed.updates import PendingUpdates

_MAX_VALUES_PER_COOKIE = 5  # some sites set a new one with every page


class CookieSynchronizer:
    def __init__(self, policy: CrawlPolicy, post: PendingUpdates, salt: str) -> None:
        self._policy, self._updates, self._salt = policy, post, salt
        self._sent_values: dict[tuple[str, str, str], list[str]] = {}
        policy.on_cookies = self._broadcast

    def receive(self, sealed: str) -> None:
        with suppress(InvalidToken):  # from a worker with another login
            url, headers = orjson.loads(self._cipher.decrypt(sealed))
            self._policy.incoming_cookies.append((url, headers))

    def _broadcast(self, url: str, headers: list[str]) -> None:
        if new := [header for header in headers if self._record_if_changed(url, header)]:
            self._updates.add_event("cookies", self._cipher.encrypt(orjson.dumps([url, new])).decode())

    def _record_if_changed(self, url: str, header: str) -> bool:
        """A cookie is known by its domain, path and name."""
        for (name, value), *more in parse_ns_headers([header]):
            attributes = dict(more)
            path = attributes.get("path") or ""
            path = path if path.startswith("/") else parse(url).pathname.rpartition("/")[0]
            values = self._sent_values.setdefault((attributes.get("domain") or get_host(url), path, name), [])
            if values[-1:] != [value] and len(values) < _MAX_VALUES_PER_COOKIE:
                values.append(value)
                return True
        return False

    @cached_property
    def _cipher(self) -> Fernet:
        config = self._policy.config
        login = orjson.dumps(
            [config.auth, config.cookie, config.headers],
            default=lambda secret: secret.get_secret_value(),
            option=orjson.OPT_SORT_KEYS,
        )
        return Fernet(urlsafe_b64encode(scrypt(login, salt=self._salt.encode(), n=2**14, r=8, p=1, dklen=32)))
