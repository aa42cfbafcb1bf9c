"""Measures the speedup and the cost per URL of a distributed crawl, with a real Redis and PostgreSQL."""

import json
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import sites
from benchmarks.measuring import Cost, measure
from benchmarks.nginx import free_port, read_and_clear_log, serving
from benchmarks.programs import linkspider

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.servers import Postgres, Redis

_SAMPLE_INTERVAL = 0.5


class _CrawlResult(NamedTuple):
    costs: list[Cost]  # one for each worker, starting with the one that wrote the report
    db: str
    report: Path
    redis_peak: int  # Redis's peak memory in bytes


class _Testbed(NamedTuple):
    """A running site, PostgreSQL and Redis."""

    site: sites.Site
    folder: Path
    log: Path
    postgres: Postgres
    redis: Redis

    def crawl(self, workers: int, *flags: str) -> _CrawlResult:
        """Crawl the site with this many workers. With 0, run one ordinary process with SQLite."""
        work = self.folder / "work"
        shutil.rmtree(work, ignore_errors=True)
        folders = [work / str(n) for n in range(workers or 1)]
        for folder in folders:
            folder.mkdir(parents=True)
        db = self.postgres.new_database()
        self.postgres.query(db, "CREATE SCHEMA own; CREATE EXTENSION pg_stat_statements SCHEMA own")
        worker_flags = [f"--db={db}", f"--redis={self.redis.url}"] if workers else []
        command, peak = [*linkspider(self.site, work), *worker_flags, *flags], 0
        with ThreadPoolExecutor(len(folders)) as pool:
            running = [pool.submit(measure, command, folder) for folder in folders]
            while wait(running, _SAMPLE_INTERVAL).not_done:
                peak = max(peak, self.redis.client.info("memory")["used_memory"])
        costs = {folder: each.result() for folder, each in zip(folders, running, strict=True)}
        report = self._verify_and_find_report(work)
        return _CrawlResult([costs.pop(report.parent), *costs.values()], db, report, peak)

    def _verify_and_find_report(self, work: Path) -> Path:
        """Return the report folder. Exit unless each URL was requested once and there is one report."""
        stats, reports = read_and_clear_log(self.log, self.site), list(work.glob("*/report/broken.csv"))
        found = reports[0].read_text() if len(reports) == 1 else ""
        if not stats.is_complete or stats.repeated or self.site.missing_anchor not in found:
            outputs = "\n".join(path.read_text()[-500:] for path in work.glob("*/output.txt"))
            raise SystemExit(f"the workers did not do the work, once: {stats}\n{outputs}")
        return reports[0].parent


@contextmanager
def _start_testbed(size: int, offsite_count: int, latency: float) -> Iterator[_Testbed]:
    postgres_flags = "-c shared_preload_libraries=pg_stat_statements"
    with TemporaryDirectory() as name, Postgres(postgres_flags) as postgres, Redis() as redis:
        site = replace(sites.synthetic(Path(name, "site"), free_port(), size, offsite_count), latency=latency)
        with serving(site, Path(name)) as log:
            yield _Testbed(site, Path(name), log, postgres, redis)


def print_speedup() -> None:
    print("| `site_concurrency` | Workers | Wall s | CPU s | One worker's wall time ÷ this |")
    print("|---|---|---|---|---|")
    with _start_testbed(size=5000, offsite_count=500, latency=0.1) as testbed:
        for concurrency in (4, 8):
            wall_times = {}
            for count in (1, 2, 4, 0):
                costs = testbed.crawl(count, f"--site-concurrency={concurrency}").costs
                wall_times[count], cpu = max(cost.wall for cost in costs), sum(cost.cpu for cost in costs)
                figures = f"{wall_times[count]:.1f} | {cpu:.1f} | {wall_times[1] / wall_times[count]:.2f}"
                print(f"| {concurrency} | {count or 'one process with SQLite'} | {figures} |", flush=True)


def print_cost_per_url() -> None:
    """Print the cost of one more URL. Comparing two site sizes cancels out the fixed costs."""
    small, large = _measure_totals(20_000), _measure_totals(100_000)
    n_small, n_large = small.pop("URLs"), large.pop("URLs")
    print(f"| | {n_small:,.0f} URLs | {n_large:,.0f} URLs | For each further URL |\n|---|---|---|---|")
    for name, total in large.items():
        per_url = (total - small[name]) / (n_large - n_small)
        print(f"| {name} | {small[name]:,.0f} | {total:,.0f} | {per_url:,.2f} |")


def _measure_totals(size: int) -> dict[str, float]:
    with _start_testbed(size, offsite_count=size // 2, latency=0) as testbed:
        redis_idle_memory = testbed.redis.client.info("memory")["used_memory"]
        (reporter, other), db, report, redis_peak = testbed.crawl(2)
        redis, calls = (
            testbed.redis.client.info(),
            testbed.redis.client.info("commandstats")["cmdstat_evalsha"],
        )
        [(statements, milliseconds, logged, stored)] = testbed.postgres.query(
            db,
            "SELECT sum(calls), sum(total_exec_time), sum(wal_bytes), pg_database_size(current_database())"
            " FROM own.pg_stat_statements",
        )
        summary = json.loads((report / "summary.json").read_text())
        return {
            "URLs": sum(summary["counts"].values()),
            "Redis: bytes of memory": redis_peak - redis_idle_memory,
            "Redis: calls": calls["calls"],
            "Redis: commands within them": redis["total_commands_processed"],
            "Redis: CPU µs": (redis["used_cpu_user"] + redis["used_cpu_sys"]) * 1e6,
            "Redis: bytes in and out": redis["total_net_input_bytes"] + redis["total_net_output_bytes"],
            "PostgreSQL: bytes on disk": stored,
            "PostgreSQL: bytes of write-ahead log": float(logged),
            "PostgreSQL: statements": float(statements),
            "PostgreSQL: µs in them": milliseconds * 1000,
            "Workers: CPU µs": (reporter.cpu + other.cpu) * 1e6,
            "A crawling worker: bytes of memory": other.megabytes * 1e6,
            "The reporter: bytes of memory": reporter.megabytes * 1e6,
            "The reporter: µs after the crawl": (reporter.wall - summary["seconds"]) * 1e6,
            "The report: bytes": sum(path.stat().st_size for path in report.rglob("*")),
        }
