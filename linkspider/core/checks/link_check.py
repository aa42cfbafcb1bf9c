"""The check of one link, from its first request to its verdict."""

from dataclasses import dataclass, replace

from linkspider.core import urls
from linkspider.core.checks import logins
from linkspider.core.checks.conditional import CacheValidators, parse_validators
from linkspider.core.checks.moves import describe_suspicious_move
from linkspider.core.checks.outcome import Outcome, Reason, Verdict
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.redirects import RedirectChain, RedirectHook, follow_redirects
from linkspider.core.checks.responses import classify_failure, fetch_with_retries
from linkspider.core.checks.robots import load_robots
from linkspider.core.checks.soft404 import says_for_sale, says_not_found
from linkspider.core.checks.soft404_probe import probe_soft_404
from linkspider.core.checks.steps import AwaitCheck, Fetch, FetchResult, ReadMode, Steps
from linkspider.core.checks.url_identity import keeps_identity
from linkspider.core.extract.document import Document, PackedLinks
from linkspider.core.folders import SiteFolder, is_markdown


@dataclass(frozen=True, slots=True)
class CheckResult:
    outcome: Outcome
    document: Document | None = None
    document_url: str = ""
    validators: CacheValidators | None = None  # if the next run may reuse the document


def check_link(url: str, policy: CrawlPolicy, hops: int = 0) -> Steps[CheckResult]:
    """`hops` counts the redirects that led here from a link."""
    if policy.scope.folder and policy.scope.is_onsite(url):
        return (yield from _check_file(url, policy.scope.folder, policy))
    at_hop = _make_redirect_hook(url, policy, hops)
    trail = None
    if policy.read_mode(url) is ReadMode.NOTHING:
        trail = yield from follow_redirects(url, policy, at_hop, "HEAD", retry=False)
    if trail is None or not _is_head_result_final(trail, policy):
        trail = yield from follow_redirects(url, policy, at_hop)
    return (yield from _evaluate_chain(trail, policy))


def check_start_url(url: str, policy: CrawlPolicy) -> Steps[CheckResult]:
    """Like `check_link`, but where the start URL redirects to decides what the site is."""

    def at_hop(target: str, _: int) -> Steps[Outcome | None]:
        if not urls.has_other_scheme(target):
            policy.scope.adopt_server(target)
        return (yield from _skip_outcome(target, policy))

    if refusal := (yield from _skip_outcome(url, policy)):
        return CheckResult(refusal)
    trail = yield from follow_redirects(url, policy, at_hop)
    if trail.early_outcome is None and trail.hops[-1] != url:
        policy.scope.set_final_start_url(trail.hops[-1])
    return (yield from _evaluate_chain(trail, policy, probe=False))


def _check_file(url: str, folder: SiteFolder, policy: CrawlPolicy) -> Steps[CheckResult]:
    """A file is what it is: a 404.html or a login page that exists is no impostor."""
    answer: FetchResult = yield Fetch(url, read=ReadMode.DOCUMENT)
    if file := answer.headers.get("location"):
        refusal = policy.skip_reason(file)
        outcome: Outcome = Outcome(refusal) if refusal else (yield AwaitCheck(file, 1))
        return CheckResult(outcome._replace(final_url=file))
    reason, detail = classify_failure(answer) or (Reason.OK, "")
    outcome = Outcome(reason, answer.status, "GET", detail=answer.headers.get("x-cause", detail))
    if (document := answer.document) is None:
        return CheckResult(outcome)
    if not is_markdown(url):
        result = yield from _build_page_result(outcome, answer, document, policy)
        outcome, document = result.outcome, result.document or document
    if folder.base_url:
        links = PackedLinks.from_links(
            link._replace(url=folder.from_public_url(link.url)) for link in document.links
        )
        document = replace(
            document, links=links, refresh=document.refresh and folder.from_public_url(document.refresh)
        )
    return CheckResult(outcome, document, url)


def _skip_outcome(url: str, policy: CrawlPolicy) -> Steps[Outcome | None]:
    if policy.scope.is_onsite(url):
        yield load_robots(urls.get_origin(url), policy)
    reason = policy.skip_reason(url)
    return Outcome(reason) if reason else None


def _make_redirect_hook(url: str, policy: CrawlPolicy, hops_before: int) -> RedirectHook:
    """An onsite page is requested once, however many links redirect to it."""

    def at_hop(target: str, hops: int) -> Steps[Outcome | None]:
        for read_specially in (policy.sitemaps, policy.soft_404_suspects):
            if url in read_specially:
                read_specially.add(target)
        ending = yield from _skip_outcome(target, policy)
        hops += hops_before
        if (
            not ending
            and target != url
            and policy.scope.is_onsite(target)
            and hops <= policy.config.max_redirects
        ):
            ending = yield AwaitCheck(target, hops)
        return ending

    return at_hop


