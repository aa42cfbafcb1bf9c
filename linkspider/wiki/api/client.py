"""Calls to the Action API, one at a time, waiting whenever the wiki asks for that."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any
from urllib.parse import urlencode

from linkspider import __version__
from linkspider.config import Config
from linkspider.core.checks.outcome import is_transient
from linkspider.core.checks.responses import REDIRECT_STATUSES, classify_failure
from linkspider.core.checks.steps import ApiFetcher, ApiRequest, FetchResult
from linkspider.errors import LinkspiderError

Json = dict[str, Any]

_RETRY_LATER_CODES = frozenset({"maxlag", "ratelimited", "readonly"})
_LOGGED_OUT_CODES = frozenset({"assertuserfailed", "assertbotfailed", "assertnameduserfailed", "notloggedin"})
_MAX_GET_URL_LENGTH = 2000
_MAX_RETRY_DELAY = 60
_MAX_WAIT_FACTOR = 10  # times max_wait: a wiki that is busy for a few minutes should not end a pass of days


class WikiApiError(LinkspiderError):
    def __init__(self, code: str, info: str, details: Json | None = None) -> None:
        super().__init__(f"the wiki answered '{code}': {info}")
        self.code, self.info, self.details = code, info, details or {}


class WikiApiClient:
    def __init__(self, config: Config, fetch: ApiFetcher) -> None:
        self.is_logged_in = False
        self._config = config
        self._fetch = fetch
        contacts = "".join(
            f"; {each}" for each in (config.bot_name, config.maintainer) if each and each.isascii()
        )
        agent = f"linkspider/{__version__} (wiki bot{contacts})"
        self._headers = {} if "user_agent" in config.model_fields_set else {"User-Agent": agent}

    async def query(self, **parameters: object) -> AsyncIterator[Json]:
        """Each part of the result."""
        continuation: Json = {}
        while True:
            reply = await self.call({"action": "query", "curtimestamp": 1, **parameters, **continuation})
            yield reply.get("query", {}) | {"curtimestamp": reply.get("curtimestamp")}
            if "continue" not in reply:
                return
            continuation = reply["continue"]

    async def query_once(self, **parameters: object) -> Json:
        part: Json = (await self.call({"action": "query", **parameters})).get("query", {})
        return part

    async def call(
        self,
        parameters: Mapping[str, object],
        before_try: Callable[[], None] = lambda: None,
        repeatable: bool = True,
    ) -> Json:
        """One that is not `repeatable` is sent again only if the wiki says that it did nothing."""
        waited, failures = 0.0, 0
        while True:
            before_try()
            answer = await self._fetch(self._build_request(parameters))
            reply = _parse_json(answer)
            error = reply.get("error") if reply else None
            if reply and not error:
                return reply
            code = error.get("code", "") if isinstance(error, dict) else ""
            is_told_to_wait = code in _RETRY_LATER_CODES or answer.status == 429
            failure = classify_failure(answer)
            is_passing = code.startswith("internal_api_error_DB") or bool(
                failure and is_transient(failure[0])
            )
            is_passing |= answer.status == 503
            failures += not is_told_to_wait and "retry-after" not in answer.headers
            if not (is_told_to_wait or (is_passing and repeatable and failures <= self._config.retries)):
                raise self._build_error(error, answer)
            asked = answer.headers.get("retry-after", "")
            pause = max(1, int(asked[:6])) if asked.isdecimal() else min(waited + 1, _MAX_RETRY_DELAY)
            if (waited := waited + pause) > _MAX_WAIT_FACTOR * self._config.max_wait:
                raise LinkspiderError(
                    f"the wiki keeps asking to wait ({code or answer.status}); run again later"
                )
            await asyncio.sleep(pause)

    def _build_request(self, parameters: Mapping[str, object]) -> ApiRequest:
        common = {"format": "json", "formatversion": 2, "maxlag": self._config.maxlag}
        checked = {"assert": "user"} if self.is_logged_in else {}
        form = {name: str(value) for name, value in (common | checked | dict(parameters)).items()}
        url = f"{self._config.api}?{urlencode(form)}"
        if form["action"] == "query" and len(url) <= _MAX_GET_URL_LENGTH:
            return ApiRequest(url, headers=self._headers)
        return ApiRequest(self._config.start_url, headers=self._headers, form=form)

    def _build_error(self, error: object, answer: FetchResult) -> LinkspiderError:
        api = self._config.api
        if isinstance(error, dict):
            if error.get("code") in _LOGGED_OUT_CODES:
                return LinkspiderError(
                    "the wiki has ended the bot's login; check wiki_password, then run again"
                )
            return WikiApiError(str(error.get("code")), str(error.get("info", "")), error)
        if answer.status in REDIRECT_STATUSES:
            target = answer.headers.get("location", "").partition("?")[0]
            return LinkspiderError(f"api: {api} redirects to {target}; set api to the wiki's api.php itself")
        if answer.is_success or answer.status == 404:
            return LinkspiderError(
                f"api: {api} is no MediaWiki API; the wiki's Special:Version names its api.php"
            )
        failure = classify_failure(answer)
        return LinkspiderError(f"cannot use the wiki at {api} ({failure and failure[0]})")


def _parse_json(answer: FetchResult) -> Json | None:
    try:
        reply = json.loads(answer.body)
    except (ValueError, RecursionError):
        return None
    return reply if isinstance(reply, dict) and (answer.is_success or "error" in reply) else None
