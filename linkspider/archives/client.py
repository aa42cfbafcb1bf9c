"""Asks the configured archives about one URL after another, and tells them nothing private."""

import re
from collections.abc import Awaitable, Callable
from urllib.parse import unquote

from linkspider.archives.archive_urls import ArchiveUrl, ArchiveUrlParser, is_same_page
from linkspider.archives.indexes import CaptureIndex, CdxIndex, TimeMapIndex, parse_original_url
from linkspider.archives.lookup import ArchiveLookup, LookupStatus, Snapshot
from linkspider.archives.requester import (
    ArchiveRequester,
    ArchiveUnavailableError,
    DelayFactor,
    describe_archive_error,
)
from linkspider.archives.save_page_now import SavePageNowClient, SaveRejectedError
from linkspider.archives.search import SnapshotFinder
from linkspider.config import Config
from linkspider.core import urls
from linkspider.core.checks.bot_protection import detect_bot_protection
from linkspider.core.checks.logins import is_login_page
from linkspider.core.checks.steps import ApiFetcher, ApiRequest, ReadMode

WAYBACK_MACHINE = "https://web.archive.org"
_SECRET_IN_URL = re.compile(
    r"[?&;]([\w.-]*(token|secret|passw(or)?d|pwd|signature|credentials?|(api|access|auth)[-_]?key|sess(ion)?_?id)"
    r"|sig|auth|pass|pw|key|jwt)(\[\w*\])?=[^&]|//[^/?@]+:[^/?@]+@",
    re.IGNORECASE,
)


class ArchiveClient:
    def __init__(
        self,
        config: Config,
        site_is_public: bool,
        fetch: ApiFetcher,
        is_private: Callable[[str], Awaitable[bool]],  # takes a host
        now: Callable[[], float],
    ) -> None:
        self._config = config
        self._is_private = is_private
        self._now = now
        self._requester = ArchiveRequester(fetch, config.archive_delay)
        base = (
            None
            if config.archive == "off"
            else config.archive or (WAYBACK_MACHINE if site_is_public else None)
        )
        self.url_parser = ArchiveUrlParser(base)
        self._indexes: list[CaptureIndex] = [CdxIndex(base, self._requester)] if base else []
        if config.archive != "off":
            self._indexes += [TimeMapIndex(prefix, self._requester) for prefix in config.timemaps]
        self._saver = None
        if base and config.archive_keys:
            self._saver = SavePageNowClient(base, config.archive_keys.get_secret_value(), self._requester)

    @property
    def has_archives(self) -> bool:
        return bool(self._indexes)

    @property
    def is_available(self) -> bool:
        return any(not self._requester.stop_reason(index.base) for index in self._indexes)

    def sources(self, save: bool) -> str:
        return " ".join([index.base for index in self._indexes] + ["save"] * bool(save and self._saver))

    async def resolve(self, archived: ArchiveUrl) -> ArchiveUrl:
        """Asks the service what a short link stands for."""
        if archived.lookup_url is None:
            return archived
        answer = await self._requester.get(ApiRequest(archived.lookup_url), DelayFactor.INDEX)
        if not answer.is_success:
            raise ArchiveUnavailableError(describe_archive_error(answer))
        return self.url_parser.resolve(archived, answer.body.decode("utf-8", "replace"))

    async def is_copy(self, archive_url: str, url: str) -> bool | None:
        """For a short link, or one to no known service. None if it cannot be told."""
        try:
            if archived := self.url_parser.parse(archive_url):
                resolved = await self.resolve(archived)
                return resolved.is_copy_of(url) if resolved.original else None
            answer = await self._requester.get(
                ApiRequest(archive_url.partition("#")[0], ReadMode.PAGE), DelayFactor.INDEX
            )
        except ArchiveUnavailableError:
            return None
        if "memento-datetime" in answer.headers:
            original = parse_original_url(answer.headers.get("link", ""))
            return is_same_page(original, url) if urls.is_web_url(original) else True
        if (reached := self.url_parser.parse(answer.url)) and reached.original:
            return reached.is_copy_of(url)
        is_refusal = detect_bot_protection(answer) or (
            answer.page_text and is_login_page(answer.url, answer.page_text)
        )
        return False if (answer.is_success or answer.status in (404, 410)) and not is_refusal else None

    async def look_up(self, url: str, last_good: float | None, save: bool = False) -> ArchiveLookup:
        blank = ArchiveLookup(LookupStatus.NONE, self._now(), self.sources(save))
        link = url
        # For a dead link into an archive, another copy of its original will do.
        if (archived := self.url_parser.parse(url)) and archived.original:
            url, last_good = archived.original, archived.time
        allowed = [index for index in self._indexes if await self._may_disclose(index.base, url)]
        if not allowed:
            return blank._replace(result=LookupStatus.WITHHELD)
        try:
            search = SnapshotFinder(url, self._requester, self.url_parser, blank.asked_at, broken=link)
            snapshot = await _find_snapshot(search, min(last_good or blank.asked_at, blank.asked_at), allowed)
            if snapshot is None and save and self._saver and await self._may_disclose(self._saver.base, url):
                snapshot = await self._saver.save(url)
        except ArchiveUnavailableError as problem:
            return blank._replace(result=LookupStatus.COULD_NOT_ASK, detail=str(problem))
        except SaveRejectedError as problem:
            return blank._replace(detail=str(problem))
        if snapshot is None:
            return blank
        return blank._replace(result=LookupStatus.FOUND, archive_url=snapshot.url, captured_at=snapshot.time)

    async def _may_disclose(self, archive: str, url: str) -> bool:
        if _has_credentials(url):
            return False
        is_secret = urls.get_server(url) in self._config.host_headers or await self._is_private(
            urls.get_host(url)
        )
        return not is_secret or await self._is_private(urls.get_host(archive))


async def _find_snapshot(search: SnapshotFinder, time: float, indexes: list[CaptureIndex]) -> Snapshot | None:
    """None only if every index has said so."""
    problems = []
    for index in indexes:
        try:
            if snapshot := await search.find_nearest(index, time):
                return snapshot
        except ArchiveUnavailableError as problem:
            problems.append(problem)
    if problems:
        raise problems[0]
    return None


def _has_credentials(url: str) -> bool:
    return urls.parse(url).has_credentials() or bool(_SECRET_IN_URL.search(unquote(url)))
