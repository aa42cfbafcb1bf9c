"""When the last link is checked: looks for archive copies, for as long as `archive_time` allows."""

import asyncio
import time

from scrapy.crawler import Crawler

from linkspider.archives.client import ArchiveClient
from linkspider.archives.lookup import ArchiveLookup, LookupStatus, needs_lookup
from linkspider.core.checks.outcome import Outcome, Verdict
from linkspider.net.api_downloader import ApiDownloader
from linkspider.pipelines import BasePipeline
from linkspider.store.history import HistoryStore
from linkspider.store.results import ResultReader
from linkspider.store.snapshots import load_lookups, save_lookup


class ArchivesPipeline(BasePipeline):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._errands = ApiDownloader(crawler)
        self.spider.final_task = self._look_up

    async def _look_up(self) -> None:
        job, config = self.job, self.job.config
        if not await self.spider.is_reporter():
            return
        job.crawl.finish()
        wanted = self._wanted()
        if job.crawl.failure or not wanted or config.archive == "off":
            return
        host = config.public_host
        is_private = config.logged_in or (host is not None and await self._errands.is_private(host))
        desk = ArchiveClient(config, not is_private, self._errands.fetch, self._errands.is_private, time.time)
        if not desk.is_available:
            return
        known = load_lookups(job.database, wanted)
        left = [
            url
            for url in wanted
            if needs_lookup(known.get(url), desk.sources(wanted[url] and config.archive_save), time.time())
        ]
        # Broken links first, and of those the ones that have waited longest. They are taken from the end.
        left.sort(
            key=lambda url: (wanted[url], known[url].asked_at if url in known else 0, url), reverse=True
        )
        try:
            async with asyncio.timeout(config.archive_time):
                await self._ask(desk, left if config.archive_time else [], wanted)
        except TimeoutError:
            pass
        finally:
            job.extra_notes += [f"Archive look-ups left for the next run: {len(left):,}"] * bool(left)

    def _wanted(self) -> dict[str, bool]:
        """Each URL to find a copy of, and whether it is live."""
        config, scope = self.job.config, self.spider.policy.scope
        verdicts = (Verdict.BROKEN, Verdict.OK) if config.archives_live_links else (Verdict.BROKEN,)
        return {
            url: outcome.verdict is Verdict.OK
            for url, outcome in self.job.crawl.runner.done.items()
            if outcome.verdict in verdicts and scope.is_offsite(url, _target_of(outcome))
        }

    async def _ask(self, desk: ArchiveClient, left: list[str], is_live: dict[str, bool]) -> None:
        last_good = self._last_known_good([url for url in left if not is_live[url]])
        while left and desk.is_available:
            url = left[-1]
            save = is_live[url] and self.job.config.archive_save
            is_onsite = self.spider.policy.scope.is_onsite(url)
            page = (is_onsite and _target_of(self.job.crawl.runner.done[url])) or url
            self.spider.progress.errand = f"asking the archives: {len(left):,} to go"
            # Should the time run out, this one goes to the back: it must not use up every run's.
            unfinished = ArchiveLookup(LookupStatus.COULD_NOT_ASK, time.time(), "", detail="the time ran out")
            save_lookup(self.job.database, url, unfinished)
            save_lookup(self.job.database, url, await desk.look_up(page, last_good.get(url), save))
            left.pop()

    def _last_known_good(self, broken: list[str]) -> dict[str, float]:
        """From the history, or else from the date of a page that holds the link."""
        self.job.commit()
        health = HistoryStore(self.job.database).load_health(broken)
        seen_good = {url: each.last_good for url, each in health.items() if each.last_good}
        stored = ResultReader(self.job.database, self.job.run_id)
        return stored.latest_parent_dates(set(broken) - seen_good.keys()) | seen_good


def _target_of(outcome: Outcome) -> str | None:
    """The page that a redirect of the site's own, such as /go/paper, stands for."""
    return outcome.final_url if outcome.redirects == 1 else None
