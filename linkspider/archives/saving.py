"""Has a live page captured through Save Page Now."""

import asyncio
import json
import time
from typing import Any
from urllib.parse import quote

from linkspider import urls
from linkspider.archives import times
from linkspider.archives.calls import Caller, CannotAskError, Pace, problem_in
from linkspider.archives.lookup import Snapshot
from linkspider.judge.steps import Errand

_SECONDS_PER_CAPTURE = 150  # the service cuts one off after about two minutes
_LEAST_BETWEEN_POLLS = 0.2
_ENDS_SAVING = frozenset(
    {"blocked-client-ip", "max-daily-bandwidth", "max-daily-bandwidth-from-ip", "user-session-limit"}
)
_OF_NO_USE_AGAIN = frozenset(
    {"not-found", "no-access", "unauthorized", "blocked", "blocked-url", "bad-request", "invalid-url-syntax"}
    | {"invalid-host-resolution", "too-many-redirects", "filesize-limit", "ftp-access-denied"}
    | {
        "method-not-allowed",
        "not-implemented",
        "http-version-not-supported",
        "network-authentication-required",
    }
)


class NotSavedError(Exception):
    """The archive will not take this page, however often it is asked."""


class Saver:
    def __init__(self, base: str, keys: str, caller: Caller) -> None:
        self.base = base
        self._headers = {"Accept": "application/json", "Authorization": f"LOW {keys}"}
        self._caller = caller
        self._stopped = ""

    async def save(self, url: str) -> Snapshot:
        if self._stopped:
            raise CannotAskError(self._stopped)
        reply = await self._call(Errand(f"{self.base}/save", form={"url": url}), Pace.SAVE)
        status = Errand(f"{self.base}/save/status/{quote(str(reply.get('job_id')), safe='')}")
        deadline = time.monotonic() + _SECONDS_PER_CAPTURE
        while "job_id" in reply and reply.get("status", "pending") == "pending":
            if time.monotonic() > deadline:
                raise CannotAskError(self._said("the capture is not finished yet"))
            await asyncio.sleep(_LEAST_BETWEEN_POLLS)
            reply = {"job_id": None} | await self._call(status, Pace.POLL)
        return self._snapshot_in(reply, url)

    async def _call(self, call: Errand, pace: Pace) -> dict[str, Any]:
        # No redirect is followed: the keys go to this server alone.
        answer = await self._caller.send(call._replace(headers=self._headers), pace)
        if answer.status in (401, 403):
            self._stopped = self._said("it does not accept archive_keys")
            raise CannotAskError(self._stopped)
        try:
            reply = json.loads(answer.body)
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise CannotAskError(problem_in(answer))
        return reply

    def _snapshot_in(self, reply: dict[str, Any], url: str) -> Snapshot:
        stamp, captured = str(reply.get("timestamp", "")), str(reply.get("original_url") or url)
        if (
            reply.get("status") == "success"
            and (at := times.from_timestamp(stamp))
            and urls.is_web_url(captured)
        ):
            if str(reply.get("http_status", 200)) >= "400":
                raise NotSavedError(self._said(f"the page answered it with HTTP {reply['http_status']}"))
            return Snapshot(urls.parts(f"{self.base}/web/{stamp}/{captured}").href, at)
        code = str(reply.get("status_ext", "no reason given")).removeprefix("error:")[:100]
        problem = self._said(f"it did not save the page ({code})")
        if code in _ENDS_SAVING:
            self._stopped = problem
        raise NotSavedError(problem) if code in _OF_NO_USE_AGAIN else CannotAskError(problem)

    def _said(self, problem: str) -> str:
        return f"{urls.server_of(self.base)}: {problem}"
