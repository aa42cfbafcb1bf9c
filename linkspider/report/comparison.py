"""Adds history to a run's records (states, pins, archive copies), and compares the run with earlier ones."""

from collections.abc import Callable, Mapping

from linkspider.config import Config
from linkspider.core import urls
from linkspider.core.checks.outcome import Outcome, Reason, Verdict, is_transient
from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.core.history.broken_links import BrokenLink
from linkspider.core.history.health import HealthState
from linkspider.report.model import LinkRecord, RecordHistory, RunComparison
from linkspider.store.database import Database
from linkspider.store.history import HistoryStore
from linkspider.store.notifications import load_notified
from linkspider.store.pins import load_pins
from linkspider.store.runs import Run, load_trend
from linkspider.store.snapshots import load_lookups

MAX_TREND_RUNS = 30
_MAX_STORED_PAGES = 20


def compare_with_earlier_runs(
    database: Database,
    run: Run,
    config: Config,
    records: list[LinkRecord],
    known_broken: Mapping[str, BrokenLink],
    was_read: Callable[[str], bool],
) -> RunComparison:
    """Work out which links are newly broken or fixed, and set `history.broken_link` on broken records.

    `known_broken` holds the broken links that were not fixed before this run, by URL. `was_read` says whether
    this run read a given page.
    """
    earlier_runs = load_trend(database, run, MAX_TREND_RUNS - 1)
    broken_links = []
    if run.ending != FinishReason.FAILED:
        broken_links = _BrokenLinkTracker(run, config, records, known_broken, was_read).broken_links()
    by_url = {link.url: link for link in broken_links}
    for record in records:
        if record.history and record.outcome.verdict is Verdict.BROKEN:
            record.history.broken_link = by_url.get(record.url)
    return RunComparison(run.id, earlier_runs, broken_links, load_notified(database, run.site))


def attach_history(database: Database, run: Run, config: Config, records: list[LinkRecord]) -> None:
    """Set `state` on the records of web URLs, and `history` on those that fail or may be archived."""
    history, pins = HistoryStore(database), load_pins(database, config)
    states = history.load_run_states(run.id)
    failing, archivable = [], []
    for record in records:
        verdict = record.outcome.verdict
        pin = None
        if "#" not in record.url and urls.is_web_url(record.url):
            pin = pins.find(record.url)
            record.state = pin.state if pin else states.get(record.url, HealthState.UNKNOWN)
            # Without a pin, this outcome means that the wiki marks the link as needing a subscription.
            if record.outcome == Outcome(Reason.SUBSCRIPTION) and not pin:
                record.state = HealthState.SUBSCRIPTION
        archive_while_alive = verdict is Verdict.OK and config.archives_live_links
        if record.state and record.leads_offsite and (verdict is Verdict.BROKEN or archive_while_alive):
            record.history = RecordHistory(pin=pin)
            archivable.append(record)
        if verdict in (Verdict.BROKEN, Verdict.UNSURE):
            record.history = RecordHistory(pin=pin)
            failing.append(record)
    health = history.load_health(record.url for record in failing)
    lookups = load_lookups(database, (record.url for record in archivable))
    for record in (*failing, *archivable):
        assert record.history
        record.history.health = health.get(record.url, record.history.health)
        record.history.lookup = lookups.get(record.url)


class _BrokenLinkTracker:
    """Updates a site's list of broken links with the results of one run.

    A link counts as fixed only if there is evidence for it. One that this run did not get to see stays
    broken.
    """

    def __init__(
        self,
        run: Run,
        config: Config,
        records: list[LinkRecord],
        known_broken: Mapping[str, BrokenLink],
        was_read: Callable[[str], bool],
    ) -> None:
        self._run = run
        self._records = {record.url: record for record in records}
        self._known = known_broken
        self._was_read = was_read
        self._saw_whole_site = bool(config.folder) or not (
            config.api or any(map(self._may_hide_pages, records))
        )

    def broken_links(self) -> list[BrokenLink]:
        """Return the known broken links with their status updated, followed by the newly broken ones."""
        links = {url: self._update_status(link) for url, link in self._known.items()}
        for url, record in self._records.items():
            if record.outcome.verdict is Verdict.BROKEN:
                known = self._known.get(url) or BrokenLink(url, "", [], self._run.started_at, self._run.id)
                pages = [*record.parents, *filter(self._is_unverified, known.pages)][:_MAX_STORED_PAGES]
                links[url] = BrokenLink(url, record.outcome.reason, pages, known.first_seen, known.first_run)
        return list(links.values())

    def _update_status(self, link: BrokenLink) -> BrokenLink:
        """Return the link marked as fixed if it now works or has been removed from its pages."""
        if link.first_run > self._run.id:  # A run that began after this one found it.
            return link
        if record := self._records.get(link.url):
            is_ok = record.outcome.verdict is Verdict.OK
            works = is_ok and record.outcome.reason != Reason.PERMALIVE
            return link._replace(mended_run=self._run.id if is_ok else None, works=works)
        # An anchor has a record only if its target page was read and lacks it. So the absence of a record is
        # evidence only if the target was verified too.
        target = ""
        if urls.is_web_url(link.url) or link.url.startswith("/"):
            target = link.url.partition("#")[0]
        pages = list(link.pages)
        if target in self._records:
            pages.append(target)
        is_gone = self._run.ending == FinishReason.FINISHED and not any(map(self._is_unverified, pages))
        return link._replace(mended_run=self._run.id) if is_gone else link

    def _is_unverified(self, page: str) -> bool:
        """Return True if this run did not read the page, and the page may still be part of the site."""
        record = self._records.get(page)
        if self._was_read(page) or (record and self._was_read(record.outcome.final_url or "")):
            return False
        return record is not None or not self._saw_whole_site

    def _may_hide_pages(self, record: LinkRecord) -> bool:
        """Return True if this is an onsite URL whose outcome may have kept the crawl from other pages."""
        outcome = record.outcome
        if not record.onsite or "#" in record.url:
            return False
        is_newly_broken = outcome.verdict is Verdict.BROKEN and record.url not in self._known
        is_unread = outcome.reason == Reason.PERMALIVE or outcome.verdict is Verdict.UNSURE
        return is_newly_broken or is_unread or is_transient(outcome.reason)
