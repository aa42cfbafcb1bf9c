"""Whether a link that has moved for good may be replaced by where it leads."""

import re
from mimetypes import guess_type

from linkspider.core import urls
from linkspider.core.checks import logins, soft404
from linkspider.core.checks.error_pages import is_error_page
from linkspider.core.checks.outcome import Outcome, Reason
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.redirects import follow_redirects, make_policy_hook
from linkspider.core.checks.responses import fetch_with_retries, registered_domain
from linkspider.core.checks.soft404_probe import probe_soft_404
from linkspider.core.checks.steps import Fetch, FetchResult, ReadMode, RunOnce, Steps
from linkspider.core.checks.url_identity import is_error_url, is_home_page, is_parent_section, keeps_identity
from linkspider.core.extract.document import PageText

_TO_HOME_PAGE = "to a home page"
_HOME_TITLE = re.compile(
    r"(^|[|:–—·] |- )(home( ?page)?|main[ _]page|startseite|hauptseite|accueil|inicio)($| [|–—·-]|:)"
)
_FILE_MIME_TYPES = (
    "image/",
    "audio/",
    "video/",
    "font/",
    "text/css",
    "text/javascript",
    "application/javascript",
)


def describe_suspicious_move(url: str, destination: str, answer: FetchResult | None) -> str:
    """Where the link leads, if that is not its page at a new address. `answer` is given if it was read."""
    gist = answer.page_text if answer else None
    is_lost = not keeps_identity(url, destination)
    if _moved_to_login(url, destination, gist, is_lost):
        return "to a login page"
    if soft404.redirects_to_marketplace(url, destination) or (
        gist and soft404.says_for_sale(destination, gist)
    ):
        return "to a for-sale page"
    if (is_home_page(destination) or (is_lost and _is_named_home(destination, gist))) and not is_home_page(
        url
    ):
        return _TO_HOME_PAGE
    if is_lost and gist and (guess_type(urls.parse(url).pathname)[0] or "").startswith(_FILE_MIME_TYPES):
        return "to a page, in place of the file"
    if is_parent_section(destination, url):
        return "to the front page of its section"
    if is_lost and soft404.is_interstitial(destination, gist):
        return "to a notice"
    if (is_lost and is_error_url(destination)) or (answer and is_error_page(url, answer)):
        return "to an error page"
    return ""


def _moved_to_login(url: str, destination: str, gist: PageText | None, is_lost: bool) -> bool:
    if logins.is_login_or_signup_url(url):
        return False
    if gist and (
        logins.is_login_page(destination, gist) or (is_lost and logins.offers_login(destination, gist))
    ):
        return True
    return logins.may_require_login(destination, gist if is_lost else None) and not logins.may_require_login(
        url, None
    )


def _is_named_home(url: str, gist: PageText | None) -> bool:
    name = urls.parse(url).pathname.rpartition("/")[2].partition(".")[0]
    return any(_HOME_TITLE.search(text.lower()) for text in (name, gist.title if gist else ""))


def move_risk(url: str, destination: str) -> str:
    """What takes a person's consent in this move: whoever runs the destination may be somebody else."""
    old, new = urls.parse(url), urls.parse(destination)
    if registered_domain(old.hostname) != registered_domain(new.hostname):
        return "to another domain"
    if (old.protocol, new.protocol) == ("https:", "http:"):
        return "from https to http"
    return "to another port" if old.port != new.port and old.protocol == new.protocol else ""


def confirm_move(url: str, policy: CrawlPolicy) -> Steps[Outcome]:
    """Reads the destination. Here `final_url` has the fragment that a redirect named."""
    trail = yield from follow_redirects(url, policy, make_policy_hook(policy), read=ReadMode.PAGE)
    outcome, answer = trail.outcome(policy.config.max_redirects), trail.response
    if outcome.reason != Reason.MOVED or trail.early_outcome:
        return outcome._replace(final_url=None)
    if answer.headers.get("content-type", "").startswith("text/plain") and policy.is_page(answer.url):
        answer = yield from fetch_with_retries(Fetch(answer.url, read=ReadMode.BYTES), policy, 0)
    arrival = trail.hops[-1] + trail.fragment
    if reason := (yield from probe_soft_404(url, arrival, answer.page, policy)):
        return outcome._replace(reason=reason)
    doubt = describe_suspicious_move(url, arrival, answer)
    if not (doubt or keeps_identity(url, arrival) or is_home_page(url)):
        root = f"{urls.get_origin(arrival)}/"
        home = yield RunOnce(("home", root), lambda: _resolve_final_url(root, policy))
        doubt = _TO_HOME_PAGE if home == trail.hops[-1] else ""
    return outcome._replace(final_url=arrival, detail=doubt)


def _resolve_final_url(url: str, policy: CrawlPolicy) -> Steps[str]:
    return (
        url
        if policy.skip_reason(url)
        else (yield from follow_redirects(url, policy, make_policy_hook(policy))).hops[-1]
    )
