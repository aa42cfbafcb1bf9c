"""One worker's part in the crawl of a site."""

from collections import Counter
from collections.abc import Callable, Iterable

from linkspider.crawl.ending import Ending
from linkspider.crawl.memory import Memory
from linkspider.crawl.runner import Ticket
from linkspider.crawl.site import SiteCrawl
from linkspider.extract.document import Links
from linkspider.judge.outcome import Outcome, Verdict
from linkspider.judge.policy import Policy, RobotsText
from linkspider.judge.steps import Answer, Steps
from linkspider.judge.traps import Source
from linkspider.sharing.board import Board, digest_of
from linkspider.sharing.cookies import SharedCookies
from linkspider.sharing.post import News, Post
from linkspider.sharing.runner import SharedRunner
from linkspider.sharing.traffic import SharedTraffic

_SECONDS_PER_EXCHANGE = 0.025


class SharedCrawl(SiteCrawl):
    runner: SharedRunner

    def __init__(self, policy: Policy, clock: Callable[[], float], memory: Memory, board: Board) -> None:
        super().__init__(policy, clock, memory)
        self.ending: Ending | None = None  # of the whole run
        self._board, self._clock, self._post = board, clock, Post(board)
        self.runner = SharedRunner(policy, self.check, clock, board, self._post)
        self.runner.traffic = self._traffic = SharedTraffic(policy, board, self._post)
        self._cookies = SharedCookies(policy, self._post, board.instance)
        self._traps.count_variant = self._count_variant
        self._pending, self._tally = 0, Counter[str]()
        self._next_exchange, self._site_had_more = 0.0, False
        self._robots_told: set[str] = set()
        self._origins_told: set[str] = set()
        self._origins_being_opened: set[str] = set()
        self._unacknowledged: list[tuple[list[str], set[str]]] = []

    @property
    def has_work(self) -> bool:
        return not (self.halted or self.ending)

    @property
    def pending(self) -> int:
        return self._pending

    @property
    def totals(self) -> Counter[Verdict]:
        return Counter({verdict: self._tally[verdict] for verdict in Verdict})

    def start(self) -> None:
        """The start page waits in the queue like any other, so that its check can be taken over too."""
        self.runner.add(self.policy.config.start_url, Source())

    def resume(self, outcomes: dict[str, Outcome], pages: Iterable[tuple[Source, Links]]) -> None:
        super().resume(outcomes, pages)
        if self._resumed:
            self._post.tell("arrived", self._scope.adopted, self._scope.start_urls[-1])
        unstored = {url for url, _ in self._findings.outcomes}
        self.note_stored([url for url in self.runner.done if url not in unstored])

    def next_wake(self) -> float | None:
        own = super().next_wake()
        return own if self.ending else min(own or self._next_exchange, self._next_exchange)

    def take(self) -> Ticket | None:
        is_hungry = not self._traffic.site_lane.waiting and (self._site_had_more or self._post.added)
        if self.has_work and (is_hungry or self._clock() >= self._next_exchange):
            self.exchange()
        return super().take()

    def deliver(self, ticket: Ticket, answer: Answer, latency: float) -> None:
        # A worker that was frozen sees only timeouts. If it was given up meanwhile, this call ends it.
        if self.has_work and self._clock() > self._next_exchange + self.policy.config.worker_timeout / 2:
            self.exchange()
        super().deliver(ticket, answer, latency)

    def note_stored(self, stored: list[str]) -> None:
        """Their links to a server whose robots.txt is still being read are in no queue yet."""
        self._unacknowledged.append((stored, set(self._origins_being_opened)))

    def exchange(self) -> None:
        """Hands in what is new, and gets news and work."""
        self._acknowledge()
        self._tell_of_robots()
        wanted = self.runner.wanted() | ({"site": 0, "offsite": 0} if self.halted else {})
        reply = self._post.exchange(wanted, self._own_tally(), is_ready=not self._origins_being_opened)
        self._pending, self._tally = reply.pending, reply.tally
        for news in reply.news:
            self._hear(news)
        self.runner.run()
        for url, source in map(self.runner.unpack, reply.taken):
            if url == self.policy.config.start_url:
                self.runner.spawn(self._check_start(url), url)
            else:
                self.runner.receive(url, source)
        if reply.ending:
            self.ending = Ending(reply.ending)
            self.halted |= self.ending not in (Ending.FINISHED, Ending.MAX_LINKS)
        if not self.halted:
            self.runner.ask_again()
        self._site_had_more = bool(self._traffic.site_lane.waiting)
        self._next_exchange = self._clock() + _SECONDS_PER_EXCHANGE

    def gather(self, earlier: dict[str, Outcome], later: dict[str, Outcome]) -> None:
        """For the worker that reports: what all have found, before this sitting and in it."""
        self.runner.done, self._resumed = earlier | later if earlier else later, len(earlier)
        self._watch.good_pages = self._tally["good_pages"]
        self._watch.asked_for_login = self._tally["asked_for_login"]

    def _own_tally(self) -> Counter[str]:
        watched = {"good_pages": self._watch.good_pages, "asked_for_login": self._watch.asked_for_login}
        return Counter({verdict.value: count for verdict, count in self.counts.items()} | watched)

    def _acknowledge(self) -> None:
        batches, self._unacknowledged = self._unacknowledged, []
        for stored, origins in batches:
            if origins & self._origins_being_opened:
                self._unacknowledged.append((stored, origins))
            else:
                for url in stored:
                    self.runner.acknowledge(url)

    def _tell_of_robots(self) -> None:
        if len(self._robots_told) < len(self.policy.robots_texts):
            for origin in self.policy.robots_texts.keys() - self._robots_told:
                self._robots_told.add(origin)
                self._post.tell("robots", origin, *self.policy.robots_texts[origin])

    def _hear(self, news: News) -> None:
        match news.kind, news.facts:
            case "arrived", [adopted, start_url]:
                for url in adopted:
                    self._scope.adopt_server(url)
                if start_url not in self._scope.start_urls:
                    self._scope.arrive_at(start_url)
            case "cookies", [sealed]:
                self._cookies.hear(sealed)
            case "robots", [origin, *text]:
                self._robots_told.add(origin)
                self.policy.robots_texts.setdefault(origin, RobotsText(*text))
            case "opened", [origin]:
                self._origins_told.add(origin)
                self._open_origin(origin)
            case _:
                self._traffic.hear(news, self._clock())
                self.runner.drain_if_given_up(f"{news.facts[0]}/")

    def _check_start(self, url: str) -> Steps[Outcome]:
        outcome = yield from super()._check_start(url)
        self._tell_of_robots()
        self._post.tell("arrived", self._scope.adopted, self._scope.start_urls[-1])
        return outcome

    def _admit_all(self, targets: Iterable[tuple[str, str]], source: Source) -> None:
        super()._admit_all(self.runner.unknown_among(targets), source)

    def _open_origin(self, origin: str) -> None:
        if origin not in self._origins_opened:
            self._origins_being_opened.add(origin)
        super()._open_origin(origin)

    def _read_robots(self, origin: str) -> Steps[None]:
        yield from super()._read_robots(origin)
        self._origins_being_opened.discard(origin)
        if origin not in self._origins_told:
            self._tell_of_robots()
            self._post.tell("opened", origin)

    def _count_variant(self, page: str, url: str) -> bool:
        most = self.policy.config.max_variants
        return bool(self._board.call("count_variant", page=digest_of(page), digest=digest_of(url), most=most))
