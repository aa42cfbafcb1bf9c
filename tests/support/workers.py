"""Starts workers that share a run, and lets a test decide when they get on."""

from threading import Event

from support.running import wait_until


class Workers:
    def __init__(self, terminal, redis):
        self.terminal, self.redis = terminal, redis
        self.started = []

    def start(self, site, count=1, **settings):
        """Returns when they have all joined. The site must keep the run from ending before that."""
        before = self.count()
        env = {"LINKSPIDER_REDIS": self.redis.url}
        new = [self.terminal.start_check(site, env=env, **settings) for _ in range(count)]
        self.started += new
        wait_until(lambda: self.count() + sum(each.poll() is not None for each in new) >= before + count)
        return new

    def count(self):
        return sum(map(self.redis.client.zcard, self.redis.client.keys("*:workers")))

    def finish(self, processes):
        runs = [self.terminal.finish(each) for each in processes]
        for run in runs:
            assert self.redis.url not in run.stdout + run.stderr
        return runs

    def check(self, site, count=3, **settings):
        """All workers are there before the start page answers."""
        with Held(site, "/"):
            processes = self.start(site, count, **{"site_concurrency": 2} | settings)
        return self.finish(processes)


class Held:
    """A page that answers only once it is let go."""

    def __init__(self, site, path):
        self._site, self._path, self._free = site, path, Event()
        site.holds[path] = self._free

    def wait_until_asked(self, times=1):
        wait_until(lambda: len(self._site.methods(self._path)) >= times)

    def let_go(self):
        self._free.set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.let_go()


def reporters(runs):
    return [run for run in runs if "Report: " in run.stdout]
