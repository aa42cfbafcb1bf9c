"""Shares the cookies that the site sets among all workers."""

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

_MAX_VALUES_PER_COOKIE = 5  # some sites set a new value with every page


class CookieSynchronizer:
    """Sends the site's Set-Cookie headers to the other workers, and receives theirs.

    The headers are encrypted with a key derived from the crawl's credentials, so only someone who has those
    can read them in Redis.
    """

    def __init__(self, policy: CrawlPolicy, updates: PendingUpdates, salt: str) -> None:
        self._policy = policy
        self._updates = updates
        self._salt = salt
        self._sent_values: dict[tuple[str, str, str], list[str]] = {}
        policy.on_cookies = self._broadcast

    def receive(self, token: str) -> None:
        """Decrypt another worker's cookies, and queue them for the HTTP client."""
        with suppress(InvalidToken):  # the sender has different credentials
            url, headers = orjson.loads(self._cipher.decrypt(token))
            self._policy.incoming_cookies.append((url, headers))

    def _broadcast(self, url: str, headers: list[str]) -> None:
        if changed := [header for header in headers if self._record_if_changed(url, header)]:
            self._updates.add_event("cookies", self._cipher.encrypt(orjson.dumps([url, changed])).decode())

    def _record_if_changed(self, url: str, header: str) -> bool:
        """Return True, and remember the value, if a Set-Cookie header has a new value to send.

        A cookie is identified by its domain, path and name.
        """
        for (name, value), *attribute_pairs in parse_ns_headers([header]):
            attributes = dict(attribute_pairs)
            path = attributes.get("path") or ""
            if not path.startswith("/"):
                path = parse(url).pathname.rpartition("/")[0]
            domain = attributes.get("domain") or get_host(url)
            values = self._sent_values.setdefault((domain, path, name), [])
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
