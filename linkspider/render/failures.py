"""Why a run could not do its job, in one line."""

from linkspider import urls
from linkspider.crawl.ending import Failure
from linkspider.judge.outcome import LIMITS, PINNED, Outcome, Reason, Verdict
from linkspider.render.wording import wording_of

_GO_ON = "then run again with resume=true"
_HINTS_AT_START: dict[str, str] = {
    Reason.LOGIN_REQUIRED: "Give the login with the setting auth, cookie or headers.",
    Reason.FORBIDDEN: "If the site needs a login, give it with the setting auth, cookie or headers.",
    Reason.TLS_UNKNOWN_ISSUER: "For a private authority, set ca_file.",
    Reason.TLS_SELF_SIGNED: "To trust it, name it in the setting ca_file.",
    Reason.TLS_FAILURE: "If the site has no https, start the URL with http://.",
    Reason.TIMEOUT: "If the site is just slow, raise the setting timeout.",
}


def failure_message(failure: Failure, url: str, outcome: Outcome) -> str:
    wording = wording_of(outcome)
    match failure:
        case Failure.LEFT_DOMAINS:
            return _left_domains(url, outcome.final_url or url)
        case Failure.NOT_A_PAGE:
            return f"the start page {url} is neither HTML nor a sitemap with entries; set url to a page"
        case Failure.SITE_DOWN:
            return f"the site stopped answering, at {url}: {wording.cause} Wait until it is back, {_GO_ON}."
        case Failure.SITE_REFUSES:
            return (
                f"the site has begun to refuse every page, at {url}: {wording.cause} Have it let linkspider"
                f" through, or lower site_concurrency, {_GO_ON}."
            )
        case Failure.NETWORK_DOWN:
            return (
                "this machine's network seems to be down: nearly no other server could be reached, such as"
                f" {urls.server_of(outcome.final_url or url)} ({outcome.reason}). No failure was counted"
                f" and no mail sent. Mend the network, {_GO_ON}."
                " If those servers are really gone, set outage_hosts=0."
            )
        case Failure.START_PAGE if outcome.reason in PINNED:
            return f"the start page {url} is pinned {outcome.reason}, so it is not requested; release the pin"
        case Failure.SITE_WALLED:
            return (
                f"the site is behind a bot wall ({outcome.detail}), at {url}."
                " Have the wall let linkspider through, by its address, user_agent or headers."
            )
        case Failure.SESSION_ENDED:
            return (
                f"the login is not accepted, or its session has ended, at {url}."
                f" Renew the setting auth, cookie or headers, {_GO_ON}."
            )
    ours_to_mend = outcome.verdict is Verdict.IGNORED or outcome.reason in (*LIMITS, Reason.PROXY_FAILURE)
    hint = wording.advice if ours_to_mend else _HINTS_AT_START.get(outcome.reason, "")
    return f"cannot read the start page {url} ({outcome.reason}): {wording.cause} {hint}".rstrip()


def with_way_on(message: str) -> str:
    """For a run that lost its database or its Redis."""
    is_loss = message.startswith(("db: cannot use", "redis: cannot use")) and _GO_ON not in message
    return f"{message.rstrip('.')}. Mend that, {_GO_ON}." if is_loss else message


def _left_domains(url: str, destination: str) -> str:
    if urls.has_other_scheme(destination):
        return f"the start page {url} redirects to {destination}, which is no web page; set url to one"
    return (
        f"the start page {url} redirects to {destination}, outside the crawled servers."
        f" Set url to that address, or add {urls.server_of(destination)} to the setting domains."
    )
