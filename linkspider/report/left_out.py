"""Counts what a crawl did not get to, so that "no broken links" is not taken for more than it is."""

from collections import Counter
from collections.abc import Iterable

from linkspider import urls
from linkspider.judge.outcome import Reason
from linkspider.judge.scope import Scope
from linkspider.report.model import LeftOut, Record


def left_out_of(records: Iterable[Record], unfollowed_pages: Iterable[str], scope: Scope) -> LeftOut:
    left_out = LeftOut()
    sections: dict[str, Counter[str]] = {
        Reason.ROBOTS: left_out.barred,
        Reason.EXCLUDED: left_out.excluded,
        Reason.ACTION: left_out.actions,
        Reason.PRIVATE_ADDRESS: left_out.private,
    }
    own_domains = tuple(f".{host}" for host in scope.hosts)
    for record in records:
        reason, url = record.outcome.reason, record.outcome.final_url or record.url
        if urls.has_other_scheme(url) or not urls.is_valid(url):
            continue
        if reason in sections:
            sections[reason][_section(url, scope)] += 1
        left_out.offsite += reason == Reason.OFFSITE
        if (
            not (scope.is_wiki or scope.folder or scope.is_onsite(url))
            and f".{urls.host_of(url)}".endswith(own_domains)
            and _is_named(url)
        ):
            left_out.subdomains[urls.server_of(url)] += 1
    left_out.not_included.update(_section(url, scope) for url in unfollowed_pages if scope.is_onsite(url))
    return left_out


def _is_named(url: str) -> bool:
    return not urls.is_address(urls.host_of(url))


def _section(url: str, scope: Scope) -> str:
    """An offsite URL's server; an onsite URL's first folder below the start page's."""
    parsed, start = urls.parts(url), urls.parts(scope.start_urls[-1])
    if not scope.is_onsite(url):
        return parsed.host
    home = start.pathname[: start.pathname.rindex("/") + 1]
    above = home if parsed.pathname.startswith(home) else "/"
    name, slash, _ = parsed.pathname.removeprefix(above).partition("/")
    return f"{'' if parsed.host == start.host else parsed.host}{above}{name}{slash}"
