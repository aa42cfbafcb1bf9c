"""The command line of the benchmarks."""

import shutil
from argparse import ArgumentParser
from functools import partial
from pathlib import Path

from benchmarks import console, folders, moved, next_night, report, sites, wiki, workers
from benchmarks.crawls import REPEAT_RUN, compare, compare_at_once
from benchmarks.programs import WITH_32_REQUESTS, WITHOUT_A_TRICK
from benchmarks.tricks import USING_THE_SECOND_CORE

_WORKLOADS = (
    "docs",
    "10k",
    "next-night",
    "folder",
    "one-file",
    "100k",
    "polite",
    "wiki",
    "wiki-batches",
    "console",
    "tricks",
    "workers",
    "per-url",
    "moved",
    "report",
    "1m",
)
_PEERS = ("lychee", "linkchecker", "linkinator")
# The least time that `polite` can take: its largest host has 60 links, with 0.1 s of latency and 1 s between.
_POLITE_MINIMUM = 60 * 0.1 + 59 * 1.0

parser = ArgumentParser(prog="benchmarks/run")
parser.add_argument("workloads", nargs="*", help=f"of {', '.join(_WORKLOADS)}; by default all but 1m")
parser.add_argument("--rounds", type=int, default=3, help="runs of each program, in the shorter workloads")
parser.add_argument("--peers", default=",".join(_PEERS), help="those to run")
parser.add_argument("--cap", type=float, default=300, help="seconds for LinkChecker and linkinator")
parser.add_argument("--seed", type=int, default=1, help="of the sites that moved generates")
parser.add_argument("--size", type=int, help="the number of pages, of articles in wiki, or of URLs in report")
parser.add_argument("--links", type=int, default=10, help="on each page in report")
parser.add_argument("--db", help="a PostgreSQL URL for report, in place of SQLite")
parser.add_argument(
    "--against", type=Path, help="another checkout, to compare wiki, folder and one-file with"
)
arguments = parser.parse_args()
peers = [name for name in arguments.peers.split(",") if name]
if unknown := (set(arguments.workloads) - set(_WORKLOADS)) | (set(peers) - set(_PEERS)):
    parser.error(f"no such workload or peer: {min(unknown)}")
if not shutil.which("/usr/bin/time"):
    parser.error("install GNU time: apt install time")

wall_times: dict[str, float] = {}
for name in arguments.workloads or _WORKLOADS[:-1]:
    print(f"\n## {name}\n", flush=True)
    if name == "docs":
        compare(sites.python_docs, ["linkspider", REPEAT_RUN, *peers], arguments.rounds, arguments.cap)
    elif name == "10k":
        size = arguments.size or 10_000
        build = partial(sites.synthetic, size=size, offsite_count=size // 2)
        programs = [WITH_32_REQUESTS, "linkspider", REPEAT_RUN, *peers]
        wall_times[name] = compare(build, programs, arguments.rounds, arguments.cap)
    elif name in ("100k", "1m"):
        size, offsite_count = (100_000, 50_000) if name == "100k" else (666_667, 333_333)
        wall = compare(partial(sites.synthetic, size=size, offsite_count=offsite_count), ["linkspider"], 1, 0)
        if name == "100k" and "10k" in wall_times:
            print(f"\n{wall / wall_times['10k']:.1f} times the time of 10k")
    elif name == "folder":
        folders.time_manual(arguments.size, arguments.rounds, "lychee" in peers, arguments.against)
    elif name == "one-file":
        folders.time_one_file(arguments.rounds, arguments.against)
    elif name == "next-night":
        next_night.print_times(arguments.size or 10_000, arguments.rounds, "lychee" in peers)
    elif name == "tricks":
        size = arguments.size or 4000
        build = partial(sites.synthetic, size=size, offsite_count=size // 2)
        compare(build, [WITH_32_REQUESTS, *WITHOUT_A_TRICK], arguments.rounds, 0)
        on_one_core = [name for name in WITHOUT_A_TRICK if not name.endswith(USING_THE_SECOND_CORE)]
        compare_at_once(build, [WITH_32_REQUESTS, *on_one_core], arguments.rounds)
    elif name == "polite":
        wall = compare(sites.slow_web, ["linkspider"], 1, 0)
        print(f"\n{wall / _POLITE_MINIMUM:.3f} times the floor of {_POLITE_MINIMUM:.0f} s")
    elif name == "workers":
        workers.print_speedup()
    elif name == "per-url":
        workers.print_cost_per_url()
    elif name == "moved":
        moved.print_scores(arguments.seed)
    elif name == "report":
        report.print_costs(arguments.size or 1_000_000, arguments.links, arguments.db)
    elif name == "console":
        print("| Page | Median ms | Longest ms | Longest ÷ 300 ms |\n|---|---|---|---|")
        for page, median, longest in console.time_pages():
            print(f"| {page} | {median:.0f} | {longest:.0f} | {longest / 300:.2f} |", flush=True)
    elif name == "wiki":
        wiki.print_time_per_article(arguments.size or 1000, arguments.rounds, arguments.against)
    elif name == "wiki-batches":
        wiki.print_memory()
