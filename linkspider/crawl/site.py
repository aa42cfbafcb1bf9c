"""The crawl of a site: from the start page outwards, within its scope."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

from linkspider import urls
from linkspider.crawl.ending import Failure
from linkspider.crawl.memory import Memory
from linkspider.crawl.remembering import Remembering
from linkspider.crawl.watch import REFUSALS, Watch
from linkspider.extract.document import THIS_PAGE, Document, Link, Links
from linkspider.items import PageRead
from linkspider.judge.check import Result, check, check_start
from linkspider.judge.freshness import Validators
from linkspider.judge.outcome import PINNED, TRAPS, Outcome, Reason, Verdict
from linkspider.judge.policy import Policy
from linkspider.judge.robots import RobotsFile, robots_of
from linkspider.judge.steps import Steps
from linkspider.judge.traps import Source, Traps
from linkspider.text import counted

_KINDS_THAT_LEAD_ON = frozenset({"link", "image-link", "listed", "frame", "refresh", "relation"})


class SiteCrawl(Remembering):
    def __init__(self, policy: Policy, clock: Callable[[], float], memory: Memory) -> None:
        super().__init__(policy, clock, memory)
        self._is_finished = False
        self._resumed = 0  # URLs that were done in an earlier sitting, which come first in `runner.done`
        self._unreadable_robots: list[str] = []
        self._scope = policy.scope
        self._traps = Traps(policy.config, datetime.fromtimestamp(policy.now(), UTC).year)
        self._watch = Watch(policy)
        self._awaiting_robots: dict[str, list[tuple[str, str, Source]]] = {}
        self._origins_opened: set[str] = set()

    def start(self) -> None:
        url = self.policy.config.start_url
        self.runner.spawn(self._check_start(url), url)
        self.runner.run()

    def resume(self, outcomes: dict[str, Outcome], pages: Iterable[tuple[Source, Links]]) -> None:
        """Goes on from what an earlier run stored. What it ignored is decided afresh."""
        start_url = self.policy.config.start_url
        start = outcomes.get(start_url)
        if start is None or not _was_read(start):
            self.start()
            return
        self._scope.arrive_at(start.final_url or start_url)
        self._take_over(outcomes)
        self._open_origin(urls.origin_of(self._scope.start_urls[-1]))
        for source, links in pages:
            if self._is_good_page(source.url):
                self._watch.saw_good_page(source.url)
            self._admit_all(links.targets, source)
        self.runner.run()

    def _take_over(self, outcomes: dict[str, Outcome]) -> None:
        for url, outcome in outcomes.items():
            if self._stands(url, outcome):
                self.runner.done[url] = outcome
                self.counts[outcome.verdict] += 1
        self._resumed = len(self.runner.done)

    def _stands(self, url: str, outcome: Outcome) -> bool:
        if outcome.verdict in (Verdict.IGNORED, Verdict.PENDING) or outcome.reason in PINNED:
            return bool(outcome.method)
        if outcome.reason == Reason.NETWORK_DOWN:
            return False
        # The login may have been renewed since.
        return not (
            self.policy.config.logged_in and outcome.reason in REFUSALS and self._scope.is_onsite(url)
        )

    def _is_good_page(self, url: str) -> bool:
        outcome = self.runner.done.get(url)
        return bool(outcome and outcome.verdict is Verdict.OK and not outcome.asks_login)

    def notes(self) -> list[str]:
        notes = [f"{url} could not be read, so it barred nothing." for url in self._unreadable_robots]
        if asked := self._watch.asked_for_login:
            notes.append(f"{counted(asked, 'page')} asked for a login though one was given; has it expired?")
        return notes

    def check(self, url: str, source: Source, hops: int) -> Steps[Outcome]:
        result = yield from check(url, self.policy, hops)
        outcome = result.outcome
        if outcome.verdict is not Verdict.OK or outcome.asks_login:
            yield from self._halt_if_site_is_lost(url, outcome)
        if not self.halted:
            self._accept(url, result, source)
        return outcome

    def finish(self) -> None:
        if self.failure or self._is_finished:
            return
        self._is_finished = True
        self._fail_if_network_is_down(dict(islice(self.runner.done.items(), self._resumed, None)))
        if self._watch.never_had_a_session and not (self.failure or self.pending):
            refused = (each for each in self.runner.done.items() if each[1].reason == Reason.LOGIN_REQUIRED)
            self._fail(
                Failure.SESSION_ENDED, *next(each for each in refused if self._scope.is_onsite(each[0]))
            )

    def _halt_if_site_is_lost(self, url: str, outcome: Outcome) -> Steps[None]:
        end = outcome.final_url or url
        at_site = self._scope.is_onsite(url if outcome.reason == Reason.LOGIN_REQUIRED else end)
        if at_site and not self.halted:
            answered = self._scope.is_onsite(end) and self.runner.traffic.server_of(end).has_answered
            if failure := (yield from self._watch.failure_behind(url, outcome, answered)):
                self._fail(failure, url, outcome)
                self.doubt_last_failures()

    def doubt_last_failures(self) -> None:
        """The site is lost, and they may have been the first signs of that."""
        for url in self._watch.last_failures:
            self.record(url, Outcome(Reason.NOT_CHECKED))

    def _check_start(self, url: str) -> Steps[Outcome]:
        result = yield from check_start(url, self.policy)
        outcome = result.outcome
        if failure := self._failure_at_start(result):
            self.record(url, outcome)
            self._fail(failure, url, outcome)
        else:
            self._accept(url, result, Source())
            self._open_origin(urls.origin_of(result.document_url))
        return outcome

    def _failure_at_start(self, result: Result) -> Failure | None:
        outcome = result.outcome
        left = outcome.final_url is not None and not self._scope.is_onsite(outcome.final_url)
        if left and outcome.reason != Reason.LOGIN_REQUIRED:
            return Failure.LEFT_DOMAINS
        if outcome.reason == Reason.BOT_WALL:
            return Failure.SITE_WALLED
        if self.policy.config.logged_in and (outcome.reason == Reason.LOGIN_REQUIRED or outcome.asks_login):
            return Failure.SESSION_ENDED
        if not _was_read(outcome) or self.policy.pinned(outcome.final_url or self.policy.config.start_url):
            return Failure.START_PAGE
        document = result.document
        return None if document and (document.kind != "sitemap" or document.links) else Failure.NOT_A_PAGE

    def _accept(self, url: str, result: Result, source: Source) -> None:
        outcome, page_url = result.outcome, result.document_url
        self.record(url, outcome)
        if result.document is None:
            return
        onsite = self._scope.is_onsite(page_url)
        if onsite and self.runner.reach(page_url):
            reason = Reason.OK if outcome.verdict is Verdict.OK else outcome.reason
            self.settle(page_url, Outcome(reason, outcome.status, "GET", asks_login=outcome.asks_login))
        if onsite and result.document.kind == "html" and not outcome.asks_login:
            self._watch.saw_good_page(page_url)
        # A style sheet serves the included pages wherever it lies, and a sitemap's entries are sifted.
        kind = result.document.kind
        followed = kind == "sitemap" or (onsite and (kind == "css" or self._scope.includes(page_url)))
        self._take_page(page_url, result.document, source, followed, result.validators)

    def _take_page(
        self,
        url: str,
        document: Document,
        found_on: Source,
        followed: bool,
        validators: Validators | None = None,
    ) -> None:
        if document.kind == "sitemap":
            entries = [link for link in document.links if self._wants_entry(link, url)]
            document = replace(document, links=Links.of(entries))
        source = found_on.leading_to(url, document)
        self._findings.pages.append(PageRead(url, document, source.depth, followed, validators))
        if followed:
            self._admit_all(document.links.targets, source)

    def _wants_entry(self, link: Link, sitemap_url: str) -> bool:
        if self._scope.is_onsite(link.url):
            return link.kind == "sitemap" or self._scope.includes(link.url)
        # A sitemap on another server may serve other sites too.
        return link.kind == "sitemap" or self._scope.is_onsite(sitemap_url)

    def _admit_all(self, targets: Iterable[tuple[str, str]], source: Source) -> None:
        done, queued, running = self.runner.done, self.runner.queued, self.runner.running
        for url, kind in targets:
            if not (url in queued or url in done or url in running or url == THIS_PAGE):
                self._admit(url, kind, source)

    def _admit(self, url: str, kind: str, source: Source) -> None:
        reason = self.policy.refusal(url)
        if kind == "sitemap":
            self.policy.sitemaps.add(url)
        if reason is None and self._scope.is_onsite(url):
            origin = urls.origin_of(url)
            self._open_origin(origin)
            if origin not in self.policy.robots:
                self._awaiting_robots.setdefault(origin, []).append((url, kind, source))
                return
            if kind in _KINDS_THAT_LEAD_ON and self.policy.is_page(url):
                reason = self._traps.admit(url, source)
        if reason is None:
            self._queue(url, source)
        elif reason in TRAPS:
            # Not settled: a shorter way, or a link from an index, may yet lead to it.
            self.record(url, Outcome(reason))
        else:
            self.settle(url, Outcome(reason))

    def _open_origin(self, origin: str) -> None:
        if origin not in self._origins_opened:
            self._origins_opened.add(origin)
            self.runner.spawn(self._read_robots(origin))

    def _read_robots(self, origin: str) -> Steps[None]:
        robots: RobotsFile = yield robots_of(origin, self.policy)
        if robots.unreadable and self.runner.traffic.server_of(robots.url).has_answered:
            self._unreadable_robots.append(robots.url)
        if robots.sitemaps:
            links = Links.of(Link(url, kind="sitemap") for url in robots.sitemaps)
            self._take_page(robots.url, Document("sitemap", links), Source(), followed=True)
        for url, kind, source in self._awaiting_robots.pop(origin, []):
            self._admit_all([(url, kind)], source)


def _was_read(outcome: Outcome) -> bool:
    return outcome.verdict is Verdict.OK or outcome.reason == Reason.RENDER_FAILED
