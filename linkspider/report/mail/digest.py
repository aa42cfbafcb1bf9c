"""Decides which findings each recipient is notified of in this run."""

from collections import defaultdict
from dataclasses import dataclass, field

from linkspider.core.history.health import TIME_UNTIL_DEAD, HealthState, has_elapsed
from linkspider.core.history.notifications import failed_on_two_days, is_notification_due
from linkspider.report.model import LinkRecord, Occurrence, Report
from linkspider.store.notifications import Notification

DigestItem = tuple[LinkRecord, Occurrence]


@dataclass
class MailDigest:
    """The findings to mail to one recipient, and the notifications to record once the mail is sent."""

    findings: list[DigestItem] = field(default_factory=list)
    notifications: set[Notification] = field(default_factory=set)
    reminders: set[str] = field(default_factory=set)  # URLs among the findings that were mailed before
    already_notified: set[str] = field(default_factory=set)  # URLs left out because no reminder is due yet
    deferred: set[str] = field(default_factory=set)  # URLs left out because they may still recover
    pages: set[str] = field(default_factory=set)  # the recipient's pages with a broken link, mailed or not


def build_digests(report: Report) -> dict[str, MailDigest]:
    """Return a digest for each address. A finding goes to its page's maintainer and to the administrator."""
    digests: defaultdict[str, MailDigest] = defaultdict(MailDigest)
    for record in report.broken:
        is_deferred = is_mail_deferred(record, report)
        for occurrence in record.occurrences:
            page_url = "" if record.sitewide else occurrence.page.url
            for address in filter(None, {occurrence.maintainer, report.config.maintainer}):
                digest = digests[address]
                digest.pages.add(occurrence.page.url)
                if is_deferred:
                    digest.deferred.add(record.url)
                else:
                    notification = Notification(address, record.url, page_url)
                    _add_if_due(digest, notification, (record, occurrence), report)
    return digests


def _add_if_due(digest: MailDigest, notification: Notification, finding: DigestItem, report: Report) -> None:
    """Add the finding to the digest if it was never mailed to this recipient, or if a reminder is due."""
    _, occurrence = finding
    # Look for both a sitewide notification and one for this page. A partial run, or a site that grows, can
    # change whether a link counts as sitewide.
    notified = report.comparison.notified
    times = (notified.get(notification._replace(page=page)) for page in ("", occurrence.page.url))
    notified_at = max(filter(None, times), default=None)
    if not is_notification_due(notified_at, report.config.remind_after, report.time):
        digest.already_notified.add(notification.url)
        return
    digest.findings.append(finding)
    digest.notifications.add(notification)
    if notified_at is not None:
        digest.reminders.add(notification.url)


def is_mail_deferred(record: LinkRecord, report: Report) -> bool:
    """Return True if a broken offsite link should not be mailed yet, because it may still recover.

    With `wait_until_dead`, the link must be dead first. Otherwise, a transient failure must be seen on two
    days.
    """
    if (
        not record.leads_offsite
        or not record.history
        or record.state in (HealthState.DEAD, HealthState.PERMADEAD)
    ):
        return False
    if report.config.wait_until_dead:
        broken_link = record.history.broken_link
        if record.state is None and broken_link:
            # An anchor has no state, so it is deferred for as long as a link takes to be declared dead.
            return not has_elapsed(TIME_UNTIL_DEAD, broken_link.first_seen, report.time)
        return True

    return record.is_transient and not failed_on_two_days(record.history.health)
