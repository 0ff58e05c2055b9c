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

SUITES = {
    "speed": speed.beside_the_peers,
    "options": options.against_a_plain_diff,
    "exports": exports.against_parquet,
    "findings": findings.on_the_way_to_a_fix,
    "suite": suites.of_small_tables,
    "lakes": lakes.against_their_files,
    "uploads": uploads.of_two_gigabytes,
    "scale": speed.ten_times_the_rows,
    "s3": speed.from_s3,
    "postgres": postgres.beside_reladiff,
    "checksums": checksums.beside_never_and_reladiff,
    "limits": limits.within_the_budget,
    "latency": latency.under_load,
    "queue": queue_load.with_many_jobs,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(SUITES)} (default: speed)")
    parser.add_argument("--binary", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--dir", type=Path, required=True, help="where the data is kept")
    parser.add_argument("--runs", type=int, default=5, help="each time is the median of so many")
    parser.add_argument("--only", default="", help="workloads or cases, with commas between")
    parser.add_argument("--chart", type=Path, help="also draw the speed table into this SVG file")
    args = parser.parse_args()
    if unknown := set(args.suites) - SUITES.keys():
        parser.error(f"there is no suite {unknown.pop()}")
    only = [name for name in args.only.split(",") if name]
    bench = Bench(args.binary, args.dir.resolve(), args.runs, only, args.chart)
    for suite in args.suites or ["speed"]:
        SUITES[suite](bench)


if __name__ == "__main__":
    main()
