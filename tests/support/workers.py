"""Starts the workers of a distributed crawl, and holds responses back to control their timing."""

from threading import Event

from support.running import wait_until


class Workers:
    def __init__(self, terminal, redis):
        self.terminal, self.redis = terminal, redis
        self.started = []

    def start(self, site, count=1, **settings):
        """Start workers and wait until all have joined. The site must keep the run from ending first."""
        before = self.count()
        env = {"LINKSPIDER_REDIS": self.redis.url}
        new = [self.terminal.start_check(site, env=env, **settings) for _ in range(count)]
        self.started += new
        wait_until(lambda: self.count() + sum(each.poll() is not None for each in new) >= before + count)
        return new

    def count(self):
        return sum(map(self.redis.client.zcard, self.redis.client.keys("*:workers")))

    def all_leases_have_expired(self):
        """Return True if no worker's lease is current. Leases end in milliseconds, by Redis's clock."""
        [key] = self.redis.client.keys("*:workers")
        seconds, microseconds = self.redis.client.time()
        return self.redis.client.zcount(key, seconds * 1000 + microseconds // 1000, "+inf") == 0

    def has_event(self, kind):
        """Return True if a worker has published an event of this kind to the others."""
        client = self.redis.client
        events = (event for key in client.keys("*:news") for event in client.lrange(key, 0, -1))
        return any(f'"{kind}"'.encode() in event for event in events)

    def finish(self, processes):
        runs = [self.terminal.finish(each) for each in processes]
        for run in runs:
            assert self.redis.url not in run.stdout + run.stderr
        return runs

    def check(self, site, count=3, **settings):
        """Run a whole crawl. The start page is held until all workers have joined."""
        with Held(site, "/"):
            processes = self.start(site, count, **{"site_concurrency": 2} | settings)
        return self.finish(processes)


class Held:
    """Holds back the responses for a path until it is released."""

    def __init__(self, site, path):
        self._site, self._path, self._released = site, path, Event()
        site.holds[path] = self._released

    def wait_until_requested(self, times=1):
        wait_until(lambda: len(self._site.methods(self._path)) >= times)

    def release(self):
        self._released.set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.release()


def reporting_runs(runs):
    return [run for run in runs if "Report: " in run.stdout]
