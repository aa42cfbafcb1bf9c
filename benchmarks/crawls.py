"""Runs several link checkers on one site, and prints a table of their median times and memory use."""

import json
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.measuring import Cost, measure
from benchmarks.nginx import RequestStats, free_port, read_and_clear_log, serving
from benchmarks.programs import PROGRAMS
from benchmarks.sites import Site

_SLOW_PROGRAMS = ("linkchecker", "linkinator")  # these run only once, with a time limit
REPEAT_RUN = "linkspider again"  # reuses the database of the previous run


class _Run(NamedTuple):
    cost: Cost
    stats: RequestStats
    remark: str  # why the time does not count, if it does not


def compare(build: Callable[[Path, int], Site], names: Sequence[str], rounds: int, cap: float) -> float:
    """Run each named program `rounds` times on the site that `build` creates, and print the results.

    `cap` is the time limit for the slow programs, in seconds. The ratios are those of the first program.
    Return the median wall time of linkspider with its defaults, or else that of the first program.
    """
    with TemporaryDirectory() as name:
        folder = Path(name)
        site = build(folder / "site", free_port())
        print(f"{len(site.pages):,} pages and {len(site.offsite):,} offsite URLs\n")
        results: dict[str, list[_Run]] = {each: [] for each in names}
        with serving(site, folder) as log:
            for round_number in range(rounds):
                for program in names:
                    if round_number == 0 or program not in _SLOW_PROGRAMS:
                        results[program].append(_run(program, site, folder / "work", log, cap))
    _print_table(results)
    return median(run.cost.wall for run in results.get("linkspider", results[names[0]]))


def compare_at_once(build: Callable[[Path, int], Site], names: Sequence[str], rounds: int) -> None:
    """Run variants of linkspider at the same time, and print the CPU time of each over that of the first.

    A change in the machine's speed then affects them all alike, so a small difference can be seen.
    """
    with TemporaryDirectory() as temporary, ThreadPoolExecutor(len(names)) as pool:
        site = build(Path(temporary, "site"), free_port())

        def measure_cpu(name: str) -> float:
            with TemporaryDirectory() as work:
                cost = measure(PROGRAMS[name](site, Path(work)), Path(work))
                if site.missing_anchor not in (output := Path(work, "output.txt").read_text()):
                    raise SystemExit(f"{name} did not do the work:\n{output[-2000:]}")
            return cost.cpu

        with serving(site, Path(temporary)):
            times = [list(pool.map(measure_cpu, names)) for _ in range(rounds)]
    print(f"\n| Run at the same time | CPU time ÷ that of {names[0]} |\n|---|---|")
    for number, name in enumerate(names[1:], 1):
        ratios = [each[number] / each[0] for each in times]
        print(f"| {name} | {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}) |", flush=True)


def _run(program: str, site: Site, work: Path, log: Path, cap: float) -> _Run:
    if program != REPEAT_RUN:
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
    cost = measure(PROGRAMS[program.split()[0]](site, work), work, cap if program in _SLOW_PROGRAMS else None)
    stats = read_and_clear_log(log, site)
    if _is_valid_run(program, site, work, stats) and not cost.was_cut_off:
        return _Run(cost, stats, "")
    # A slow peer may fail on a large site, which must not lose the figures of the other programs.
    if program in _SLOW_PROGRAMS and stats.pages > 0:
        return _Run(cost, stats, "cut off" if cost.was_cut_off else "incomplete")
    raise SystemExit(f"{program} did not do the work: {stats}\n{(work / 'output.txt').read_text()[-2000:]}")


def _is_valid_run(program: str, site: Site, work: Path, stats: RequestStats) -> bool:
    """Return True if the program requested the site's URLs and reported its known broken links."""
    found = (work / "output.txt").read_text()
    expected = [site.dead_page] if program in _SLOW_PROGRAMS else [site.dead_page, site.missing_anchor]
    if not program.startswith("linkspider"):
        min_offsite = 0.99 - site.nofollow / len(site.offsite)
        return (
            stats.pages >= 0.99 and stats.offsite >= min_offsite and all(each in found for each in expected)
        )
    if not (summary := work / "report" / "summary.json").exists():
        return False
    found = (work / "report" / "broken.csv").read_text()
    is_complete = stats.is_complete and json.loads(summary.read_text())["complete"]
    return (
        is_complete
        and all(each in found for each in expected)
        and bool(stats.unchanged) == (program == REPEAT_RUN)
    )


def _print_table(results: dict[str, list[_Run]]) -> None:
    medians = {
        name: [median(run.cost[n] for run in runs) for n in range(3)] for name, runs in results.items()
    }
    first = next(iter(results))
    print(
        f"| Program | Wall s | CPU s | Peak MB | Wall, CPU, memory: {first} ÷ this | Pages, offsite asked |"
    )
    print("|---|---|---|---|---|---|")
    for name, (wall, cpu, megabytes) in medians.items():
        _, stats, remark = results[name][-1]
        times = [run.cost.wall for run in results[name]]
        spread = f" ({min(times):.1f} to {max(times):.1f})" if len(times) > 1 else ""
        ratios = ", ".join(f"{a / b:.3g}" for a, b in zip(medians[first], medians[name], strict=True))
        requested = f"{stats.pages:.0%}, {stats.offsite:.0%}"
        if stats.unchanged:
            requested += f"; {stats.unchanged:,} × 304"
        label = f"{name} ({remark})" if remark else name
        figures = f"{wall:.1f}{spread} | {cpu:.1f} | {megabytes:,.0f}"
        print(f"| {label} | {figures} | {ratios} | {requested} |", flush=True)
