"""A runner whose queue, and whose knowledge of what is done, are in Redis."""

from collections.abc import Callable, Iterable, Iterator

import orjson

from linkspider.core.checks.outcome import Outcome
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.steps import AwaitCheck, Fetch, PauseHost, RunOnce
from linkspider.core.checks.traps import Referrer
from linkspider.core.crawl.queue import HostQueue
from linkspider.core.crawl.runner import CheckFunction, CheckRunner, CheckTask, QueuedRequest
from linkspider.net.distributed.rate_limits import HostLockingQueue
from linkspider.net.distributed.redis_queue import RedisQueue, parse_redis_json, to_milliseconds, url_digest
from linkspider.net.distributed.updates import PendingUpdates

_MAX_CACHED_URLS = 200_000  # the links of a site's template need not be asked about on every page
_MAX_WAITING_HOSTS = 1000
_MAX_DIGESTS_PER_CALL = 5000


class DistributedCheckRunner(CheckRunner):
    """`queued`, `running` and `done` hold only what this worker has claimed and not yet acknowledged."""

    def __init__(
        self,
        policy: CrawlPolicy,
        checker: CheckFunction,
        clock: Callable[[], float],
        board: RedisQueue,
        post: PendingUpdates,
    ) -> None:
        super().__init__(policy, checker, clock)
        self.budget = float("inf")  # Redis keeps count
        self._queue = HostLockingQueue(policy.config, board)
        self._policy, self._redis, self._updates = policy, board, post
        self._seen_cache: set[str] = set()
        self._held_hosts: set[str] = set()
        self._supplied_queues: set[HostQueue[QueuedRequest]] = set()
        self._waiting_for_others: list[tuple[CheckTask, AwaitCheck]] = []

    def filter_unseen(self, targets: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        if len(self._seen_cache) > _MAX_CACHED_URLS:
            self._seen_cache.clear()
        new = [each for each in targets if each[0] not in self._seen_cache and not self.has_seen(each[0])]
        for start in range(0, len(new), _MAX_DIGESTS_PER_CALL):
            some = [url for url, _ in new[start : start + _MAX_DIGESTS_PER_CALL]]
            known = self._redis.call("known", digests=list(map(url_digest, some)))
            self._seen_cache.update(url for url, is_known in zip(some, known, strict=True) if is_known)
        return (each for each in new if each[0] not in self._seen_cache)

    def defer_host(self, url: str) -> None:
        self._held_hosts.add(self.rate_limiter.get_host_queue(url).name)

    def add(self, url: str, source: Referrer, last_scan: float = 0) -> None:
        lane = self.rate_limiter.get_host_queue(url)
        name = "" if lane is self.rate_limiter.site_queue else lane.name
        pace = (int(last_scan), to_milliseconds(lane.delay), name in self._held_hosts)
        self._seen_cache.add(url)
        self._updates.added.append((url_digest(url), name, *pace, self._encode_entry(url, source)))

    def free_capacity(self) -> dict[str, object]:
        """Just enough to keep this worker busy: what waits here cannot be given to another."""
        site, now = self.rate_limiter.site_queue, self._clock()
        self._supplied_queues = {lane for lane in self._supplied_queues if lane.waiting and lane is not site}
        ready = sum(
            lane.waiting for lane in self._supplied_queues if lane.can_send and lane.next_send_at <= now
        )
        room = (
            self._policy.config.concurrency - ready if len(self._supplied_queues) < _MAX_WAITING_HOSTS else 0
        )
        most_at_site = 2 * min(site.limit, self._policy.config.concurrency)
        return {
            "site": 0 if site.waiting else most_at_site - site.active,
            "is_at_site": site.is_busy,
            "offsite": max(room, 0),
            "full": [lane.name for lane in self._supplied_queues],
        }

    def decode_entry(self, entry: str) -> tuple[str, Referrer]:
        url, is_sitemap, is_suspect, *source = parse_redis_json(entry)
        if is_sitemap:
            self._policy.sitemaps.add(url)
        if is_suspect:
            self._policy.soft_404_suspects.add(url)
        return url, Referrer(*source)

    def receive(self, url: str, source: Referrer) -> None:
        self._supplied_queues.add(self.rate_limiter.get_host_queue(url))
        self._enqueue_url(url, source)

    def acknowledge(self, url: str) -> None:
        if outcome := self.done.pop(url, None):
            self._seen_cache.add(url)
            # Only an onsite URL's outcome is ever joined.
            is_onsite = self._policy.scope.is_onsite(url)
            self._updates.stored.append((url_digest(url), _serialize_outcome(outcome) if is_onsite else ""))

    def try_claim(self, url: str) -> bool:
        return super().try_claim(url) and self._claim_or_join(url, Referrer(), "")[0] in ("claimed", "ours")

    def drain_if_given_up(self, url: str) -> None:
        if self.rate_limiter.get_server_state(url).give_up_result:
            self._drain(self.rate_limiter.get_host_queue(url))

    def retry_waiting_tasks(self) -> None:
        """About the checks that wait for another worker's."""
        waiting, self._waiting_for_others = self._waiting_for_others, []
        for task, step in waiting:
            self._execute_step(task, step)
        self.run()

    def _execute_step(self, task: CheckTask, step: Fetch | PauseHost | AwaitCheck | RunOnce) -> None:
        if not isinstance(step, AwaitCheck) or step.url in self.done:
            super()._execute_step(task, step)
            return
        state, text = self._claim_or_join(step.url, task.source, url_digest(task.url or ""))
        if state == "theirs":
            self._waiting_for_others.append((task, step))
        elif state in ("done", "circle"):
            self._runnable.append((task, Outcome(*parse_redis_json(text)) if text else None))
        else:
            if state == "claimed":
                self.queued[step.url] = self.decode_entry(text)[1]
            super()._execute_step(task, step)

    def _claim_or_join(self, url: str, source: Referrer, waiter: str) -> tuple[str, str]:
        self._updates.flush()
        entry = self._encode_entry(url, source)
        state, text = self._redis.call("join", digest=url_digest(url), waiter=waiter, entry=entry)
        return state, text

    def _encode_entry(self, url: str, source: Referrer) -> str:
        marks = (int(url in self._policy.sitemaps), int(url in self._policy.soft_404_suspects))
        return orjson.dumps([url, *marks, *source]).decode()


def _serialize_outcome(outcome: Outcome) -> str:
    """Without the defaults at its end: there is one for every page."""
    values = list(outcome)
    while len(values) > 1 and values[-1] == Outcome._field_defaults[Outcome._fields[len(values) - 1]]:
        values.pop()
    return orjson.dumps(values).decode()
