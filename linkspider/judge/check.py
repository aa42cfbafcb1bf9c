"""The check of one link, from its first request to its verdict."""

from dataclasses import dataclass, replace

from linkspider import urls
from linkspider.extract.document import Document, Links
from linkspider.folders import Folder, is_markdown
from linkspider.judge import logins
from linkspider.judge.answers import ask_patiently, failure_of
from linkspider.judge.freshness import Validators, validators_in
from linkspider.judge.identity import keeps_identity
from linkspider.judge.impostors import says_for_sale, says_not_found
from linkspider.judge.moves import doubt_about
from linkspider.judge.outcome import Outcome, Reason, Verdict
from linkspider.judge.policy import Policy
from linkspider.judge.probe import unmask
from linkspider.judge.redirects import HopRule, Trail, follow
from linkspider.judge.robots import robots_of
from linkspider.judge.steps import Answer, Ask, Join, Read, Steps


@dataclass(frozen=True, slots=True)
class Result:
    outcome: Outcome
    document: Document | None = None
    document_url: str = ""
    validators: Validators | None = None  # if the next run may reuse the document


def check(url: str, policy: Policy, hops: int = 0) -> Steps[Result]:
    """`hops` counts the redirects that led here from a link."""
    if policy.scope.folder and policy.scope.is_onsite(url):
        return (yield from _check_file(url, policy.scope.folder, policy))
    at_hop = _joining_onsite_checks(url, policy, hops)
    trail = None
    if policy.reading_of(url) is Read.NOTHING:
        trail = yield from follow(url, policy, at_hop, "HEAD", retry=False)
    if trail is None or not _head_settles(trail, policy):
        trail = yield from follow(url, policy, at_hop)
    return (yield from _judge(trail, policy))


def check_start(url: str, policy: Policy) -> Steps[Result]:
    """Like `check`, but where the start URL redirects to decides what the site is."""

    def at_hop(target: str, _: int) -> Steps[Outcome | None]:
        if not urls.has_other_scheme(target):
            policy.scope.adopt_server(target)
        return (yield from _refusal(target, policy))

    if refusal := (yield from _refusal(url, policy)):
        return Result(refusal)
    trail = yield from follow(url, policy, at_hop)
    if trail.ending is None and trail.hops[-1] != url:
        policy.scope.arrive_at(trail.hops[-1])
    return (yield from _judge(trail, policy, probe=False))


def _check_file(url: str, folder: Folder, policy: Policy) -> Steps[Result]:
    """A file is what it is: a 404.html or a login page that exists is no impostor."""
    answer: Answer = yield Ask(url, read=Read.DOCUMENT)
    if file := answer.headers.get("location"):
        refusal = policy.refusal(file)
        outcome: Outcome = Outcome(refusal) if refusal else (yield Join(file, 1))
        return Result(outcome._replace(final_url=file))
    reason, detail = failure_of(answer) or (Reason.OK, "")
    outcome = Outcome(reason, answer.status, "GET", detail=answer.headers.get("x-cause", detail))
    if (document := answer.document) is None:
        return Result(outcome)
    if not is_markdown(url):
        result = yield from _with_document(outcome, answer, document, policy)
        outcome, document = result.outcome, result.document or document
    if folder.base_url:
        links = Links.of(link._replace(url=folder.unpublished(link.url)) for link in document.links)
        document = replace(
            document, links=links, refresh=document.refresh and folder.unpublished(document.refresh)
        )
    return Result(outcome, document, url)


def _refusal(url: str, policy: Policy) -> Steps[Outcome | None]:
    if policy.scope.is_onsite(url):
        yield robots_of(urls.origin_of(url), policy)
    reason = policy.refusal(url)
    return Outcome(reason) if reason else None


def _joining_onsite_checks(url: str, policy: Policy, hops_before: int) -> HopRule:
    """An onsite page is requested once, however many links redirect to it."""

    def at_hop(target: str, hops: int) -> Steps[Outcome | None]:
        for read_specially in (policy.sitemaps, policy.suspects):
            if url in read_specially:
                read_specially.add(target)
        ending = yield from _refusal(target, policy)
        hops += hops_before
        if (
            not ending
            and target != url
            and policy.scope.is_onsite(target)
            and hops <= policy.config.max_redirects
        ):
            ending = yield Join(target, hops)
        return ending

    return at_hop


def _head_settles(trail: Trail, policy: Policy) -> bool:
    """HEAD alone never condemns."""
    outcome = trail.outcome(policy.config.max_redirects)
    return outcome.verdict in (Verdict.OK, Verdict.IGNORED) or outcome.reason == Reason.RATE_LIMITED


