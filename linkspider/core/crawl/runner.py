"""Runs many checks at once, each URL's exactly once, and carries out their steps."""

from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

from linkspider.core.checks.outcome import Outcome
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.steps import AwaitCheck, Fetch, FetchResult, PauseHost, RunOnce, Steps
from linkspider.core.checks.traps import Referrer
from linkspider.core.crawl.queue import HostQueue, RequestQueue
from linkspider.core.crawl.rate_limits import RateLimiter


@dataclass(eq=False, slots=True)
class CheckTask:
    steps: Steps[Any]
    source: Referrer
    url: str | None = None  # set if this is the check of a URL
    key: Hashable = None  # set if its result is shared
    waiters: list["CheckTask"] = field(default_factory=list)
    waiting_for: "CheckTask | None" = None


class QueuedRequest(NamedTuple):
    """A request and the task that waits for its answer."""

    task: CheckTask
    fetch: Fetch


class InFlightRequest(NamedTuple):
    """A request in flight."""

    request: QueuedRequest
    host_queue: HostQueue[QueuedRequest]
    sent_at: float


# Given a URL, where it was found and the redirects that led to it: its check, which asks first of all.
CheckFunction = Callable[[str, Referrer, int], Steps[Outcome]]


@lru_cache(256)
def _intern_outcome(outcome: Outcome) -> Outcome:
    """Most URLs have one of a few outcomes, which need not be kept a million times."""
    return outcome


