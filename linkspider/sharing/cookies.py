"""The site's cookies reach every worker. Only who has the crawl's login can read them in Redis."""

from base64 import urlsafe_b64encode
from contextlib import suppress
from functools import cached_property
from hashlib import scrypt

import orjson
from cryptography.fernet import Fernet, InvalidToken

from linkspider.judge.policy import Policy
from linkspider.sharing.post import Post

# Some sites set a new cookie, or a new value, with every page.
_MOST_NAMES = 200
_MOST_VALUES_OF_ONE = 5


class SharedCookies:
    def __init__(self, policy: Policy, post: Post, salt: str) -> None:
        self._policy, self._post, self._salt = policy, post, salt
        self._told: dict[str, list[str]] = {}
        policy.on_cookies = self._tell

    def hear(self, sealed: str) -> None:
        with suppress(InvalidToken):  # from a worker with another login
            url, headers = orjson.loads(self._seal.decrypt(sealed))
            self._policy.cookies_to_keep.append((url, headers))

    def _tell(self, url: str, headers: list[str]) -> None:
        if new := list(filter(self._is_news, headers)):
            self._post.tell("cookies", self._seal.encrypt(orjson.dumps([url, new])).decode())

    def _is_news(self, header: str) -> bool:
        name, _, value = header.partition(";")[0].partition("=")
        if name not in self._told and len(self._told) >= _MOST_NAMES:
            return False
        values = self._told.setdefault(name, [])
        if values[-1:] == [value] or len(values) >= _MOST_VALUES_OF_ONE:
            return False
        values.append(value)
        return True

    @cached_property
    def _seal(self) -> Fernet:
        config = self._policy.config
        login = orjson.dumps(
            [config.auth, config.cookie, config.headers],
            default=lambda secret: secret.get_secret_value(),
            option=orjson.OPT_SORT_KEYS,
        )
        return Fernet(urlsafe_b64encode(scrypt(login, salt=self._salt.encode(), n=2**14, r=8, p=1, dklen=32)))
