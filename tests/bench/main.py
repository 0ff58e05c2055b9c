"""The benchmark. Each suite prints a Markdown table; docs/performance.md describes them."""

import argparse
from pathlib import Path

import checksums
import exports
import findings
import lakes
import latency
import limits
import options
import postgres
import queue_load
import speed
import suites
import uploads
from harness import Bench

# Each with the runs of which a time is the median.
SUITES = {
    "speed": (speed.beside_the_peers, 5),
    "options": (options.against_a_plain_diff, 3),
    "exports": (exports.against_parquet, 3),
    "findings": (findings.on_the_way_to_a_fix, 3),
    "suite": (suites.of_small_tables, 1),
    "lakes": (lakes.against_their_files, 3),
    "uploads": (uploads.of_two_gigabytes, 1),
    "scale": (speed.ten_times_the_rows, 3),
    "s3": (speed.from_s3, 3),
    "postgres": (postgres.beside_reladiff, 3),
    "checksums": (checksums.beside_never_and_reladiff, 1),
    "limits": (limits.within_the_budget, 1),
    "latency": (latency.under_load, 1),
    "queue": (queue_load.with_many_jobs, 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(SUITES)} (default: speed)")
    parser.add_argument("--binary", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--dir", type=Path, required=True, help="where the data is kept")
    parser.add_argument("--runs", type=int, help="each time is the median of so many")
    parser.add_argument("--only", default="", help="workloads or cases, with commas between")
    parser.add_argument("--chart", type=Path, help="also draw the speed table into this SVG file")
    args = parser.parse_args()
    if unknown := set(args.suites) - SUITES.keys():
        parser.error(f"there is no suite {unknown.pop()}")
    only = [name for name in args.only.split(",") if name]
    for name in args.suites or ["speed"]:
        suite, runs = SUITES[name]
        suite(Bench(args.binary, args.dir.resolve(), args.runs or runs, only, args.chart))


if __name__ == "__main__":
    main()
