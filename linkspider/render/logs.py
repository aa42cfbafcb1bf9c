"""The three logs of URLs, and the log of requests."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from linkspider.folders import shown
from linkspider.items import RequestSent
from linkspider.judge.outcome import Verdict
from linkspider.render.log_lines import CHECKED, FAILED, TO_CHECK, LogLine
from linkspider.render.overview import moment
from linkspider.render.wording import wording_of
from linkspider.report.model import Record, Report
from linkspider.text import printable

STATE_LOGS = {
    TO_CHECK: ("URLs still to check", (Verdict.PENDING,)),
    CHECKED: ("URLs checked with success", (Verdict.OK,)),
    FAILED: ("URLs not reached", (Verdict.BROKEN, Verdict.UNSURE)),
}
_SETTINGS_THAT_MATTER = (
    *("include", "exclude", "ignore_selectors", "offsite", "deep", "robots", "render"),
    *("max_links", "max_time", "timeout"),
)
_NEXT_PARENT = "\n" + " " * len("Maintainer: ")


def state_log(report: Report, name: str) -> Iterator[str]:
    title, verdicts = STATE_LOGS[name]
    records = [record for record in report.records if record.outcome.verdict in verdicts]
    settings = {"domains": report.servers} | {key: report.run.settings[key] for key in _SETTINGS_THAT_MATTER}
    arguments = [f"{key}={_as_argument(value)}" for key, value in settings.items() if value not in ([], None)]
    header = (
        f"{name}: {title}",
        f"Site:     {report.run.site} ({report.config.subject})",
        f"Time:     {moment(report.run.started_at)}",
        f"Ending:   {report.run.ending}",
        f"Settings: {' '.join(arguments)}",
        f"Count:    {len(records)}",
    )
    yield "".join(f"# {printable(line)}\n" for line in header)
    yield from map(_entry, records)


def _as_argument(value: object) -> str:
    return ",".join(value) if isinstance(value, list) else str(value).lower()


def _entry(record: Record) -> str:
    method = "https" if record.url.lower().startswith("https") else "http"
    lines = [f"URL:        {printable(record.url)}", f"Access:     {method}"]
    lines.append(f"Parents:    {_NEXT_PARENT.join(record.parents) or 'none'}")
    last = record.maintainer or ""
    if last:
        lines.append(f"Maintainer: {last}")
    if record.outcome.verdict in (Verdict.BROKEN, Verdict.UNSURE):
        last = record.outcome.reason
        lines.append(f"Error:      {last} ({record.outcome.verdict}). {wording_of(record.outcome).cause}")
    return "\n".join(("", *lines, str(LogLine(record.url, method, record.parents, last)), ""))


def request_log(requests: Iterable[RequestSent]) -> Iterator[str]:
    for request in requests:
        at = datetime.fromtimestamp(request.at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        yield f"{at} {request.method} {shown(request.url)} {request.outcome}\n"