def _is_head_result_final(trail: RedirectChain, policy: CrawlPolicy) -> bool:
    """HEAD alone never condemns."""
    outcome = trail.outcome(policy.config.max_redirects)
    return outcome.verdict in (Verdict.OK, Verdict.IGNORED) or outcome.reason == Reason.RATE_LIMITED


def _evaluate_chain(trail: RedirectChain, policy: CrawlPolicy, probe: bool = True) -> Steps[CheckResult]:
    url = trail.hops[0]
    outcome = trail.outcome(policy.config.max_redirects)
    destination = outcome.final_url or url
    if outcome.verdict is Verdict.IGNORED and _redirects_to_login(url, destination):
        return CheckResult(outcome._replace(reason=Reason.LOGIN_REQUIRED))
    if outcome.verdict is not Verdict.OK or policy.pin_reason(destination):
        return CheckResult(outcome)

    answer = None if trail.early_outcome else trail.response
    if answer and _should_read_destination(url, answer, policy):
        answer = yield from fetch_with_retries(Fetch(destination, read=ReadMode.PAGE), policy, 0)
        if (failure := classify_failure(answer)) and failure[0] == Reason.BOT_WALL:
            return CheckResult(outcome._replace(reason=Reason.BOT_WALL, detail=failure[1], method="GET"))
    page = answer.page if answer and answer.is_success else None
    if page and logins.is_login_page(destination, page.page_text):
        outcome = outcome._replace(asks_login=True)
    elif page and logins.offers_login(destination, page.page_text):
        outcome = outcome._replace(offers_login=True)
    if _is_login_required(url, outcome):
        return CheckResult(outcome._replace(reason=Reason.LOGIN_REQUIRED))
    arrival = destination + trail.fragment if outcome.final_url else url
    if (
        probe
        and not outcome.asks_login
        and (reason := (yield from probe_soft_404(url, arrival, page, policy)))
    ):
        return CheckResult(outcome._replace(reason=reason))
    if outcome.reason == Reason.MOVED:
        outcome = outcome._replace(detail=describe_suspicious_move(url, arrival, answer if page else None))

    if answer is None or answer.document is None or policy.read_mode(destination) is ReadMode.NOTHING:
        return CheckResult(outcome)
    return (yield from _build_page_result(outcome, answer, answer.document, policy))


def _should_read_destination(url: str, answer: FetchResult, policy: CrawlPolicy) -> bool:
    """A link that was sent somewhere else altogether is worth reading the destination for."""
    if answer.url == url or answer.document or "html" not in answer.headers.get("content-type", "html"):
        return False
    return policy.is_page(answer.url) and (
        _redirects_to_login(url, answer.url) or not keeps_identity(url, answer.url)
    )


def _redirects_to_login(url: str, destination: str) -> bool:
    return (
        urls.is_web_url(destination)
        and (logins.may_be_login_url(destination) or logins.starts_login_flow(destination))
        and not logins.is_login_or_signup_url(url)
    )


def _is_login_required(url: str, outcome: Outcome) -> bool:
    destination = outcome.final_url
    if destination is None or logins.is_login_or_signup_url(url):
        return False
    is_passing = outcome.reason == Reason.REDIRECTED
    if logins.starts_login_flow(destination) or (is_passing and logins.is_login_url(destination)):
        return True
    if outcome.asks_login:
        paths = {urls.parse(each).pathname.rstrip("/") for each in (url, destination)}
        return len(paths) == 2 or _redirects_to_login(url, destination)
    return outcome.offers_login and not keeps_identity(url, destination)


def _build_page_result(
    outcome: Outcome, answer: FetchResult, document: Document, policy: CrawlPolicy
) -> Steps[CheckResult]:
    render = policy.config.render
    wanted = render == "always" or (render == "auto" and document.scripted)
    if wanted and document.kind == "html" and policy.scope.is_onsite(answer.url):
        rendered: FetchResult = yield Fetch(answer.url, response_to_render=answer)
        if rendered.document:
            document = document.merge_rendered(rendered.document)
        else:
            outcome = outcome._replace(reason=Reason.RENDER_FAILED, detail=rendered.detail)
        return CheckResult(outcome, document, answer.url)
    return CheckResult(outcome, document, answer.url, _cacheable_validators(answer, outcome, policy))


def _cacheable_validators(
    answer: FetchResult, outcome: Outcome, policy: CrawlPolicy
) -> CacheValidators | None:
    """None for a page whose verdict may rest on its words, or on what the server says to other URLs."""
    validators = parse_validators(answer.headers, policy.config.logged_in or bool(policy.config.host_headers))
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
    gist = answer.page_text
    return None if gist and (says_not_found(gist) or says_for_sale(answer.url, gist)) else validators
