"""Asks the configured archives about one URL after another, and tells them nothing private."""

import re
from collections.abc import Awaitable, Callable
from urllib.parse import unquote

from linkspider import urls
from linkspider.archives.addresses import ArchiveUrl, KnownServices
from linkspider.archives.calls import Call, Caller, CannotAskError, Fetch, Pace, problem_in
from linkspider.archives.indexes import CdxIndex, Index, TimeMapIndex
from linkspider.archives.lookup import Lookup, Result, Snapshot
from linkspider.archives.saving import NotSavedError, Saver
from linkspider.archives.search import Search
from linkspider.config import Config

WAYBACK_MACHINE = "https://web.archive.org"
_SECRET = re.compile(
    r"[?&;]([\w.-]*(token|secret|passw(or)?d|pwd|signature|credentials?|(api|access|auth)[-_]?key|sess(ion)?_?id)"
    r"|sig|auth|pass|pw|key|jwt)(\[\w*\])?=[^&]|//[^/?@]+:[^/?@]+@",
    re.IGNORECASE,
)


class Desk:
    def __init__(
        self,
        config: Config,
        site_is_public: bool,
        fetch: Fetch,
        is_private: Callable[[str], Awaitable[bool]],  # takes a host
        now: Callable[[], float],
    ) -> None:
        self._config = config
        self._is_private = is_private
        self._now = now
        self._caller = Caller(fetch, config.archive_delay)
        base = (
            None
            if config.archive == "off"
            else config.archive or (WAYBACK_MACHINE if site_is_public else None)
        )
        self.services = KnownServices(base)
        self._indexes: list[Index] = [CdxIndex(base, self._caller)] if base else []
        if config.archive != "off":
            self._indexes += [TimeMapIndex(prefix, self._caller) for prefix in config.timemaps]
        self._saver = None
        if base and config.archive_save and config.archive_keys:
            self._saver = Saver(base, config.archive_keys.get_secret_value(), self._caller)

    @property
    def is_open(self) -> bool:
        return any(not self._caller.why_stopped(index.base) for index in self._indexes)

    def sources(self, is_live: bool) -> str:
        return " ".join([index.base for index in self._indexes] + ["save"] * bool(is_live and self._saver))

    async def resolve(self, archived: ArchiveUrl) -> ArchiveUrl:
        """Asks the service what a short link stands for."""
        if archived.lookup_url is None:
            return archived
        answer = await self._caller.get(Call(archived.lookup_url), Pace.INDEX)
        if not answer.is_success:
            raise CannotAskError(problem_in(answer))
        return self.services.resolve(archived, answer.body.decode("utf-8", "replace"))

    async def look_up(self, url: str, last_good: float | None, is_live: bool = False) -> Lookup:
        blank = Lookup(Result.NONE, self._now(), self.sources(is_live))
        link = url
        # For a dead link into an archive, another copy of its original will do.
        if (archived := self.services.read(url)) and archived.original:
            url, last_good = archived.original, archived.time
        allowed = [index for index in self._indexes if await self._may_tell(index.base, url)]
        if not allowed:
            return blank._replace(result=Result.WITHHELD)
        try:
            search = Search(url, self._caller, self.services, blank.asked_at, broken=link)
            snapshot = await _find(search, min(last_good or blank.asked_at, blank.asked_at), allowed)
            if snapshot is None and is_live and self._saver and await self._may_tell(self._saver.base, url):
                snapshot = await self._saver.save(url)
        except CannotAskError as problem:
            return blank._replace(result=Result.COULD_NOT_ASK, detail=str(problem))
        except NotSavedError as problem:
            return blank._replace(detail=str(problem))
        if snapshot is None:
            return blank
        return blank._replace(result=Result.FOUND, archive_url=snapshot.url, captured_at=snapshot.time)

    async def _may_tell(self, archive: str, url: str) -> bool:
        if _holds_credentials(url):
            return False
        is_secret = urls.server_of(url) in self._config.host_headers or await self._is_private(
            urls.host_of(url)
        )
        return not is_secret or await self._is_private(urls.host_of(archive))


async def _find(search: Search, time: float, indexes: list[Index]) -> Snapshot | None:
    """None only if every index has said so."""
    problems = []
    for index in indexes:
        try:
            if snapshot := await search.nearest(index, time):
                return snapshot
        except CannotAskError as problem:
            problems.append(problem)
    if problems:
        raise problems[0]
    return None


def _holds_credentials(url: str) -> bool:
    return urls.parts(url).has_credentials() or bool(_SECRET.search(unquote(url)))
