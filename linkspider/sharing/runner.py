"""A runner whose queue, and whose knowledge of what is done, are in Redis."""

from collections.abc import Callable, Iterable, Iterator

import orjson

from linkspider.crawl.frontier import Lane
from linkspider.crawl.runner import Checker, Runner, Task, Turn
from linkspider.judge.outcome import Outcome
from linkspider.judge.policy import Policy
from linkspider.judge.steps import Ask, Join, Pause, Share
from linkspider.judge.traps import Source
from linkspider.sharing.board import Board, digest_of, milliseconds, parsed
from linkspider.sharing.gates import GatedFrontier
from linkspider.sharing.post import Post

_URLS_REMEMBERED = 200_000  # the links of a site's template need not be asked about on every page
_MOST_HOSTS_WAITING = 1000
_DIGESTS_PER_CALL = 5000


class SharedRunner(Runner):
    """`queued`, `running` and `done` hold only what this worker has claimed and not yet acknowledged."""

    def __init__(
        self, policy: Policy, checker: Checker, clock: Callable[[], float], board: Board, post: Post
    ) -> None:
        super().__init__(policy, checker, clock)
        self.budget = float("inf")  # Redis keeps count
        self._frontier = GatedFrontier(policy.config.concurrency, board)
        self._policy, self._board, self._post = policy, board, post
        self._known: set[str] = set()
        self._held_hosts: set[str] = set()
        self._supplied: set[Lane[Turn]] = set()
        self._waiting_for_others: list[tuple[Task, Join]] = []

    def unknown_among(self, targets: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        if len(self._known) > _URLS_REMEMBERED:
            self._known.clear()
        new = [each for each in targets if each[0] not in self._known and not self.knows(each[0])]
        for start in range(0, len(new), _DIGESTS_PER_CALL):
            some = [url for url, _ in new[start : start + _DIGESTS_PER_CALL]]
            known = self._board.call("known", digests=list(map(digest_of, some)))
            self._known.update(url for url, is_known in zip(some, known, strict=True) if is_known)
        return (each for each in new if each[0] not in self._known)

    def hold_back(self, url: str) -> None:
        self._held_hosts.add(self.traffic.lane_of(url).name)

    def add(self, url: str, source: Source, last_scan: float = 0) -> None:
        lane = self.traffic.lane_of(url)
        name = "" if lane is self.traffic.site_lane else lane.name
        pace = (int(last_scan), milliseconds(lane.delay), name in self._held_hosts)
        self._known.add(url)
        self._post.added.append((digest_of(url), name, *pace, self._entry_for(url, source)))

    def wanted(self) -> dict[str, object]:
        """Just enough to keep this worker busy: what waits here cannot be given to another."""
        site, now = self.traffic.site_lane, self._clock()
        self._supplied = {lane for lane in self._supplied if lane.waiting and lane is not site}
        ready = sum(lane.waiting for lane in self._supplied if lane.can_send and lane.free_at <= now)
        room = self._policy.config.concurrency - ready if len(self._supplied) < _MOST_HOSTS_WAITING else 0
        most_at_site = 2 * min(site.limit, self._policy.config.concurrency)
        return {
            "site": 0 if site.waiting else most_at_site - site.active,
            "is_at_site": site.is_busy,
            "offsite": max(room, 0),
            "full": [lane.name for lane in self._supplied],
        }

    def unpack(self, entry: str) -> tuple[str, Source]:
        url, is_sitemap, is_suspect, *source = parsed(entry)
        if is_sitemap:
            self._policy.sitemaps.add(url)
        if is_suspect:
            self._policy.suspects.add(url)
        return url, Source(*source)

    def receive(self, url: str, source: Source) -> None:
        self._supplied.add(self.traffic.lane_of(url))
        self._line_up(url, source)

    def acknowledge(self, url: str) -> None:
        if outcome := self.done.pop(url, None):
            self._known.add(url)
            # Only an onsite URL's outcome is ever joined.
            is_onsite = self._policy.scope.is_onsite(url)
            self._post.stored.append((digest_of(url), _packed(outcome) if is_onsite else ""))

    def reach(self, url: str) -> bool:
        return super().reach(url) and self._ask_for(url, Source(), "")[0] in ("claimed", "ours")

    def drain_if_given_up(self, url: str) -> None:
        if self.traffic.server_of(url).given_up:
            self._drain(self.traffic.lane_of(url))

    def ask_again(self) -> None:
        """About the checks that wait for another worker's."""
        waiting, self._waiting_for_others = self._waiting_for_others, []
        for task, step in waiting:
            self._carry_out(task, step)
        self.run()

    def _carry_out(self, task: Task, step: Ask | Pause | Join | Share) -> None:
        if not isinstance(step, Join) or step.url in self.done:
            super()._carry_out(task, step)
            return
        state, text = self._ask_for(step.url, task.source, digest_of(task.url or ""))
        if state == "theirs":
            self._waiting_for_others.append((task, step))
        elif state in ("done", "circle"):
            self._runnable.append((task, Outcome(*parsed(text)) if text else None))
        else:
            if state == "claimed":
                self.queued[step.url] = self.unpack(text)[1]
            super()._carry_out(task, step)

    def _ask_for(self, url: str, source: Source, waiter: str) -> tuple[str, str]:
        self._post.send()
        entry = self._entry_for(url, source)
        state, text = self._board.call("join", digest=digest_of(url), waiter=waiter, entry=entry)
        return state, text

    def _entry_for(self, url: str, source: Source) -> str:
        marks = (int(url in self._policy.sitemaps), int(url in self._policy.suspects))
        return orjson.dumps([url, *marks, *source]).decode()


def _packed(outcome: Outcome) -> str:
    """Without the defaults at its end: there is one for every page."""
    values = list(outcome)
    while len(values) > 1 and values[-1] == Outcome._field_defaults[Outcome._fields[len(values) - 1]]:
        values.pop()
    return orjson.dumps(values).decode()
