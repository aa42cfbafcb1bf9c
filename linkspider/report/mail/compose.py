"""One mail per maintainer, about their pages; the administrator's is about all."""

from collections.abc import Iterator
from datetime import UTC, datetime
from email import policy
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid, parseaddr
from io import StringIO
from itertools import groupby

from linkspider.core import urls
from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.core.mail_addresses import is_mail_address
from linkspider.core.text import make_printable, pluralize, truncate
from linkspider.report.formats.csv import write_broken_csv
from linkspider.report.mail.digest import DigestItem, MailDigest, build_digests
from linkspider.report.model import Report
from linkspider.report.templating import jinja_environment
from linkspider.report.wording import history, occurrences, overview
from linkspider.report.wording.reasons import describe_outcome
from linkspider.store.notifications import PendingMail
from linkspider.store.outbox import MAILER

_MAX_FINDINGS_IN_BODY = 1000  # a longer list is attached as well
_MAX_SITEWIDE_EXAMPLES = 3
_MAX_SMTP_LINE_LENGTH = 998
_SEVEN_BIT_POLICY = policy.default.clone(cte_type="7bit")


def compose_mails(report: Report) -> Iterator[tuple[str, EmailMessage, PendingMail]]:
    """Each recipient who has news, and their mail."""
    if report.run.ending == FinishReason.FAILED:
        return
    for address, news in sorted(build_digests(report).items()):
        if news.findings:
            mail = _compose_mail(report, address, news)
            yield address, mail, PendingMail(mail["Message-ID"].strip(), sorted(news.notifications))


def _compose_mail(report: Report, address: str, news: MailDigest) -> EmailMessage:
    findings = news.findings
    is_administrator = address == report.config.maintainer
    links = pluralize(len({record.url for record, _ in findings}), "broken link")
    pages = pluralize(len({spot.page.url for _, spot in findings}), "page")
    by_page = sorted((each for each in findings if not each[0].sitewide), key=lambda each: each[1].page.url)
    sitewide = [
        list(group) for _, group in groupby((each for each in findings if each[0].sitewide), _finding_url)
    ]
    values = {
        "report": report,
        "found": f"{links} on {pages}",
        "is_administrator": is_administrator,
        "incomplete": ""
        if report.complete
        else "The check did not get through the whole site, so there may be more.",
        "sitewide": [
            (group[0][0], len(group), [spot for _, spot in group[:_MAX_SITEWIDE_EXAMPLES]])
            for group in sitewide
        ],
        "pages": [
            list(group)
            for _, group in groupby(by_page[:_MAX_FINDINGS_IN_BODY], lambda each: each[1].page.url)
        ],
        "attached": max(0, len(by_page) - _MAX_FINDINGS_IN_BODY),
        "caveats": overview.caveats(report) if is_administrator else [],
        "describe_outcome": describe_outcome,
        "occurrences": occurrences,
        "history": history,
        "reminders": news.reminders,
        "told_before": len(news.already_notified - {record.url for record, _ in findings}),
    }
    whose = "on" if is_administrator else "on your pages of"
    subject = f"{links} {whose} {truncate(make_printable(report.run.site), 100)}"
    is_reminder = all(record.url in news.reminders for record, _ in findings)
    mail = _new_message(report, address, f"Reminder: {subject}" if is_reminder else subject)
    text, html = (jinja_environment().get_template(name).render(values) for name in ("mail.txt", "mail.html"))
    mail.set_content(text, cte=_transfer_encoding(text))
    mail.add_alternative(html, "html", cte=_transfer_encoding(html))
    if values["attached"]:
        write_broken_csv(rows := StringIO(), by_page)
        mail.add_attachment(rows.getvalue(), "csv", filename="broken.csv")
    return mail


def _transfer_encoding(text: str) -> str:
    """None where none is needed, so that the file can be read and searched as it is."""
    is_plain = text.isascii() and max(map(len, text.splitlines())) <= _MAX_SMTP_LINE_LENGTH
    return "7bit" if is_plain else "quoted-printable"


def _finding_url(finding: DigestItem) -> str:
    return finding[0].url


def _new_message(report: Report, address: str, subject: str) -> EmailMessage:
    sender = _sender_address(report)
    mail = EmailMessage(_SEVEN_BIT_POLICY)
    mail["From"], mail["To"] = sender, address
    # The mail package would decode what looks like an encoded word, line breaks and all.
    mail["Subject"] = subject.replace("=?", "= ?")
    if report.config.maintainer:
        mail["Reply-To"] = report.config.maintainer
    mail["Date"] = format_datetime(datetime.fromtimestamp(report.time, UTC))
    mail["Message-ID"] = make_msgid(domain=parseaddr(sender)[1].rpartition("@")[2])
    mail["Auto-Submitted"] = "auto-generated"
    mail["X-Mailer"] = MAILER
    return mail


def _sender_address(report: Report) -> str:
    host = urls.strip_www(report.config.public_host or "")
    is_usable = is_mail_address(f"linkspider@{host}") and not urls.is_ip_address(host)
    address = report.config.maintainer or f"linkspider@{host if is_usable else 'localhost'}"
    return report.config.mail_from or f"linkspider <{address}>"
