"""Asks for a page that cannot exist, to learn how a server treats those (Bar-Yossef and others, 2004)."""

from typing import NamedTuple

from linkspider.core.checks import logins, soft404
from linkspider.core.checks.outcome import Reason, Verdict
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.redirects import follow_redirects, make_policy_hook
from linkspider.core.checks.steps import ReadMode, RunOnce, Steps
from linkspider.core.checks.url_identity import (
    is_root_url,
    is_same_destination,
    keeps_identity,
    make_probe_target,
)
from linkspider.core.extract.document import Document


class _ProbeResult(NamedTuple):
    """A made-up URL that was answered with success."""

    url: str
    destination: str
    page: Document | None


def probe_soft_404(
    url: str, destination: str, page: Document | None, policy: CrawlPolicy
) -> Steps[Reason | None]:
    """The reason why a link that ended in a 2xx at `destination` is not good after all."""
    gist = page.page_text if page else None
    for_sale = gist is not None and soft404.says_for_sale(destination, gist)
    if not policy.scope.is_onsite(destination) and (
        soft404.redirects_to_marketplace(url, destination)
        or (gist and for_sale and soft404.is_clearly_for_sale(destination, gist))
    ):
        return Reason.PARKED
    not_found = gist is not None and soft404.says_not_found(gist) and not is_root_url(url)
    lost = destination != url and not keeps_identity(url, destination)
    if not (for_sale or not_found or lost):
        return None

    sibling = make_probe_target(url, policy.nonce)
    probe: _ProbeResult | None = yield RunOnce(
        ("probe", sibling.cache_key), lambda: _fetch_probe(sibling.url, destination.partition("#")[0], policy)
    )
    if probe is None:
        return None
    lands_here = is_same_destination(destination, probe.destination)
    if lost and lands_here:
        return Reason.PARKED if for_sale else _classify_catch_all(destination, page)
    if page is None or not (for_sale or not_found):
        return None
    asked_for = (url, destination, probe.url, probe.destination)
    if not (lands_here or (probe.page and soft404.is_same_notice(page, probe.page, asked_for))):
        return None
    if for_sale and not sibling.may_be_same_page:
        return Reason.PARKED
    # "Room 404" equals "Room 900000001" but for the echo.
    if not not_found or (probe.page and not soft404.says_not_found(probe.page.page_text)):
        return None
    # An article about errors also equals its sibling, if the server ignores what was made up.
    in_doubt = lands_here or sibling.may_be_same_page
    return Reason.SOFT_404 if not in_doubt or soft404.is_clearly_not_found(page.page_text) else None


def _classify_catch_all(destination: str, page: Document | None) -> Reason:
    """What it means that a server sends made-up URLs here, too."""
    if logins.may_be_login_url(destination):
        return Reason.LOGIN_REQUIRED
    is_notice = soft404.is_interstitial(destination, page.page_text if page else None)
    return Reason.INTERSTITIAL if is_notice else Reason.SOFT_404


def _fetch_probe(url: str, known_page: str, policy: CrawlPolicy) -> Steps[_ProbeResult | None]:
    if policy.skip_reason(url):
        return None
    trail = yield from follow_redirects(
        url, policy, make_policy_hook(policy, stop_at=known_page), read=ReadMode.PAGE
    )
    if trail.outcome(policy.config.max_redirects).verdict is not Verdict.OK:
        return None
    return _ProbeResult(
        url, trail.hops[-1] + trail.fragment, None if trail.early_outcome else trail.response.page
    )