class CheckRunner:
    def __init__(self, policy: CrawlPolicy, checker: CheckFunction, clock: Callable[[], float]) -> None:
        self.rate_limiter = RateLimiter[QueuedRequest](policy)
        self.queued: dict[str, Referrer] = {}
        self.running: dict[str, CheckTask] = {}
        self.done: dict[str, Outcome] = {}
        self._check_function = checker
        self._clock = clock
        self._queue = RequestQueue[QueuedRequest](policy.config.concurrency)
        self.budget = policy.config.max_links or float("inf")
        self._shared_results: dict[Hashable, Any] = {}
        self._shared_tasks: dict[Hashable, CheckTask] = {}
        self._runnable: deque[tuple[CheckTask, Any]] = deque()
        self._open_tasks = 0
        self._deferred: list[HostQueue[QueuedRequest]] = []

    def has_seen(self, url: str) -> bool:
        return url in self.done or url in self.queued or url in self.running

    @property
    def has_work(self) -> bool:
        return bool(self._open_tasks or (self.queued and self.budget > 0))

    def clear_urls(self) -> None:
        """When the run is over: the report needs their memory."""
        self.done.clear()
        self.queued.clear()

    def next_wake(self) -> float | None:
        return self._queue.next_wake()

    def defer_host(self, url: str) -> None:
        """Its host waits until the site is crawled, when it is known which links have waited longest."""
        lane = self.rate_limiter.get_host_queue(url)
        if not lane.deferred:
            lane.deferred = True
            self._deferred.append(lane)

    def add(self, url: str, source: Referrer, last_scan: float = 0) -> None:
        self._enqueue_url(url, source, last_scan)

    def try_claim(self, url: str) -> bool:
        """Whether a page that was read on the way to another URL is left to that check to settle."""
        return url not in self.done and url not in self.running

    def _enqueue_url(self, url: str, source: Referrer, last_scan: float = 0) -> None:
        self.queued[url] = source
        if self.rate_limiter.get_server_state(url).give_up_result and self.budget > 0:
            self._start_check(url, source)
        else:
            self._queue.add_url(self.rate_limiter.get_host_queue(url), url, last_scan)

    def spawn(self, steps: Steps[Any], url: str | None = None) -> None:
        """Starts a task that does not wait in the queue."""
        self._start_task(CheckTask(steps, Referrer(), url))

    def next_request(self) -> InFlightRequest | None:
        now = self._clock()
        while taken := self._queue.take(now) or self._take_deferred(now):
            lane, entry = taken
            turn = self._first_request(entry) if isinstance(entry, str) else entry
            if turn:
                return InFlightRequest(turn, lane, now)
            self._queue.release(lane, None)
        return None

    def _take_deferred(self, now: float) -> tuple[HostQueue[QueuedRequest], QueuedRequest | str] | None:
        if not self._deferred or self.rate_limiter.site_queue.is_busy:
            return None
        while self._deferred:
            self._queue.undefer(self._deferred.pop())
        return self._queue.take(now)

    def handle_response(self, ticket: InFlightRequest, answer: FetchResult, latency: float) -> None:
        now = self._clock()
        task, ask = ticket.request
        if not ask.response_to_render:
            self.rate_limiter.observe(ask, answer, latency, ticket.sent_at, now)
        self._queue.release(ticket.host_queue, now)
        self._runnable.append((task, answer))
        self.run()
        if self.rate_limiter.get_server_state(ask.url).give_up_result:
            self._drain(ticket.host_queue)

    def run(self) -> None:
        """Takes every task as far as it gets without a new answer."""
        while self._runnable:
            task, value = self._runnable.popleft()
            task.waiting_for = None
            try:
                step = task.steps.send(value)
            except StopIteration as stop:
                self._finish_task(task, stop.value)
            else:
                self._execute_step(task, step)

    def _first_request(self, url: str) -> QueuedRequest | None:
        # A redirect may have started the check while the URL stood in the queue.
        if url not in self.queued or self.budget <= 0:
            return None
        task = self._start_check(url, self.queued[url])
        self._runnable.pop()
        ask = next(task.steps)
        assert isinstance(ask, Fetch)
        return QueuedRequest(task, ask)

    def _start_check(self, url: str, source: Referrer, hops: int = 0) -> CheckTask:
        return self._start_task(CheckTask(self._check_function(url, source, hops), source, url))

    def _start_task(self, task: CheckTask) -> CheckTask:
        if task.url is not None:
            self.queued.pop(task.url, None)
            self.running[task.url] = task
            self.budget -= 1
        self._open_tasks += 1
        self._runnable.append((task, None))
        return task

    def _finish_task(self, task: CheckTask, result: Any) -> None:
        self._open_tasks -= 1
        if task.url is not None:
            self.done[task.url] = _intern_outcome(result)
            del self.running[task.url]
        elif task.key is not None:
            self._shared_results[task.key] = result
            del self._shared_tasks[task.key]
        self._runnable.extend((waiter, result) for waiter in task.waiters)

    def _execute_step(self, task: CheckTask, step: Fetch | PauseHost | AwaitCheck | RunOnce) -> None:
        match step:
            case Fetch():
                self._enqueue_request(
                    QueuedRequest(task, step), self._clock() + step.delay if step.delay else None
                )
            case PauseHost():
                self._runnable.append((task, self.rate_limiter.try_pause(step, self._clock())))
            case AwaitCheck() if step.url in self.done:
                self._runnable.append((task, self.done[step.url]))
            case AwaitCheck():
                source = self.queued.get(step.url, task.source)
                self._wait_for_task(
                    task, self.running.get(step.url) or self._start_check(step.url, source, step.hops)
                )
            case RunOnce() if step.key in self._shared_results:
                self._runnable.append((task, self._shared_results[step.key]))
            case RunOnce():
                if step.key not in self._shared_tasks:
                    self._shared_tasks[step.key] = self._start_task(
                        CheckTask(step.steps(), task.source, key=step.key)
                    )
                self._wait_for_task(task, self._shared_tasks[step.key])

    def _enqueue_request(self, turn: QueuedRequest, not_before: float | None = None) -> None:
        given_up = self.rate_limiter.get_server_state(turn.fetch.url).give_up_result
        if given_up and not turn.fetch.response_to_render:
            self._runnable.append((turn.task, replace(given_up, url=turn.fetch.url)))
        else:
            self._queue.add_follow_up(self.rate_limiter.get_host_queue(turn.fetch.url), turn, not_before)

    def _wait_for_task(self, task: CheckTask, other: CheckTask) -> None:
        ahead: CheckTask | None = other
        while ahead is not None and ahead is not task:
            ahead = ahead.waiting_for
        if ahead is task:
            self._runnable.append((task, None))
        else:
            task.waiting_for = other
            other.waiters.append(task)

    def _drain(self, lane: HostQueue[QueuedRequest]) -> None:
        """Settles, without a request, all that waits in the lane for a server that was given up."""
        turns, waiting = list(lane.follow_ups), [*((0.0, url) for url in lane.new_urls), *lane.rescan_urls]
        for queue in (lane.follow_ups, lane.new_urls, lane.rescan_urls):
            queue.clear()
        for turn in turns:
            self._enqueue_request(turn)
        for last_scan, url in waiting:
            if url in self.queued:
                self._enqueue_url(url, self.queued[url], last_scan)
        self.run()
