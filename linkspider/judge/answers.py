"""What one answer means on its own, and when to ask again."""

from dataclasses import replace
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import TYPE_CHECKING

from linkspider import urls
from linkspider.judge.outcome import CANNOT_CONNECT, Reason
from linkspider.judge.policy import Policy
from linkspider.judge.steps import Answer, Ask, Pause, Steps
from linkspider.judge.walls import wall_in

if TYPE_CHECKING:
    from tldextract import TLDExtract

REDIRECTS = frozenset({301, 302, 303, 307, 308})
_REFUSALS = {
    **dict.fromkeys((401, 407), Reason.LOGIN_REQUIRED),
    **dict.fromkeys((402, 403, 451, 999), Reason.FORBIDDEN),
}
_SLOW_FAULTS = frozenset({Reason.TIMEOUT, Reason.CONNECT_TIMEOUT})
_PASSING_FAULTS = CANNOT_CONNECT | {
    *(Reason.TIMEOUT, Reason.CONNECTION_RESET, Reason.TLS_FAILURE, Reason.LOCAL_FAILURE, Reason.PROXY_FAILURE)
}
_LONGEST_RETRY_PAUSE = 30


def failure_of(answer: Answer) -> tuple[str, str] | None:
    """The reason and its detail, unless the answer is a plain 2xx."""
    if answer.fault == Reason.DNS_FAILURE and not has_public_suffix(urls.host_of(answer.url)):
        return Reason.UNKNOWN_NAME, answer.detail
    if answer.fault:
        return answer.fault, answer.detail
    if vendor := wall_in(answer):
        return Reason.BOT_WALL, vendor
    if _is_rate_limit(answer):
        return Reason.RATE_LIMITED, ""
    if answer.status in REDIRECTS:
        return Reason.BAD_REDIRECT, ""
    return None if answer.is_success else (_REFUSALS.get(answer.status or 0, f"http-{answer.status}"), "")


def ask_patiently(ask: Ask, policy: Policy, retries: int) -> Steps[Answer]:
    """Waits out rate limits, and tries again after a failure that may pass."""
    waited = 0.0
    tries = 0
    while True:
        answer: Answer = yield ask
        if answer.final or (answer.is_success or wall_in(answer)):
            return answer
        if _is_rate_limit(answer):
            # Doubling keeps a server that always says "0 seconds" from being hammered.
            seconds = _retry_after(answer, policy.now()) or waited + 1
            if not (yield Pause(ask.url, seconds, waited)):
                return answer
            waited += seconds
            ask = replace(ask, after=0)
        elif _may_pass(answer) and tries < (min(retries, 1) if answer.fault in _SLOW_FAULTS else retries):
            ask = replace(ask, after=min(3**tries, _LONGEST_RETRY_PAUSE))
            tries += 1
        else:
            return answer


def _is_rate_limit(answer: Answer) -> bool:
    return answer.status == 429 or (answer.status == 503 and "retry-after" in answer.headers)


def _may_pass(answer: Answer) -> bool:
    return answer.fault in _PASSING_FAULTS or answer.status == 408 or 500 <= (answer.status or 0) < 600


def _retry_after(answer: Answer, now: float) -> float | None:
    value = answer.headers.get("retry-after", "").strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        seconds = float(value)
    elif (then := _http_date(value)) is not None:
        # The server's own clock is the one that its date refers to.
        seconds = then - (_http_date(answer.headers.get("date", "")) or now)
    else:
        return None
    return max(seconds, 1) if seconds > 0 else None


def _http_date(text: str) -> float | None:
    try:
        parsed = parsedate_tz(text)
        return mktime_tz(parsed) if parsed else None
    except (ValueError, OverflowError):
        return None


def has_public_suffix(host: str) -> bool:
    return bool(_suffixes()(host).suffix)


def domain_of(host: str) -> str:
    """What one owner holds: example.co.uk, but also one user's name.github.io."""
    if urls.is_address(host):
        return host
    suffix = _suffixes()(host, include_psl_private_domains=True).suffix or "one-label"
    return ".".join(host.rstrip(".").split(".")[-suffix.count(".") - 2 :])


@cache
def _suffixes() -> "TLDExtract":
    from tldextract import TLDExtract

    return TLDExtract(suffix_list_urls=(), cache_dir=None)
