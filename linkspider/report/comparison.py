"""Adds to a run's records what outlasts the run: states, pins, snapshots, and what has changed."""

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
    known: Mapping[str, BrokenLink],
    was_read: Callable[[str], bool],
) -> RunComparison:
    """`known` holds the faults that were not mended before this run."""
    earlier = load_trend(database, run, MAX_TREND_RUNS - 1)
    faults = (
        []
        if run.ending == FinishReason.FAILED
        else _BrokenLinkTracker(run, config, records, known, was_read).broken_links()
    )
    by_url = {fault.url: fault for fault in faults}
    for record in records:
        if record.history and record.outcome.verdict is Verdict.BROKEN:
            record.history.broken_link = by_url.get(record.url)
    return RunComparison(run.id, earlier, faults, load_notified(database, run.site))


def attach_history(database: Database, run: Run, config: Config, records: list[LinkRecord]) -> None:
    history, pins = HistoryStore(database), load_pins(database, config)
    states = history.load_run_states(run.id)
    failing, with_copy = [], []
    for record in records:
        verdict = record.outcome.verdict
        pin = None
        if "#" not in record.url and urls.is_web_url(record.url):
            pin = pins.find(record.url)
            record.state = pin.state if pin else states.get(record.url, HealthState.UNKNOWN)
            if record.outcome == Outcome(Reason.SUBSCRIPTION) and not pin:  # by a mark on the wiki
                record.state = HealthState.SUBSCRIPTION
        is_live = verdict is Verdict.OK and config.archives_live_links
        if record.state and record.is_offsite and (verdict is Verdict.BROKEN or is_live):
            record.history = RecordHistory(pin=pin)
            with_copy.append(record)
        if verdict in (Verdict.BROKEN, Verdict.UNSURE):
            record.history = RecordHistory(pin=pin)
            failing.append(record)
    health = history.load_health(record.url for record in failing)
    lookups = load_lookups(database, (record.url for record in with_copy))
    for record in (*failing, *with_copy):
        assert record.history
        record.history.health = health.get(record.url, record.history.health)
        record.history.lookup = lookups.get(record.url)


class _BrokenLinkTracker:
    """A fault is mended only on evidence: a link that this run did not get to see stays on the list."""

    def __init__(
        self,
        run: Run,
        config: Config,
        records: list[LinkRecord],
        known: Mapping[str, BrokenLink],
        was_read: Callable[[str], bool],
    ) -> None:
        self._run = run
        self._records = {record.url: record for record in records}
        self._known = known
        self._was_read = was_read
        self._saw_whole_site = bool(config.folder) or not (
            config.api or any(map(self._may_hide_pages, records))
        )

    def broken_links(self) -> list[BrokenLink]:
        faults = {url: self._update_status(fault) for url, fault in self._known.items()}
        for url, record in self._records.items():
            if record.outcome.verdict is Verdict.BROKEN:
                first = self._known.get(url) or BrokenLink(url, "", [], self._run.started_at, self._run.id)
                pages = [*record.parents, *filter(self._is_unverified, first.pages)][:_MAX_STORED_PAGES]
                faults[url] = BrokenLink(url, record.outcome.reason, pages, first.first_seen, first.first_run)
        return list(faults.values())

    def _update_status(self, fault: BrokenLink) -> BrokenLink:
        if fault.first_run > self._run.id:  # a run that began later has found it
            return fault
        if record := self._records.get(fault.url):
            is_ok = record.outcome.verdict is Verdict.OK
            works = is_ok and record.outcome.reason != Reason.PERMALIVE
            return fault._replace(mended_run=self._run.id if is_ok else None, works=works)
        # An anchor has a record only if its page was read, and found to lack it.
        target = fault.url.partition("#")[0] if urls.is_web_url(fault.url) or fault.url[:1] == "/" else ""
        places = [*fault.pages, *[target] * (target in self._records)]
        is_gone = self._run.ending == FinishReason.FINISHED and not any(map(self._is_unverified, places))
        return fault._replace(mended_run=self._run.id) if is_gone else fault

    def _is_unverified(self, page: str) -> bool:
        record = self._records.get(page)
        if self._was_read(page) or (record and self._was_read(record.outcome.final_url or "")):
            return False
        return record is not None or not self._saw_whole_site

    def _may_hide_pages(self, record: LinkRecord) -> bool:
        outcome = record.outcome
        if not record.onsite or "#" in record.url:
            return False
        has_just_broken = outcome.verdict is Verdict.BROKEN and record.url not in self._known
        is_withheld = outcome.reason == Reason.PERMALIVE or outcome.verdict is Verdict.UNSURE
        return has_just_broken or is_withheld or is_transient(outcome.reason)
