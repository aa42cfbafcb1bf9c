"""One worker's part in the crawl of a site."""

from collections import Counter
from collections.abc import Callable, Iterable

from linkspider.core.checks.outcome import Outcome, Verdict
from linkspider.core.checks.policy import CrawlPolicy, RobotsText
from linkspider.core.checks.steps import FetchResult, Steps
from linkspider.core.checks.traps import Referrer
from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.core.crawl.history_aware import HistoryLookup
from linkspider.core.crawl.runner import InFlightRequest
from linkspider.core.crawl.site import SiteCrawl
from linkspider.core.extract.document import PackedLinks
from linkspider.net.distributed.cookies import CookieSynchronizer
from linkspider.net.distributed.rate_limits import DistributedRateLimiter
from linkspider.net.distributed.redis_queue import RedisQueue, url_digest
from linkspider.net.distributed.runner import DistributedCheckRunner
from linkspider.net.distributed.updates import Event, PendingUpdates

_SYNC_INTERVAL = 0.025


class DistributedCrawl(SiteCrawl):
    runner: DistributedCheckRunner

    def __init__(
        self, policy: CrawlPolicy, clock: Callable[[], float], memory: HistoryLookup, board: RedisQueue
    ) -> None:
        super().__init__(policy, clock, memory)
        self.finish_reason: FinishReason | None = None  # of the whole run
        self._redis, self._clock, self._updates = board, clock, PendingUpdates(board)
        self.runner = DistributedCheckRunner(policy, self.check, clock, board, self._updates)
        self.runner.rate_limiter = self._rate_limiter = DistributedRateLimiter(policy, board, self._updates)
        self._cookies = CookieSynchronizer(policy, self._updates, board.instance)
        self._trap_detector.count_variant = self._count_variant
        self._pending, self._global_counts = 0, Counter[str]()
        self._next_sync, self._site_had_more = 0.0, False
        self._robots_shared: set[str] = set()
        self._origins_shared: set[str] = set()
        self._origins_being_opened: set[str] = set()
        self._unacknowledged: list[tuple[list[str], set[str]]] = []

    @property
    def has_work(self) -> bool:
        return not (self.halted or self.finish_reason)

    @property
    def pending(self) -> int:
        return self._pending

    @property
    def totals(self) -> Counter[Verdict]:
        return Counter({verdict: self._global_counts[verdict] for verdict in Verdict})

    def start(self) -> None:
        """The start page waits in the queue like any other, so that its check can be taken over too."""
        self.runner.add(self.policy.config.start_url, Referrer())

    def resume(self, outcomes: dict[str, Outcome], pages: Iterable[tuple[Referrer, PackedLinks]]) -> None:
        super().resume(outcomes, pages)
        if self._resumed_count:
            self._updates.add_event("arrived", self._scope.adopted_urls, self._scope.start_urls[-1])
        unstored = {url for url, _ in self._results.outcomes}
        self.record_stored([url for url in self.runner.done if url not in unstored])

    def next_wake(self) -> float | None:
        own = super().next_wake()
        return own if self.finish_reason else min(own or self._next_sync, self._next_sync)

    def next_request(self) -> InFlightRequest | None:
        is_hungry = not self._rate_limiter.site_queue.waiting and (self._site_had_more or self._updates.added)
        if self.has_work and (is_hungry or self._clock() >= self._next_sync):
            self.sync()
        return super().next_request()

    def handle_response(self, ticket: InFlightRequest, answer: FetchResult, latency: float) -> None:
        # A worker that was frozen sees only timeouts. If it was given up meanwhile, this call ends it.
        if self.has_work and self._clock() > self._next_sync + self.policy.config.worker_timeout / 2:
            self.sync()
        super().handle_response(ticket, answer, latency)

    def record_stored(self, stored: list[str]) -> None:
        """Their links to a server whose robots.txt is still being read are in no queue yet."""
        self._unacknowledged.append((stored, set(self._origins_being_opened)))

    def sync(self) -> None:
        """Hands in what is new, and gets news and work."""
        self._acknowledge()
        self._broadcast_robots()
        wanted = self.runner.free_capacity() | ({"site": 0, "offsite": 0} if self.halted else {})
        reply = self._updates.sync(wanted, self._local_counts(), is_ready=not self._origins_being_opened)
        self._pending, self._global_counts = reply.pending, reply.counts
        for news in reply.events:
            self._handle_event(news)
        self.runner.run()
        for url, source in map(self.runner.decode_entry, reply.claimed):
            if url == self.policy.config.start_url:
                self.runner.spawn(self._check_start(url), url)
            else:
                self.runner.receive(url, source)
        if reply.ending:
            self.finish_reason = FinishReason(reply.ending)
            self.halted |= self.finish_reason not in (FinishReason.FINISHED, FinishReason.MAX_LINKS)
        if not self.halted:
            self.runner.retry_waiting_tasks()
        self._site_had_more = bool(self._rate_limiter.site_queue.waiting)
        self._next_sync = self._clock() + _SYNC_INTERVAL

    def merge_results(self, earlier: dict[str, Outcome], later: dict[str, Outcome]) -> None:
        """For the worker that reports: what all have found, before this sitting and in it."""
        self.runner.done, self._resumed_count = earlier | later if earlier else later, len(earlier)
        self._outage_detector.good_pages = self._global_counts["good_pages"]
        self._outage_detector.login_prompts = self._global_counts["asked_for_login"]

    def _local_counts(self) -> Counter[str]:
        watched = {
            "good_pages": self._outage_detector.good_pages,
            "asked_for_login": self._outage_detector.login_prompts,
        }
        return Counter({verdict.value: count for verdict, count in self.counts.items()} | watched)

    def _acknowledge(self) -> None:
        batches, self._unacknowledged = self._unacknowledged, []
        for stored, origins in batches:
            if origins & self._origins_being_opened:
                self._unacknowledged.append((stored, origins))
            else:
                for url in stored:
                    self.runner.acknowledge(url)

    def _broadcast_robots(self) -> None:
        if len(self._robots_shared) < len(self.policy.robots_texts):
            for origin in self.policy.robots_texts.keys() - self._robots_shared:
                self._robots_shared.add(origin)
                self._updates.add_event("robots", origin, *self.policy.robots_texts[origin])

    def _handle_event(self, news: Event) -> None:
        match news.kind, news.args:
            case "arrived", [adopted, start_url]:
                for url in adopted:
                    self._scope.adopt_server(url)
                if start_url not in self._scope.start_urls:
                    self._scope.set_final_start_url(start_url)
            case "cookies", [sealed]:
                self._cookies.receive(sealed)
            case "robots", [origin, *text]:
                self._robots_shared.add(origin)
                self.policy.robots_texts.setdefault(origin, RobotsText(*text))
            case "opened", [origin]:
                self._origins_shared.add(origin)
                self._open_origin(origin)
            case _:
                self._rate_limiter.handle_event(news, self._clock())
                self.runner.drain_if_given_up(f"{news.args[0]}/")

    def _check_start(self, url: str) -> Steps[Outcome]:
        outcome = yield from super()._check_start(url)
        self._broadcast_robots()
        self._updates.add_event("arrived", self._scope.adopted_urls, self._scope.start_urls[-1])
        return outcome

    def _schedule_links(self, targets: Iterable[tuple[str, str]], source: Referrer) -> None:
        super()._schedule_links(self.runner.filter_unseen(targets), source)

    def _open_origin(self, origin: str) -> None:
        if origin not in self._origins_opened:
            self._origins_being_opened.add(origin)
        super()._open_origin(origin)

    def _read_robots(self, origin: str) -> Steps[None]:
        yield from super()._read_robots(origin)
        self._origins_being_opened.discard(origin)
        if origin not in self._origins_shared:
            self._broadcast_robots()
            self._updates.add_event("opened", origin)

    def _count_variant(self, page: str, url: str) -> bool:
        most = self.policy.config.max_variants
        return bool(
            self._redis.call("count_variant", page=url_digest(page), digest=url_digest(url), most=most)
        )
