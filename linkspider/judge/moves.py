"""Whether a link that has moved for good may be replaced by where it leads."""

import re
from mimetypes import guess_type

from linkspider import urls
from linkspider.extract.document import Gist
from linkspider.judge import impostors, logins
from linkspider.judge.answers import ask_patiently, domain_of
from linkspider.judge.identity import is_above, is_error_url, is_front_page, keeps_identity
from linkspider.judge.junk import is_junk
from linkspider.judge.outcome import Outcome, Reason
from linkspider.judge.policy import Policy
from linkspider.judge.probe import unmask
from linkspider.judge.redirects import follow, within_policy
from linkspider.judge.steps import Answer, Ask, Read, Share, Steps

_TO_HOME = "to a home page"
_HOME = re.compile(
    r"(^|[|:–—·] |- )(home( ?page)?|main[ _]page|startseite|hauptseite|accueil|inicio)($| [|–—·-]|:)"
)
_TYPES_OF_FILES = (
    "image/",
    "audio/",
    "video/",
    "font/",
    "text/css",
    "text/javascript",
    "application/javascript",
)


def doubt_about(url: str, destination: str, answer: Answer | None) -> str:
    """Where the link leads, if that is not its page at a new address. `answer` is given if it was read."""
    gist = answer.gist if answer else None
    is_lost = not keeps_identity(url, destination)
    if _is_login(url, destination, gist, is_lost):
        return "to a login page"
    if impostors.leads_to_marketplace(url, destination) or (
        gist and impostors.says_for_sale(destination, gist)
    ):
        return "to a for-sale page"
    if (is_front_page(destination) or (is_lost and _is_called_home(destination, gist))) and not is_front_page(
        url
    ):
        return _TO_HOME
    if is_lost and gist and (guess_type(urls.parts(url).pathname)[0] or "").startswith(_TYPES_OF_FILES):
        return "to a page, in place of the file"
    if is_above(destination, url):
        return "to the front page of its section"
    if is_lost and impostors.is_interstitial(destination, gist):
        return "to a notice"
    if (is_lost and is_error_url(destination)) or (answer and is_junk(url, answer)):
        return "to an error page"
    return ""


def _is_login(url: str, destination: str, gist: Gist | None, is_lost: bool) -> bool:
    if logins.leads_to_login_anyway(url):
        return False
    if gist and (
        logins.is_login_page(destination, gist) or (is_lost and logins.offers_login(destination, gist))
    ):
        return True
    return logins.may_bar_the_way(destination, gist if is_lost else None) and not logins.may_bar_the_way(
        url, None
    )


def _is_called_home(url: str, gist: Gist | None) -> bool:
    name = urls.parts(url).pathname.rpartition("/")[2].partition(".")[0]
    return any(_HOME.search(text.lower()) for text in (name, gist.title if gist else ""))


def leap_in(url: str, destination: str) -> str:
    """What takes a person's consent in this move: whoever runs the destination may be somebody else."""
    old, new = urls.parts(url), urls.parts(destination)
    if domain_of(old.hostname) != domain_of(new.hostname):
        return "to another domain"
    if (old.protocol, new.protocol) == ("https:", "http:"):
        return "from https to http"
    return "to another port" if old.port != new.port and old.protocol == new.protocol else ""


def confirm_move(url: str, policy: Policy) -> Steps[Outcome]:
    """Reads the destination. Here `final_url` has the fragment that a redirect named."""
    trail = yield from follow(url, policy, within_policy(policy), read=Read.PAGE)
    outcome, answer = trail.outcome(policy.config.max_redirects), trail.answer
    if outcome.reason != Reason.MOVED or trail.ending:
        return outcome._replace(final_url=None)
    if answer.headers.get("content-type", "").startswith("text/plain") and policy.is_page(answer.url):
        answer = yield from ask_patiently(Ask(answer.url, read=Read.BYTES), policy, 0)
    arrival = trail.hops[-1] + trail.fragment
    if reason := (yield from unmask(url, arrival, answer.page, policy)):
        return outcome._replace(reason=reason)
    doubt = doubt_about(url, arrival, answer)
    if not (doubt or keeps_identity(url, arrival) or is_front_page(url)):
        root = f"{urls.origin_of(arrival)}/"
        home = yield Share(("home", root), lambda: _end_of(root, policy))
        doubt = _TO_HOME if home == trail.hops[-1] else ""
    return outcome._replace(final_url=arrival, detail=doubt)


def _end_of(url: str, policy: Policy) -> Steps[str]:
    return url if policy.refusal(url) else (yield from follow(url, policy, within_policy(policy))).hops[-1]
