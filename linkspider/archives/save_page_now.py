"""Has a live page captured through Save Page Now."""

import asyncio
import json
import time
from typing import Any
from urllib.parse import quote

from linkspider.archives import timestamps
from linkspider.archives.lookup import Snapshot
from linkspider.archives.requester import (
    ArchiveRequester,
    ArchiveUnavailableError,
    DelayFactor,
    describe_archive_error,
)
from linkspider.core import urls
from linkspider.core.checks.steps import ApiRequest

_CAPTURE_TIMEOUT = 150  # the service cuts one off after about two minutes
_MIN_POLL_INTERVAL = 0.2
_ACCOUNT_LIMIT_ERRORS = frozenset(
    {"blocked-client-ip", "max-daily-bandwidth", "max-daily-bandwidth-from-ip", "user-session-limit"}
)
_PERMANENT_ERRORS = frozenset(
    {"not-found", "no-access", "unauthorized", "blocked", "blocked-url", "bad-request", "invalid-url-syntax"}
    | {"invalid-host-resolution", "too-many-redirects", "filesize-limit", "ftp-access-denied"}
    | {
        "method-not-allowed",
        "not-implemented",
        "http-version-not-supported",
        "network-authentication-required",
    }
)


class SaveRejectedError(Exception):
    """The archive will not take this page, however often it is asked."""


class SavePageNowClient:
    def __init__(self, base: str, keys: str, caller: ArchiveRequester) -> None:
        self.base = base
        self._headers = {"Accept": "application/json", "Authorization": f"LOW {keys}"}
        self._requester = caller
        self._stop_reason = ""

    async def save(self, url: str) -> Snapshot:
        if self._stop_reason:
            raise ArchiveUnavailableError(self._stop_reason)
        reply = await self._call(ApiRequest(f"{self.base}/save", form={"url": url}), DelayFactor.SAVE)
        status = ApiRequest(f"{self.base}/save/status/{quote(str(reply.get('job_id')), safe='')}")
        deadline = time.monotonic() + _CAPTURE_TIMEOUT
        while "job_id" in reply and reply.get("status", "pending") == "pending":
            if time.monotonic() > deadline:
                raise ArchiveUnavailableError(self._format_error("the capture is not finished yet"))
            await asyncio.sleep(_MIN_POLL_INTERVAL)
            reply = {"job_id": None} | await self._call(status, DelayFactor.POLL)
        return self._parse_snapshot(reply, url)

    async def _call(self, call: ApiRequest, pace: DelayFactor) -> dict[str, Any]:
        # No redirect is followed: the keys go to this server alone.
        answer = await self._requester.send(call._replace(headers=self._headers), pace)
        if answer.status in (401, 403):
            self._stop_reason = self._format_error("it does not accept archive_keys")
            raise ArchiveUnavailableError(self._stop_reason)
        try:
            reply = json.loads(answer.body)
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise ArchiveUnavailableError(describe_archive_error(answer))
        return reply

    def _parse_snapshot(self, reply: dict[str, Any], url: str) -> Snapshot:
        stamp, captured = str(reply.get("timestamp", "")), str(reply.get("original_url") or url)
        if (
            reply.get("status") == "success"
            and (at := timestamps.parse_timestamp(stamp))
            and urls.is_web_url(captured)
        ):
            if str(reply.get("http_status", 200)) >= "400":
                raise SaveRejectedError(
                    self._format_error(f"the page answered it with HTTP {reply['http_status']}")
                )
            return Snapshot(urls.parse(f"{self.base}/web/{stamp}/{captured}").href, at)
        code = str(reply.get("status_ext", "no reason given")).removeprefix("error:")[:100]
        problem = self._format_error(f"it did not save the page ({code})")
        if code in _ACCOUNT_LIMIT_ERRORS:
            self._stop_reason = problem
        raise SaveRejectedError(problem) if code in _PERMANENT_ERRORS else ArchiveUnavailableError(problem)

    def _format_error(self, problem: str) -> str:
        return f"{urls.get_server(self.base)}: {problem}"
