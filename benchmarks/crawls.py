"""Runs the programs on a site in turn, and prints the medians."""

import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measuring import Cost, measure
from benchmarks.nginx import Served, free_port, serving, take_log
from benchmarks.programs import PROGRAMS
from benchmarks.sites import Site

_SLOW = ("linkchecker", "linkinator")  # these run once, and are cut off
AGAIN = "linkspider again"  # with the database of the run before it
Runs = list[tuple[Cost, Served]]


def compare(build: Callable[[Path, int], Site], names: Sequence[str], rounds: int, cap: float) -> float:
    """Gives linkspider's wall time."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        site = build(folder / "site", free_port())
        print(f"{len(site.pages):,} pages and {len(site.offsite):,} offsite URLs\n")
        results: dict[str, Runs] = {each: [] for each in names}
        with serving(site, folder) as log:
            for n in range(rounds):
                for program in (each for each in names if not (n and each in _SLOW)):
                    results[program].append(_run(program, site, folder / "work", log, cap))
    _print(results)
    return median(cost.wall for cost, _ in results["linkspider"])


def _run(program: str, site: Site, work: Path, log: Path, cap: float) -> tuple[Cost, Served]:
    if program != AGAIN:
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
    cost = measure(PROGRAMS[program.split()[0]](site, work), work, cap if program in _SLOW else None)
    served = take_log(log, site)
    if not _did_the_work(program, site, work, cost, served):
        raise SystemExit(
            f"{program} did not do the work: {served}\n{(work / 'output.txt').read_text()[-2000:]}"
        )
    return cost, served


def _did_the_work(program: str, site: Site, work: Path, cost: Cost, served: Served) -> bool:
    if cost.was_cut_off:
        return served.pages > 0
    found = (work / "output.txt").read_text()
    wanted = [site.dead_page] if program in _SLOW else [site.dead_page, site.lost_anchor]
    if not program.startswith("linkspider"):
        least = 0.99 - site.nofollow / len(site.offsite)
        return served.pages >= 0.99 and served.offsite >= least and all(each in found for each in wanted)
    if not (summary := work / "report" / "summary.json").exists():
        return False
    found = (work / "report" / "broken.csv").read_text()
    is_complete = served[:2] == (1, 1) and json.loads(summary.read_text())["complete"]
    return (
        is_complete and all(each in found for each in wanted) and bool(served.unchanged) == (program == AGAIN)
    )


def _print(results: dict[str, Runs]) -> None:
    medians = {
        name: [median(cost[n] for cost, _ in runs) for n in range(3)] for name, runs in results.items()
    }
    print(
        "| Program | Wall s | CPU s | Peak MB | Wall, CPU, memory: linkspider ÷ this | Pages, offsite asked |"
    )
    print("|---|---|---|---|---|---|")
    for name, (wall, cpu, megabytes) in medians.items():
        cost, served = results[name][-1]
        ratios = ", ".join(f"{a / b:.3g}" for a, b in zip(medians["linkspider"], medians[name], strict=True))
        asked = f"{served.pages:.0%}, {served.offsite:.0%}" + f"; {served.unchanged:,} × 304" * bool(
            served.unchanged
        )
        label = name + " (cut off)" * cost.was_cut_off
        print(f"| {label} | {wall:.1f} | {cpu:.1f} | {megabytes:,.0f} | {ratios} | {asked} |", flush=True)
