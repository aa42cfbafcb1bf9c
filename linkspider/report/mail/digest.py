"""Who is to be told of which finding now."""

from collections import defaultdict
from dataclasses import dataclass, field

from linkspider.core.history.health import TIME_UNTIL_DEAD, HealthState, has_elapsed
from linkspider.core.history.notifications import failed_on_two_days, is_notification_due
from linkspider.report.model import LinkRecord, Occurrence, Report
from linkspider.store.notifications import Notification

DigestItem = tuple[LinkRecord, Occurrence]


@dataclass
class MailDigest:
    """For one recipient."""

    findings: list[DigestItem] = field(default_factory=list)
    notifications: set[Notification] = field(default_factory=set)
    reminders: set[str] = field(default_factory=set)  # URLs among the findings that were told before
    already_notified: set[str] = field(default_factory=set)  # URLs that are left out for that reason


def build_digests(report: Report) -> dict[str, MailDigest]:
    news: defaultdict[str, MailDigest] = defaultdict(MailDigest)
    for record in report.broken:
        for spot in () if is_mail_deferred(record, report) else record.occurrences:
            for address in filter(None, {spot.maintainer, report.config.maintainer}):
                telling = Notification(address, record.url, "" if record.sitewide else spot.page.url)
                _add_if_due(news[address], telling, (record, spot), report)
    return news


def _add_if_due(news: MailDigest, telling: Notification, finding: DigestItem, report: Report) -> None:
    # A partial run, or a site that grows, can change whether a link counts as part of a template.
    told = report.comparison.notified
    told_at = max(
        filter(None, (told.get(telling._replace(page=page)) for page in ("", finding[1].page.url))),
        default=None,
    )
    if not is_notification_due(told_at, report.config.remind_after, report.time):
        news.already_notified.add(telling.url)
        return
    news.findings.append(finding)
    news.notifications.add(telling)
    if told_at is not None:
        news.reminders.add(telling.url)


def is_mail_deferred(record: LinkRecord, report: Report) -> bool:
    """Whether a broken link is not yet worth a mail."""
    if (
        not record.is_offsite
        or not record.history
        or record.state in (HealthState.DEAD, HealthState.PERMADEAD)
    ):
        return False
    if report.config.wait_until_dead:
        # An anchor has no state, so it waits as long as a link takes to die.
        fault = record.history.broken_link
        return not (
            record.state is None and fault and has_elapsed(TIME_UNTIL_DEAD, fault.first_seen, report.time)
        )
    return record.is_transient and not failed_on_two_days(record.history.health)
