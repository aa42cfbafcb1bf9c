"""Confirms a suspected soft 404 by requesting a URL that cannot exist on the same server.

If this request, the probe, gets the same redirect or the same page as the link did, then that is how the
server treats missing pages. The method is from Bar-Yossef and others, 2004.
"""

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
    """The result of a probe that the server responded to with success."""

    url: str
    destination: str
    page: Document | None


def probe_soft_404(
    url: str, destination: str, page: Document | None, policy: CrawlPolicy
) -> Steps[Reason | None]:
    """Return why a link that ended in a 2xx at `destination` is not good after all, or None if it is.

    `page` is the destination's document, if it was read. A probe is sent only if the text or the redirect is
    suspicious, and links in the same folder share one.
    """
    page_text = page.page_text if page else None
    for_sale = page_text is not None and soft404.says_for_sale(destination, page_text)
    if not policy.scope.is_onsite(destination) and (
        soft404.redirects_to_marketplace(url, destination)
        or (page_text and for_sale and soft404.is_clearly_for_sale(destination, page_text))
    ):
        return Reason.PARKED
    not_found = page_text is not None and soft404.says_not_found(page_text) and not is_root_url(url)
    lost_identity = destination != url and not keeps_identity(url, destination)
    if not (for_sale or not_found or lost_identity):
        return None

    target = make_probe_target(url, policy.nonce)
    probe: _ProbeResult | None = yield RunOnce(
        ("probe", target.cache_key), lambda: _fetch_probe(target.url, destination.partition("#")[0], policy)
    )
    if probe is None:
        return None
    same_destination = is_same_destination(destination, probe.destination)
    if lost_identity and same_destination:
        return Reason.PARKED if for_sale else _classify_catch_all(destination, page)
    if page is None or not (for_sale or not_found):
        return None
    requested_urls = (url, destination, probe.url, probe.destination)
    if not (same_destination or (probe.page and soft404.is_same_notice(page, probe.page, requested_urls))):
        return None
    if for_sale and not target.may_be_same_page:
        return Reason.PARKED
    # A real page "Room 404" matches the probe's "Room 900000001", so the probe must say "not found" too.
    if not not_found or (probe.page and not soft404.says_not_found(probe.page.page_text)):
        return None
    # A real article about errors also matches its probe if the server ignores the made-up part of the URL.
    may_be_same_page = same_destination or target.may_be_same_page
    if may_be_same_page and not soft404.is_clearly_not_found(page.page_text):
        return None
    return Reason.SOFT_404


def _classify_catch_all(destination: str, page: Document | None) -> Reason:
    """Return the reason code for a destination that the server also redirects made-up URLs to."""
    if logins.may_be_login_url(destination):
        return Reason.LOGIN_REQUIRED
    is_notice = soft404.is_interstitial(destination, page.page_text if page else None)
    return Reason.INTERSTITIAL if is_notice else Reason.SOFT_404


def _fetch_probe(url: str, known_page: str, policy: CrawlPolicy) -> Steps[_ProbeResult | None]:
    """Request a made-up URL. Return None if it is skipped or fails, as it does on a correct server.

    A redirect to `known_page`, the link's own destination, is not requested again.
    """
    if policy.skip_reason(url):
        return None
    chain = yield from follow_redirects(
        url, policy, make_policy_hook(policy, stop_at=known_page), read=ReadMode.PAGE
    )
    if chain.outcome(policy.config.max_redirects).verdict is not Verdict.OK:
        return None
    page = None if chain.early_outcome else chain.response.page
    return _ProbeResult(url, chain.hops[-1] + chain.fragment, page)
