"""The command line of the benchmarks."""

import shutil
from argparse import ArgumentParser
from functools import partial

from benchmarks import console, sites, wiki, workers
from benchmarks.crawls import AGAIN, compare
from benchmarks.programs import WITHOUT_A_TRICK

_WORKLOADS = ("docs", "10k", "100k", "polite", "wiki", "console", "tricks", "workers", "per-url", "1m")
_PEERS = ("lychee", "linkchecker", "linkinator")
_FLOOR = 60 * 0.1 + 59 * 1.0  # the host of 60 links: each answer, and the second between them

parser = ArgumentParser(prog="benchmarks/run")
parser.add_argument("workloads", nargs="*", help=f"of {', '.join(_WORKLOADS)}; by default all but 1m")
parser.add_argument("--rounds", type=int, default=3, help="runs of each on docs, 10k and tricks")
parser.add_argument("--peers", default=",".join(_PEERS), help="those to run")
parser.add_argument("--cap", type=float, default=300, help="seconds for LinkChecker and linkinator")
arguments = parser.parse_args()
peers = [name for name in arguments.peers.split(",") if name]
if unknown := {*arguments.workloads} - {*_WORKLOADS} | {*peers} - {*_PEERS}:
    parser.error(f"no such workload or peer: {min(unknown)}")
if not shutil.which("/usr/bin/time"):
    parser.error("install GNU time: apt install time")

walls: dict[str, float] = {}
for name in arguments.workloads or _WORKLOADS[:-1]:
    print(f"\n## {name}\n", flush=True)
    if name in ("docs", "10k"):
        build = sites.python_docs if name == "docs" else partial(sites.synthetic, size=10_000, papers=5000)
        walls[name] = compare(build, ["linkspider", AGAIN, *peers], arguments.rounds, arguments.cap)
    elif name in ("100k", "1m"):
        size, papers = (100_000, 50_000) if name == "100k" else (666_667, 333_333)
        wall = compare(partial(sites.synthetic, size=size, papers=papers), ["linkspider"], 1, 0)
        if name == "100k" and "10k" in walls:
            print(f"\n{wall / walls['10k']:.1f} times the time of 10k")
    elif name == "tricks":
        build = partial(sites.synthetic, size=4000, papers=2000)
        compare(build, ["linkspider", *WITHOUT_A_TRICK], arguments.rounds, 0)
    elif name == "polite":
        wall = compare(sites.slow_web, ["linkspider"], 1, 0)
        print(f"\n{wall / _FLOOR:.3f} times the floor of {_FLOOR:.0f} s")
    elif name == "workers":
        workers.print_speedup()
    elif name == "per-url":
        workers.print_cost_per_url()
    elif name == "console":
        print("| Page | Median ms | Longest ms | Longest ÷ 300 ms |\n|---|---|---|---|")
        for page, usual, longest in console.time_pages():
            print(f"| {page} | {usual:.0f} | {longest:.0f} | {longest / 300:.2f} |", flush=True)
    else:
        print(
            "| Articles | Batch | Wall s | MB during the pass | MB with the report |\n|---|---|---|---|---|"
        )
        for size, batch in ((5000, 5000), (500, 250), (2000, 250)):
            cost, megabytes = wiki.dry_run(size, batch)
            print(
                f"| {size:,} | {batch:,} | {cost.wall:.0f} | {megabytes:.0f} | {cost.megabytes:.0f} |",
                flush=True,
            )
