"""One mail per maintainer, about their pages; the administrator's is about all."""

from collections.abc import Iterator
from datetime import UTC, datetime
from email import policy
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid, parseaddr
from io import StringIO
from itertools import groupby

from linkspider import urls
from linkspider.addresses import is_mail_address
from linkspider.crawl.ending import Ending
from linkspider.outbox import MAILER
from linkspider.render import history, overview, spots
from linkspider.render.spreadsheet import write_rows
from linkspider.render.templating import templates
from linkspider.render.wording import wording_of
from linkspider.report.model import Report
from linkspider.report.telling import Finding, News, news_by_address
from linkspider.store.letters import Letter
from linkspider.text import counted, printable, shortened

_FINDINGS_IN_BODY = 1000  # a longer list is attached as well
_EXAMPLES_OF_SITEWIDE = 3
_LONGEST_SMTP_LINE = 998
_SEVEN_BIT = policy.default.clone(cte_type="7bit")


def mails_of(report: Report) -> Iterator[tuple[str, EmailMessage, Letter]]:
    """Each recipient who has news, and their mail."""
    if report.run.ending == Ending.FAILED:
        return
    for address, news in sorted(news_by_address(report).items()):
        if news.findings:
            mail = _mail(report, address, news)
            yield address, mail, Letter(mail["Message-ID"].strip(), sorted(news.tellings))


def _mail(report: Report, address: str, news: News) -> EmailMessage:
    findings = news.findings
    is_administrator = address == report.config.maintainer
    links = counted(len({record.url for record, _ in findings}), "broken link")
    pages = counted(len({spot.page.url for _, spot in findings}), "page")
    by_page = sorted((each for each in findings if not each[0].sitewide), key=lambda each: each[1].page.url)
    sitewide = [list(group) for _, group in groupby((each for each in findings if each[0].sitewide), _url)]
    values = {
        "report": report,
        "found": f"{links} on {pages}",
        "is_administrator": is_administrator,
        "incomplete": ""
        if report.complete
        else "The check did not get through the whole site, so there may be more.",
        "sitewide": [
            (group[0][0], len(group), [spot for _, spot in group[:_EXAMPLES_OF_SITEWIDE]])
            for group in sitewide
        ],
        "pages": [
            list(group) for _, group in groupby(by_page[:_FINDINGS_IN_BODY], lambda each: each[1].page.url)
        ],
        "attached": max(0, len(by_page) - _FINDINGS_IN_BODY),
        "caveats": overview.caveats(report) if is_administrator else [],
        "wording_of": wording_of,
        "spots": spots,
        "history": history,
        "reminders": news.reminders,
        "told_before": len(news.told_before - {record.url for record, _ in findings}),
    }
    whose = "on" if is_administrator else "on your pages of"
    subject = f"{links} {whose} {shortened(printable(report.run.site), 100)}"
    is_reminder = all(record.url in news.reminders for record, _ in findings)
    mail = _envelope(report, address, f"Reminder: {subject}" if is_reminder else subject)
    text, html = (templates().get_template(name).render(values) for name in ("mail.txt", "mail.html"))
    mail.set_content(text, cte=_encoding_for(text))
    mail.add_alternative(html, "html", cte=_encoding_for(html))
    if values["attached"]:
        write_rows(rows := StringIO(), by_page)
        mail.add_attachment(rows.getvalue(), "csv", filename="broken.csv")
    return mail


def _encoding_for(text: str) -> str:
    """None where none is needed, so that the file can be read and searched as it is."""
    is_plain = text.isascii() and max(map(len, text.splitlines())) <= _LONGEST_SMTP_LINE
    return "7bit" if is_plain else "quoted-printable"


def _url(finding: Finding) -> str:
    return finding[0].url


def _envelope(report: Report, address: str, subject: str) -> EmailMessage:
    sender = _sender(report)
    mail = EmailMessage(_SEVEN_BIT)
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


def _sender(report: Report) -> str:
    host = urls.without_www(report.config.public_host or "")
    is_usable = is_mail_address(f"linkspider@{host}") and not urls.is_address(host)
    address = report.config.maintainer or f"linkspider@{host if is_usable else 'localhost'}"
    return report.config.mail_from or f"linkspider <{address}>"
