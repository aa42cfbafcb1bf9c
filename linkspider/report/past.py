"""Adds to a run's records what outlasts the run: states, pins, snapshots, and what has changed."""

from collections.abc import Callable, Mapping

from linkspider import urls
from linkspider.config import Config
from linkspider.crawl.ending import Ending
from linkspider.history.faults import Fault
from linkspider.history.health import State
from linkspider.judge.outcome import Outcome, Reason, Verdict, may_pass
from linkspider.report.model import Background, Past, Record
from linkspider.store.database import Database
from linkspider.store.history import History
from linkspider.store.letters import load_told
from linkspider.store.pins import load_pins
from linkspider.store.runs import Run, broken_in_earlier_runs
from linkspider.store.snapshots import load_lookups

RUNS_IN_TREND = 30
_PAGES_REMEMBERED = 20


def past_of(
    database: Database,
    run: Run,
    config: Config,
    records: list[Record],
    known: Mapping[str, Fault],
    was_read: Callable[[str], bool],
) -> Past:
    """`known` holds the faults that were not mended before this run."""
    earlier = broken_in_earlier_runs(database, run, RUNS_IN_TREND - 1)
    faults = (
        [] if run.ending == Ending.FAILED else _Comparison(run, config, records, known, was_read).faults()
    )
    by_url = {fault.url: fault for fault in faults}
    for record in records:
        if record.background and record.outcome.verdict is Verdict.BROKEN:
            record.background.fault = by_url.get(record.url)
    return Past(run.id, earlier, faults, load_told(database, run.site))


def add_states(database: Database, run: Run, config: Config, records: list[Record]) -> None:
    history, pins = History(database), load_pins(database, config)
    states = history.states_in_run(run.id)
    failing, with_copy = [], []
    for record in records:
        verdict = record.outcome.verdict
        pin = None
        if "#" not in record.url and urls.is_web_url(record.url):
            pin = pins.of(record.url)
            record.state = pin.state if pin else states.get(record.url, State.UNKNOWN)
            if record.outcome == Outcome(Reason.SUBSCRIPTION) and not pin:  # by a mark on the wiki
                record.state = State.SUBSCRIPTION
        is_live = verdict is Verdict.OK and config.archives_live_links
        if record.state and record.is_offsite and (verdict is Verdict.BROKEN or is_live):
            record.background = Background(pin=pin)
            with_copy.append(record)
        if verdict in (Verdict.BROKEN, Verdict.UNSURE):
            record.background = Background(pin=pin)
            failing.append(record)
    health = history.health_of(record.url for record in failing)
    lookups = load_lookups(database, (record.url for record in with_copy))
    for record in (*failing, *with_copy):
        assert record.background
        record.background.health = health.get(record.url, record.background.health)
        record.background.lookup = lookups.get(record.url)


class _Comparison:
    """A fault is mended only on evidence: a link that this run did not get to see stays on the list."""

    def __init__(
        self,
        run: Run,
        config: Config,
        records: list[Record],
        known: Mapping[str, Fault],
        was_read: Callable[[str], bool],
    ) -> None:
        self._run = run
        self._records = {record.url: record for record in records}
        self._known = known
        self._was_read = was_read
        self._saw_whole_site = bool(config.folder) or not (
            config.api or any(map(self._may_hide_pages, records))
        )

    def faults(self) -> list[Fault]:
        faults = {url: self._after_this_run(fault) for url, fault in self._known.items()}
        for url, record in self._records.items():
            if record.outcome.verdict is Verdict.BROKEN:
                first = self._known.get(url) or Fault(url, "", [], self._run.started_at, self._run.id)
                pages = [*record.parents, *filter(self._is_out_of_sight, first.pages)][:_PAGES_REMEMBERED]
                faults[url] = Fault(url, record.outcome.reason, pages, first.first_seen, first.first_run)
        return list(faults.values())

    def _after_this_run(self, fault: Fault) -> Fault:
        if fault.first_run > self._run.id:  # a run that began later has found it
            return fault
        if record := self._records.get(fault.url):
            is_ok = record.outcome.verdict is Verdict.OK
            works = is_ok and record.outcome.reason != Reason.PERMALIVE
            return fault._replace(mended_run=self._run.id if is_ok else None, works=works)
        # An anchor has a record only if its page was read, and found to lack it.
        target = fault.url.partition("#")[0] if urls.is_web_url(fault.url) or fault.url[:1] == "/" else ""
        places = [*fault.pages, *[target] * (target in self._records)]
        is_gone = self._run.ending == Ending.FINISHED and not any(map(self._is_out_of_sight, places))
        return fault._replace(mended_run=self._run.id) if is_gone else fault

    def _is_out_of_sight(self, page: str) -> bool:
        record = self._records.get(page)
        if self._was_read(page) or (record and self._was_read(record.outcome.final_url or "")):
            return False
        return record is not None or not self._saw_whole_site

    def _may_hide_pages(self, record: Record) -> bool:
        outcome = record.outcome
        if not record.onsite or "#" in record.url:
            return False
        has_just_broken = outcome.verdict is Verdict.BROKEN and record.url not in self._known
        is_withheld = outcome.reason == Reason.PERMALIVE or outcome.verdict is Verdict.UNSURE
        return has_just_broken or is_withheld or may_pass(outcome.reason)
