"""`linkspider archive`."""

import time
from argparse import Namespace
from collections.abc import Iterator

from linkspider.archives import timestamps
from linkspider.archives.archive_urls import ArchiveUrl
from linkspider.archives.client import ArchiveClient
from linkspider.archives.lookup import LookupStatus
from linkspider.archives.requester import ArchiveUnavailableError
from linkspider.config import Config, load_config
from linkspider.config.values import parse_web_url
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.crawl.base import BaseCrawl
from linkspider.errors import EXIT_ERROR, LinkspiderError, SettingsError
from linkspider.jobs.launch import run_spider
from linkspider.log import StyledLine, log_output
from linkspider.net.api_downloader import ApiDownloader
from linkspider.report.wording.history import describe_lookup, format_date, format_time
from linkspider.spiders.base import BaseSpider
from linkspider.spiders.recheck import NO_SITE


def run(arguments: Namespace) -> int:
    config = load_config(arguments.settings | {"url": NO_SITE, "domains": "", "render": ""})
    spider = run_spider(_ArchiveLookupSpider, config=config, arguments=_validate_arguments(arguments))
    if spider is None or spider.error:
        raise LinkspiderError(spider.error if spider else "the look-up did not start")
    return spider.status


def _validate_arguments(arguments: Namespace) -> Namespace:
    try:
        url, of = parse_web_url(arguments.target), arguments.of and parse_web_url(arguments.of)
    except ValueError as error:
        raise SettingsError(f"URL: {error}") from None
    near = arguments.near and timestamps.parse_capture_time(arguments.near)
    if arguments.near and not near:
        raise SettingsError(f"--near: expected a date, like 2015-03-04, got {arguments.near!r}")
    return Namespace(url=url, of=of, near=near)


class _ArchiveLookupSpider(BaseSpider):
    name = "archive"

    def __init__(self, config: Config, arguments: Namespace) -> None:
        super().__init__(
            BaseCrawl(CrawlPolicy(config, bool(config.allow_private), 0, time.time), time.monotonic)
        )
        self.status = EXIT_ERROR
        self.final_task = self._query_archives
        self.progress.errand = "asking the archives"
        self._arguments = arguments

    async def _query_archives(self) -> None:
        errands = ApiDownloader(self.crawler)
        desk = ArchiveClient(self.policy.config, True, errands.fetch, errands.is_private, time.time)
        archived = desk.url_parser.parse(self._arguments.url)
        if archived:
            lines = await self._describe_snapshot(desk, archived)
        elif self._arguments.of:
            lines, self.status = [("It is not a snapshot in any known archive.", "")], 1
        else:
            lines = await self._find_snapshot(desk)
        self.progress.close()
        log_output(lines)

    async def _describe_snapshot(self, desk: ArchiveClient, archived: ArchiveUrl) -> list[StyledLine]:
        try:
            archived = await desk.resolve(archived)
        except ArchiveUnavailableError as problem:
            raise LinkspiderError(
                f"cannot resolve this short link of {archived.service.name}: {problem}"
            ) from None
        flaw, of = archived.validation_error(time.time()), self._arguments.of
        self.status = int(bool(flaw or (of and not archived.is_copy_of(of))))
        return [(f"{name + ':':<11}{value}", "") for name, value in _snapshot_fields(archived, flaw, of)]

    async def _find_snapshot(self, desk: ArchiveClient) -> list[StyledLine]:
        if not desk.is_available:
            raise SettingsError("archive: it is off, so there is no archive to ask")
        lookup = await desk.look_up(self._arguments.url, self._arguments.near)
        if lookup.result is LookupStatus.COULD_NOT_ASK:
            raise LinkspiderError(f"the archives could not be asked ({lookup.detail})")
        self.status = {LookupStatus.FOUND: 0, LookupStatus.NONE: 1}.get(lookup.result, EXIT_ERROR)
        return [(describe_lookup(lookup) + (f": {lookup.archive_url}" if lookup.archive_url else ""), "")]


def _snapshot_fields(archived: ArchiveUrl, flaw: str | None, of: str | None) -> Iterator[tuple[str, str]]:
    yield "Service", archived.service.name
    yield "Original", archived.original or "unknown"
    yield (
        "Captured",
        (format_time if archived.is_exact else format_date)(archived.time) if archived.time else "unknown",
    )
    yield "Long form", archived.long_form or "unknown"
    yield "Valid", f"no, {flaw}" if flaw else "yes"
    if of:
        yield (
            "A copy",
            f"{'yes' if archived.is_copy_of(of) else 'no, not'} of {of}".replace("yes of", "yes, of"),
        )
