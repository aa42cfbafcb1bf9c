"""The site's cookies reach every worker. Only who has the crawl's login can read them in Redis."""

from base64 import urlsafe_b64encode
from contextlib import suppress
from functools import cached_property
from hashlib import scrypt
from http.cookiejar import parse_ns_headers  # type: ignore[attr-defined]

import orjson
from cryptography.fernet import Fernet, InvalidToken

from linkspider.judge.policy import Policy
from linkspider.sharing.post import Post
from linkspider.urls import host_of, parts

_MOST_VALUES_OF_ONE = 5  # some sites set a new one with every page


class SharedCookies:
    def __init__(self, policy: Policy, post: Post, salt: str) -> None:
        self._policy, self._post, self._salt = policy, post, salt
        self._told: dict[tuple[str, str, str], list[str]] = {}
        policy.on_cookies = self._tell

    def hear(self, sealed: str) -> None:
        with suppress(InvalidToken):  # from a worker with another login
            url, headers = orjson.loads(self._seal.decrypt(sealed))
            self._policy.cookies_to_keep.append((url, headers))

    def _tell(self, url: str, headers: list[str]) -> None:
        if new := [header for header in headers if self._is_news(url, header)]:
            self._post.tell("cookies", self._seal.encrypt(orjson.dumps([url, new])).decode())

    def _is_news(self, url: str, header: str) -> bool:
        """A cookie is known by its domain, path and name."""
        for (name, value), *more in parse_ns_headers([header]):
            attributes = dict(more)
            path = attributes.get("path") or ""
            path = path if path.startswith("/") else parts(url).pathname.rpartition("/")[0]
            values = self._told.setdefault((attributes.get("domain") or host_of(url), path, name), [])
            if values[-1:] != [value] and len(values) < _MOST_VALUES_OF_ONE:
                values.append(value)
                return True
        return False

    @cached_property
    def _seal(self) -> Fernet:
        config = self._policy.config
        login = orjson.dumps(
            [config.auth, config.cookie, config.headers],
            default=lambda secret: secret.get_secret_value(),
            option=orjson.OPT_SORT_KEYS,
        )
        return Fernet(urlsafe_b64encode(scrypt(login, salt=self._salt.encode(), n=2**14, r=8, p=1, dklen=32)))