def _judge(trail: Trail, policy: Policy, probe: bool = True) -> Steps[Result]:
    url = trail.hops[0]
    outcome = trail.outcome(policy.config.max_redirects)
    destination = outcome.final_url or url
    if outcome.verdict is Verdict.IGNORED and _is_sent_to_login(url, destination):
        return Result(outcome._replace(reason=Reason.LOGIN_REQUIRED))
    if outcome.verdict is not Verdict.OK or policy.pinned(destination):
        return Result(outcome)

    answer = None if trail.ending else trail.answer
    if answer and _needs_a_look(url, answer, policy):
        answer = yield from ask_patiently(Ask(destination, read=Read.PAGE), policy, 0)
        if (failure := failure_of(answer)) and failure[0] == Reason.BOT_WALL:
            return Result(outcome._replace(reason=Reason.BOT_WALL, detail=failure[1], method="GET"))
    page = answer.page if answer and answer.is_success else None
    if page and logins.is_login_page(destination, page.gist):
        outcome = outcome._replace(asks_login=True)
    elif page and logins.offers_login(destination, page.gist):
        outcome = outcome._replace(offers_login=True)
    if _was_turned_away(url, outcome):
        return Result(outcome._replace(reason=Reason.LOGIN_REQUIRED))
    arrival = destination + trail.fragment if outcome.final_url else url
    if probe and not outcome.asks_login and (reason := (yield from unmask(url, arrival, page, policy))):
        return Result(outcome._replace(reason=reason))
    if outcome.reason == Reason.MOVED:
        outcome = outcome._replace(detail=doubt_about(url, arrival, answer if page else None))

    if answer is None or answer.document is None or policy.reading_of(destination) is Read.NOTHING:
        return Result(outcome)
    return (yield from _with_document(outcome, answer, answer.document, policy))


def _needs_a_look(url: str, answer: Answer, policy: Policy) -> bool:
    """A link that was sent somewhere else altogether is worth reading the destination for."""
    if answer.url == url or answer.document or "html" not in answer.headers.get("content-type", "html"):
        return False
    return policy.is_page(answer.url) and (
        _is_sent_to_login(url, answer.url) or not keeps_identity(url, answer.url)
    )


def _is_sent_to_login(url: str, destination: str) -> bool:
    return (
        urls.is_web_url(destination)
        and (logins.may_be_login_url(destination) or logins.starts_a_login(destination))
        and not logins.leads_to_login_anyway(url)
    )


def _was_turned_away(url: str, outcome: Outcome) -> bool:
    destination = outcome.final_url
    if destination is None or logins.leads_to_login_anyway(url):
        return False
    is_passing = outcome.reason == Reason.REDIRECTED
    if logins.starts_a_login(destination) or (is_passing and logins.is_login_url(destination)):
        return True
    if outcome.asks_login:
        paths = {urls.parts(each).pathname.rstrip("/") for each in (url, destination)}
        return len(paths) == 2 or _is_sent_to_login(url, destination)
    return outcome.offers_login and not keeps_identity(url, destination)


def _with_document(outcome: Outcome, answer: Answer, document: Document, policy: Policy) -> Steps[Result]:
    render = policy.config.render
    wanted = render == "always" or (render == "auto" and document.scripted)
    if wanted and document.kind == "html" and policy.scope.is_onsite(answer.url):
        rendered: Answer = yield Ask(answer.url, rendering=answer)
        if rendered.document:
            document = document.with_rendering(rendered.document)
        else:
            outcome = outcome._replace(reason=Reason.RENDER_FAILED, detail=rendered.detail)
        return Result(outcome, document, answer.url)
    return Result(outcome, document, answer.url, _validators_of(answer, outcome, policy))


def _validators_of(answer: Answer, outcome: Outcome, policy: Policy) -> Validators | None:
    """None for a page whose verdict may rest on its words, or on what the server says to other URLs."""
    validators = validators_in(answer.headers, policy.config.logged_in or bool(policy.config.host_headers))
    if answer.unchanged_since or not validators:
        return answer.unchanged_since
    is_ordinary = answer.status == 200 and answer.document and answer.document.kind != "sitemap"
    if (
        not is_ordinary
        or outcome.asks_login
        or outcome.offers_login
        or not policy.scope.is_onsite(answer.url)
    ):
        return None
    gist = answer.gist
    return None if gist and (says_not_found(gist) or says_for_sale(answer.url, gist)) else validators
