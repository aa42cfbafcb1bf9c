"""Who is to be told of which finding now."""

from collections import defaultdict
from dataclasses import dataclass, field

from linkspider.history.health import TIME_UNTIL_DEAD, State, has_passed
from linkspider.history.telling import failed_on_two_days, is_time_to_tell
from linkspider.report.model import Record, Report, Spot
from linkspider.store.letters import Telling

Finding = tuple[Record, Spot]


@dataclass
class News:
    """For one recipient."""

    findings: list[Finding] = field(default_factory=list)
    tellings: set[Telling] = field(default_factory=set)
    reminders: set[str] = field(default_factory=set)  # URLs among the findings that were told before
    told_before: set[str] = field(default_factory=set)  # URLs that are left out for that reason


def news_by_address(report: Report) -> dict[str, News]:
    news: defaultdict[str, News] = defaultdict(News)
    for record in report.broken:
        for spot in () if is_held_back(record, report) else record.spots:
            for address in filter(None, {spot.maintainer, report.config.maintainer}):
                telling = Telling(address, record.url, "" if record.sitewide else spot.page.url)
                _add(news[address], telling, (record, spot), report)
    return news


def _add(news: News, telling: Telling, finding: Finding, report: Report) -> None:
    # A partial run, or a site that grows, can change whether a link counts as part of a template.
    told = report.past.told
    told_at = max(
        filter(None, (told.get(telling._replace(page=page)) for page in ("", finding[1].page.url))),
        default=None,
    )
    if not is_time_to_tell(told_at, report.config.remind_after, report.time):
        news.told_before.add(telling.url)
        return
    news.findings.append(finding)
    news.tellings.add(telling)
    if told_at is not None:
        news.reminders.add(telling.url)


def is_held_back(record: Record, report: Report) -> bool:
    """Whether a broken link is not yet worth a mail."""
    if not record.is_offsite or not record.background or record.state in (State.DEAD, State.PERMADEAD):
        return False
    if report.config.wait_until_dead:
        # An anchor has no state, so it waits as long as a link takes to die.
        fault = record.background.fault
        return not (
            record.state is None and fault and has_passed(TIME_UNTIL_DEAD, fault.first_seen, report.time)
        )
    return record.may_pass and not failed_on_two_days(record.background.health)
