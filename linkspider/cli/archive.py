"""`linkspider archive`."""

import time
from argparse import Namespace
from collections.abc import Iterator

from linkspider.archives import times
from linkspider.archives.addresses import ArchiveUrl
from linkspider.archives.calls import CannotAskError
from linkspider.archives.desk import Desk
from linkspider.archives.lookup import Result
from linkspider.config import Config, load_config
from linkspider.config.values import web_url
from linkspider.crawl.checking import Checking
from linkspider.errors import CANNOT_DO_JOB, LinkspiderError, SettingsError
from linkspider.fetch.errands import Errands
from linkspider.judge.policy import Policy
from linkspider.render.history import day, lookup_sentence, minute
from linkspider.render.screen import Line, show
from linkspider.spiders.base import BaseSpider
from linkspider.spiders.launch import run_spider
from linkspider.spiders.recheck import NO_SITE


def run(arguments: Namespace) -> int:
    config = load_config(arguments.settings | {"url": NO_SITE, "domains": "", "render": ""})
    spider = run_spider(_Inquiry, config=config, arguments=_checked(arguments))
    if spider is None or spider.error:
        raise LinkspiderError(spider.error if spider else "the look-up did not start")
    return spider.status


def _checked(arguments: Namespace) -> Namespace:
    try:
        url, of = web_url(arguments.target), arguments.of and web_url(arguments.of)
    except ValueError as error:
        raise SettingsError(f"URL: {error}") from None
    near = arguments.near and times.from_text(arguments.near)
    if arguments.near and not near:
        raise SettingsError(f"--near: expected a date, like 2015-03-04, got {arguments.near!r}")
    return Namespace(url=url, of=of, near=near)


class _Inquiry(BaseSpider):
    name = "archive"

    def __init__(self, config: Config, arguments: Namespace) -> None:
        super().__init__(Checking(Policy(config, bool(config.allow_private), 0, time.time), time.monotonic))
        self.status = CANNOT_DO_JOB
        self.last_errand = self._inquire
        self.progress.errand = "asking the archives"
        self._asked = arguments

    async def _inquire(self) -> None:
        errands = Errands(self.crawler)
        desk = Desk(self.policy.config, True, errands.fetch, errands.is_private, time.time)
        archived = desk.services.read(self._asked.url)
        if archived:
            lines = await self._describe(desk, archived)
        elif self._asked.of:
            lines, self.status = [("It is not a snapshot in any known archive.", "")], 1
        else:
            lines = await self._find(desk)
        self.progress.close()
        show(lines)

    async def _describe(self, desk: Desk, archived: ArchiveUrl) -> list[Line]:
        try:
            archived = await desk.resolve(archived)
        except CannotAskError as problem:
            raise LinkspiderError(
                f"cannot resolve this short link of {archived.service.name}: {problem}"
            ) from None
        flaw, of = archived.flaw(time.time()), self._asked.of
        self.status = int(bool(flaw or (of and not archived.is_copy_of(of))))
        return [(f"{name + ':':<11}{value}", "") for name, value in _facts(archived, flaw, of)]

    async def _find(self, desk: Desk) -> list[Line]:
        if not desk.is_open:
            raise SettingsError("archive: it is off, so there is no archive to ask")
        lookup = await desk.look_up(self._asked.url, self._asked.near)
        if lookup.result is Result.COULD_NOT_ASK:
            raise LinkspiderError(f"the archives could not be asked ({lookup.detail})")
        self.status = {Result.FOUND: 0, Result.NONE: 1}.get(lookup.result, CANNOT_DO_JOB)
        return [(lookup_sentence(lookup) + (f": {lookup.archive_url}" if lookup.archive_url else ""), "")]


def _facts(archived: ArchiveUrl, flaw: str | None, of: str | None) -> Iterator[tuple[str, str]]:
    yield "Service", archived.service.name
    yield "Original", archived.original or "unknown"
    yield "Captured", (minute if archived.is_exact else day)(archived.time) if archived.time else "unknown"
    yield "Long form", archived.long_form or "unknown"
    yield "Valid", f"no, {flaw}" if flaw else "yes"
    if of:
        yield (
            "A copy",
            f"{'yes' if archived.is_copy_of(of) else 'no, not'} of {of}".replace("yes of", "yes, of"),
        )
