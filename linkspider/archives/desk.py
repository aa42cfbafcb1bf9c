"""Asks the configured archives about one URL after another, and tells them nothing private."""

import re
from collections.abc import Awaitable, Callable
from urllib.parse import unquote

from linkspider import urls
from linkspider.archives.addresses import ArchiveUrl, KnownServices, same_page
from linkspider.archives.calls import Caller, CannotAskError, Pace, problem_in
from linkspider.archives.indexes import CdxIndex, Index, TimeMapIndex, original_in
from linkspider.archives.lookup import Lookup, Result, Snapshot
from linkspider.archives.saving import NotSavedError, Saver
from linkspider.archives.search import Search
from linkspider.config import Config
from linkspider.judge.logins import is_login_page
from linkspider.judge.steps import Errand, Fetch, Read
from linkspider.judge.walls import wall_in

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
        if base and config.archive_keys:
            self._saver = Saver(base, config.archive_keys.get_secret_value(), self._caller)

    @property
    def has_archives(self) -> bool:
        return bool(self._indexes)

    @property
    def is_open(self) -> bool:
        return any(not self._caller.why_stopped(index.base) for index in self._indexes)

    def sources(self, save: bool) -> str:
        return " ".join([index.base for index in self._indexes] + ["save"] * bool(save and self._saver))

    async def resolve(self, archived: ArchiveUrl) -> ArchiveUrl:
        """Asks the service what a short link stands for."""
        if archived.lookup_url is None:
            return archived
        answer = await self._caller.get(Errand(archived.lookup_url), Pace.INDEX)
        if not answer.is_success:
            raise CannotAskError(problem_in(answer))
        return self.services.resolve(archived, answer.body.decode("utf-8", "replace"))

    async def is_copy(self, archive_url: str, url: str) -> bool | None:
        """For a short link, or one to no known service. None if it cannot be told."""
        try:
            if archived := self.services.read(archive_url):
                resolved = await self.resolve(archived)
                return resolved.is_copy_of(url) if resolved.original else None
            answer = await self._caller.get(Errand(archive_url.partition("#")[0], Read.PAGE), Pace.INDEX)
        except CannotAskError:
            return None
        if "memento-datetime" in answer.headers:
            original = original_in(answer.headers.get("link", ""))
            return same_page(original, url) if urls.is_web_url(original) else True
        if (reached := self.services.read(answer.url)) and reached.original:
            return reached.is_copy_of(url)
        is_refusal = wall_in(answer) or (answer.gist and is_login_page(answer.url, answer.gist))
        return False if (answer.is_success or answer.status in (404, 410)) and not is_refusal else None

    async def look_up(self, url: str, last_good: float | None, save: bool = False) -> Lookup:
        blank = Lookup(Result.NONE, self._now(), self.sources(save))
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
            if snapshot is None and save and self._saver and await self._may_tell(self._saver.base, url):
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
