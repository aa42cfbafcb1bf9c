"""What one answer means on its own, and when to ask again."""

from dataclasses import replace
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import TYPE_CHECKING

from linkspider.core import urls
from linkspider.core.checks.bot_protection import detect_bot_protection
from linkspider.core.checks.outcome import CONNECT_ERRORS, Reason
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.steps import Fetch, FetchResult, PauseHost, Steps

if TYPE_CHECKING:
    from tldextract import TLDExtract

REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
_ACCESS_DENIED_REASONS = {
    **dict.fromkeys((401, 407), Reason.LOGIN_REQUIRED),
    **dict.fromkeys((402, 403, 451, 999), Reason.FORBIDDEN),
}
_TIMEOUT_ERRORS = frozenset({Reason.TIMEOUT, Reason.CONNECT_TIMEOUT})
_RETRYABLE_ERRORS = CONNECT_ERRORS | {
    *(Reason.TIMEOUT, Reason.CONNECTION_RESET, Reason.TLS_FAILURE, Reason.LOCAL_FAILURE, Reason.PROXY_FAILURE)
}
_MAX_RETRY_DELAY = 30


def classify_failure(answer: FetchResult) -> tuple[str, str] | None:
    """The reason and its detail, unless the answer is a plain 2xx."""
    if answer.error == Reason.DNS_FAILURE and not has_public_suffix(urls.get_host(answer.url)):
        return Reason.UNKNOWN_NAME, answer.detail
    if answer.error:
        return answer.error, answer.detail
    if vendor := detect_bot_protection(answer):
        return Reason.BOT_WALL, vendor
    if _is_rate_limit(answer):
        return Reason.RATE_LIMITED, ""
    if answer.status in REDIRECT_STATUSES:
        return Reason.BAD_REDIRECT, ""
    return (
        None
        if answer.is_success
        else (_ACCESS_DENIED_REASONS.get(answer.status or 0, f"http-{answer.status}"), "")
    )


def fetch_with_retries(ask: Fetch, policy: CrawlPolicy, retries: int) -> Steps[FetchResult]:
    """Waits out rate limits, and tries again after a failure that may pass."""
    waited = 0.0
    tries = 0
    while True:
        answer: FetchResult = yield ask
        if answer.final or (answer.is_success or detect_bot_protection(answer)):
            return answer
        if _is_rate_limit(answer):
            # Doubling keeps a server that always says "0 seconds" from being hammered.
            seconds = _parse_retry_after(answer, policy.now()) or waited + 1
            if not (yield PauseHost(ask.url, seconds, waited)):
                return answer
            waited += seconds
            ask = replace(ask, delay=0)
        elif _is_retryable(answer) and tries < (
            min(retries, 1) if answer.error in _TIMEOUT_ERRORS else retries
        ):
            ask = replace(ask, delay=min(3**tries, _MAX_RETRY_DELAY))
            tries += 1
        else:
            return answer


def _is_rate_limit(answer: FetchResult) -> bool:
    return answer.status == 429 or (answer.status == 503 and "retry-after" in answer.headers)


def _is_retryable(answer: FetchResult) -> bool:
    return answer.error in _RETRYABLE_ERRORS or answer.status == 408 or 500 <= (answer.status or 0) < 600


def _parse_retry_after(answer: FetchResult, now: float) -> float | None:
    value = answer.headers.get("retry-after", "").strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        seconds = float(value)
    elif (then := _parse_http_date(value)) is not None:
        # The server's own clock is the one that its date refers to.
        seconds = then - (_parse_http_date(answer.headers.get("date", "")) or now)
    else:
        return None
    return max(seconds, 1) if seconds > 0 else None


def _parse_http_date(text: str) -> float | None:
    try:
        parsed = parsedate_tz(text)
        return mktime_tz(parsed) if parsed else None
    except (ValueError, OverflowError):
        return None


def has_public_suffix(host: str) -> bool:
    return bool(_suffix_extractor()(host).suffix)


def registered_domain(host: str) -> str:
    """What one owner holds: example.co.uk, but also one user's name.github.io."""
    if urls.is_ip_address(host):
        return host
    suffix = _suffix_extractor()(host, include_psl_private_domains=True).suffix or "one-label"
    return ".".join(host.rstrip(".").split(".")[-suffix.count(".") - 2 :])


@cache
def _suffix_extractor() -> "TLDExtract":
    from tldextract import TLDExtract

    return TLDExtract(suffix_list_urls=(), cache_dir=None)
