"""One crawl shared by several workers, with a real Redis and PostgreSQL: its speed, and its cost per URL."""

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
from benchmarks.nginx import free_port, serving, take_log
from benchmarks.programs import linkspider

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.servers import Postgres, Redis

_SECONDS_PER_SAMPLE = 0.5


class _Shared(NamedTuple):
    costs: list[Cost]  # the reporter's first
    db: str
    report: Path
    redis_peak: int


class _Rig(NamedTuple):
    site: sites.Site
    folder: Path
    log: Path
    postgres: Postgres
    redis: Redis

    def crawl(self, workers: int, *flags: str) -> _Shared:
        """No workers means one process with SQLite."""
        shutil.rmtree(work := self.folder / "work", ignore_errors=True)
        folders = [work / str(n) for n in range(workers or 1)]
        for folder in folders:
            folder.mkdir(parents=True)
        db = self.postgres.new_database()
        self.postgres.query(db, "CREATE SCHEMA own; CREATE EXTENSION pg_stat_statements SCHEMA own")
        sharing = [f"--db={db}", f"--redis={self.redis.url}"] if workers else []
        command, peak = [*linkspider(self.site, work), *sharing, *flags], 0
        with ThreadPoolExecutor(len(folders)) as pool:
            running = [pool.submit(measure, command, folder) for folder in folders]
            while wait(running, _SECONDS_PER_SAMPLE).not_done:
                peak = max(peak, self.redis.client.info("memory")["used_memory"])
        costs = {folder: each.result() for folder, each in zip(folders, running, strict=True)}
        report = self._sole_report(work)
        return _Shared([costs.pop(report.parent), *costs.values()], db, report, peak)

    def _sole_report(self, work: Path) -> Path:
        served, reports = take_log(self.log, self.site), list(work.glob("*/report/broken.csv"))
        found = reports[0].read_text() if len(reports) == 1 else ""
        if served[:2] != (1, 1) or served.repeated or self.site.lost_anchor not in found:
            outputs = "\n".join(path.read_text()[-500:] for path in work.glob("*/output.txt"))
            raise SystemExit(f"the workers did not do the work, once: {served}\n{outputs}")
        return reports[0].parent


@contextmanager
def _rig(size: int, papers: int, latency: float) -> Iterator[_Rig]:
    counting = "-c shared_preload_libraries=pg_stat_statements"
    with TemporaryDirectory() as name, Postgres(counting) as postgres, Redis() as redis:
        site = replace(sites.synthetic(Path(name, "site"), free_port(), size, papers), latency=latency)
        with serving(site, Path(name)) as log:
            yield _Rig(site, Path(name), log, postgres, redis)


def print_speedup() -> None:
    print("| `site_concurrency` | Workers | Wall s | CPU s | One worker's wall time ÷ this |")
    print("|---|---|---|---|---|")
    with _rig(size=5000, papers=500, latency=0.1) as rig:
        for concurrency in (4, 8):
            walls = {}
            for count in (1, 2, 4, 0):
                costs = rig.crawl(count, f"--site-concurrency={concurrency}").costs
                walls[count], cpu = max(cost.wall for cost in costs), sum(cost.cpu for cost in costs)
                figures = f"{walls[count]:.1f} | {cpu:.1f} | {walls[1] / walls[count]:.2f}"
                print(f"| {concurrency} | {count or 'one process with SQLite'} | {figures} |", flush=True)


def print_cost_per_url() -> None:
    """The difference between two sizes leaves out what every run costs."""
    small, large = _totals(20_000), _totals(100_000)
    few, many = small.pop("URLs"), large.pop("URLs")
    print(f"| | {few:,.0f} URLs | {many:,.0f} URLs | For each further URL |\n|---|---|---|---|")
    for name, total in large.items():
        print(f"| {name} | {small[name]:,.0f} | {total:,.0f} | {(total - small[name]) / (many - few):,.2f} |")


def _totals(size: int) -> dict[str, float]:
    with _rig(size, papers=size // 2, latency=0) as rig:
        redis_at_rest = rig.redis.client.info("memory")["used_memory"]
        (reporter, other), db, report, redis_peak = rig.crawl(2)
        redis, calls = rig.redis.client.info(), rig.redis.client.info("commandstats")["cmdstat_evalsha"]
        [(statements, milliseconds, logged, stored)] = rig.postgres.query(
            db,
            "SELECT sum(calls), sum(total_exec_time), sum(wal_bytes), pg_database_size(current_database())"
            " FROM own.pg_stat_statements",
        )
        summary = json.loads((report / "summary.json").read_text())
        return {
            "URLs": sum(summary["counts"].values()),
            "Redis: bytes of memory": redis_peak - redis_at_rest,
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
