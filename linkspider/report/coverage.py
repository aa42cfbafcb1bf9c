"""Counts what a crawl did not get to, so that "no broken links" is not taken for more than it is."""

from collections import Counter
from collections.abc import Iterable

from linkspider.core import urls
from linkspider.core.checks.outcome import Reason
from linkspider.core.checks.scope import SiteScope
from linkspider.report.model import LeftOutCounts, LinkRecord


def count_left_out(
    records: Iterable[LinkRecord], unfollowed_pages: Iterable[str], scope: SiteScope
) -> LeftOutCounts:
    left_out = LeftOutCounts()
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
            sections[reason][_site_section(url, scope)] += 1
        left_out.offsite += reason == Reason.OFFSITE
        if (
            not (scope.is_wiki or scope.folder or scope.is_onsite(url))
            and f".{urls.get_host(url)}".endswith(own_domains)
            and _has_domain_name(url)
        ):
            left_out.subdomains[urls.get_server(url)] += 1
    left_out.not_included.update(
        _site_section(url, scope) for url in unfollowed_pages if scope.is_onsite(url)
    )
    return left_out


def _has_domain_name(url: str) -> bool:
    return not urls.is_ip_address(urls.get_host(url))


def _site_section(url: str, scope: SiteScope) -> str:
    """An offsite URL's server; an onsite URL's first folder below the start page's."""
    parsed, start = urls.parse(url), urls.parse(scope.start_urls[-1])
    if not scope.is_onsite(url):
        return parsed.host
    home = start.pathname[: start.pathname.rindex("/") + 1]
    above = home if parsed.pathname.startswith(home) else "/"
    name, slash, _ = parsed.pathname.removeprefix(above).partition("/")
    return f"{'' if parsed.host == start.host else parsed.host}{above}{name}{slash}"
