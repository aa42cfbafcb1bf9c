"""Runs many checks at once, each URL's exactly once, and carries out their steps."""

from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

from linkspider.crawl.frontier import Frontier, Lane
from linkspider.crawl.traffic import Traffic
from linkspider.judge.outcome import Outcome
from linkspider.judge.policy import Policy
from linkspider.judge.steps import Answer, Ask, Join, Pause, Share, Steps
from linkspider.judge.traps import Source


@dataclass(eq=False, slots=True)
class Task:
    steps: Steps[Any]
    source: Source
    url: str | None = None  # set if this is the check of a URL
    key: Hashable = None  # set if its result is shared
    waiters: list["Task"] = field(default_factory=list)
    waiting_for: "Task | None" = None


class Turn(NamedTuple):
    """A request and the task that waits for its answer."""

    task: Task
    ask: Ask


class Ticket(NamedTuple):
    """A request in flight."""

    turn: Turn
    lane: Lane[Turn]
    sent_at: float


# Given a URL, where it was found and the redirects that led to it: its check, which asks first of all.
Checker = Callable[[str, Source, int], Steps[Outcome]]


@lru_cache(256)
def _shared(outcome: Outcome) -> Outcome:
    """Most URLs have one of a few outcomes, which need not be kept a million times."""
    return outcome


class Runner:
    def __init__(self, policy: Policy, checker: Checker, clock: Callable[[], float]) -> None:
        self.traffic = Traffic[Turn](policy)
        self.queued: dict[str, Source] = {}
        self.running: dict[str, Task] = {}
        self.done: dict[str, Outcome] = {}
        self._checker = checker
        self._clock = clock
        self._frontier = Frontier[Turn](policy.config.concurrency)
        self.budget = policy.config.max_links or float("inf")
        self._shared_results: dict[Hashable, Any] = {}
        self._shared_tasks: dict[Hashable, Task] = {}
        self._runnable: deque[tuple[Task, Any]] = deque()
        self._open_tasks = 0
        self._held: list[Lane[Turn]] = []

    def knows(self, url: str) -> bool:
        return url in self.done or url in self.queued or url in self.running

    @property
    def has_work(self) -> bool:
        return bool(self._open_tasks or (self.queued and self.budget > 0))

    def forget_urls(self) -> None:
        """When the run is over: the report needs their memory."""
        self.done.clear()
        self.queued.clear()

    def next_wake(self) -> float | None:
        return self._frontier.next_wake()

    def hold_back(self, url: str) -> None:
        """Its host waits until the site is crawled, when it is known which links have waited longest."""
        lane = self.traffic.lane_of(url)
        if not lane.held:
            lane.held = True
            self._held.append(lane)

    def add(self, url: str, source: Source, last_scan: float = 0) -> None:
        self._line_up(url, source, last_scan)

    def reach(self, url: str) -> bool:
        """Whether a page that was read on the way to another URL is left to that check to settle."""
        return url not in self.done and url not in self.running

    def _line_up(self, url: str, source: Source, last_scan: float = 0) -> None:
        self.queued[url] = source
        if self.traffic.server_of(url).given_up and self.budget > 0:
            self._begin(url, source)
        else:
            self._frontier.add_url(self.traffic.lane_of(url), url, last_scan)

    def spawn(self, steps: Steps[Any], url: str | None = None) -> None:
        """Starts a task that does not wait in the queue."""
        self._open(Task(steps, Source(), url))

    def take(self) -> Ticket | None:
        now = self._clock()
        while taken := self._frontier.take(now) or self._take_held(now):
            lane, entry = taken
            turn = self._first_turn(entry) if isinstance(entry, str) else entry
            if turn:
                return Ticket(turn, lane, now)
            self._frontier.release(lane, None)
        return None

    def _take_held(self, now: float) -> tuple[Lane[Turn], Turn | str] | None:
        if not self._held or self.traffic.site_lane.is_busy:
            return None
        while self._held:
            self._frontier.let_go(self._held.pop())
        return self._frontier.take(now)

    def deliver(self, ticket: Ticket, answer: Answer, latency: float) -> None:
        now = self._clock()
        task, ask = ticket.turn
        if not ask.rendering:
            self.traffic.observe(ask, answer, latency, ticket.sent_at, now)
        self._frontier.release(ticket.lane, now)
        self._runnable.append((task, answer))
        self.run()
        if self.traffic.server_of(ask.url).given_up:
            self._drain(ticket.lane)

    def run(self) -> None:
        """Takes every task as far as it gets without a new answer."""
        while self._runnable:
            task, value = self._runnable.popleft()
            task.waiting_for = None
            try:
                step = task.steps.send(value)
            except StopIteration as stop:
                self._close(task, stop.value)
            else:
                self._carry_out(task, step)

    def _first_turn(self, url: str) -> Turn | None:
        # A redirect may have started the check while the URL stood in the queue.
        if url not in self.queued or self.budget <= 0:
            return None
        task = self._begin(url, self.queued[url])
        self._runnable.pop()
        ask = next(task.steps)
        assert isinstance(ask, Ask)
        return Turn(task, ask)

    def _begin(self, url: str, source: Source, hops: int = 0) -> Task:
        return self._open(Task(self._checker(url, source, hops), source, url))

    def _open(self, task: Task) -> Task:
        if task.url is not None:
            self.queued.pop(task.url, None)
            self.running[task.url] = task
            self.budget -= 1
        self._open_tasks += 1
        self._runnable.append((task, None))
        return task

    def _close(self, task: Task, result: Any) -> None:
        self._open_tasks -= 1
        if task.url is not None:
            self.done[task.url] = _shared(result)
            del self.running[task.url]
        elif task.key is not None:
            self._shared_results[task.key] = result
            del self._shared_tasks[task.key]
        self._runnable.extend((waiter, result) for waiter in task.waiters)

    def _carry_out(self, task: Task, step: Ask | Pause | Join | Share) -> None:
        match step:
            case Ask():
                self._enqueue(Turn(task, step), self._clock() + step.after if step.after else None)
            case Pause():
                self._runnable.append((task, self.traffic.grant(step, self._clock())))
            case Join() if step.url in self.done:
                self._runnable.append((task, self.done[step.url]))
            case Join():
                source = self.queued.get(step.url, task.source)
                self._wait(task, self.running.get(step.url) or self._begin(step.url, source, step.hops))
            case Share() if step.key in self._shared_results:
                self._runnable.append((task, self._shared_results[step.key]))
            case Share():
                if step.key not in self._shared_tasks:
                    self._shared_tasks[step.key] = self._open(Task(step.steps(), task.source, key=step.key))
                self._wait(task, self._shared_tasks[step.key])

    def _enqueue(self, turn: Turn, not_before: float | None = None) -> None:
        given_up = self.traffic.server_of(turn.ask.url).given_up
        if given_up and not turn.ask.rendering:
            self._runnable.append((turn.task, replace(given_up, url=turn.ask.url)))
        else:
            self._frontier.add_follow_up(self.traffic.lane_of(turn.ask.url), turn, not_before)

    def _wait(self, task: Task, other: Task) -> None:
        ahead: Task | None = other
        while ahead is not None and ahead is not task:
            ahead = ahead.waiting_for
        if ahead is task:
            self._runnable.append((task, None))
        else:
            task.waiting_for = other
            other.waiters.append(task)

    def _drain(self, lane: Lane[Turn]) -> None:
        """Settles, without a request, all that waits in the lane for a server that was given up."""
        turns, waiting = list(lane.follow_ups), [*((0.0, url) for url in lane.fresh), *lane.scanned_before]
        for queue in (lane.follow_ups, lane.fresh, lane.scanned_before):
            queue.clear()
        for turn in turns:
            self._enqueue(turn)
        for last_scan, url in waiting:
            if url in self.queued:
                self._line_up(url, self.queued[url], last_scan)
        self.run()
