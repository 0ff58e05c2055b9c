"""What it costs to find a key, to accept many keys, to count segments, and to look one row up."""

import statistics
import time

from harness import Bench, Run, check_counts, print_header, print_row, request_for
from speed import shown

KEYED = ["sparse", "shuffled", "dense", "csv", "events", "wide", "nested", "jsonl"]
ACCEPTED_KEYS = 100_000
STORED_ROWS = 1_000_000
LOOKUPS = 100


def on_the_way_to_a_fix(bench: Bench) -> None:
    print_header("Workload", "Key given", '`on: "auto"`', "Ratio")
    for workload in bench.chosen(KEYED):
        given, found = in_turns(bench, workload, {}, {"on": "auto"})
        print_row(workload, shown(given), shown(found), f"{found.seconds / given.seconds:.1f}×")

    keys = [[order, 1] for order in range(ACCEPTED_KEYS)]
    options: dict[str, dict] = {
        "nothing": {},
        "100,000 accepted keys": {"accept": [{"keys": keys}]},
        "10,000 segments": {"segment_by": ["l_suppkey"]},
    }
    for workload in bench.chosen(["shuffled", "dense"]):
        print_header(f"{workload} with", "diffgate")
        for name, run in zip(options, in_turns(bench, workload, *options.values()), strict=True):
            print_row(name, shown(run))
    for workload in bench.chosen(["dense"]):
        look_up(bench, workload)


def in_turns(bench: Bench, workload: str, *options: dict) -> list[Run]:
    folder, request = bench.folder_of(workload), request_for(workload)
    turns = [[bench.diffgate(folder, request | it) for it in options] for _ in range(bench.runs)]
    runs = [Run.median(list(runs)) for runs in zip(*turns, strict=True)]
    check_counts(*(run.counts for run in runs))
    return runs


def look_up(bench: Bench, workload: str) -> None:
    with bench.server(bench.folder_of(workload)) as service:
        request = request_for(workload) | {"limit": STORED_ROWS}
        job = service.wait(service.call("POST", "/diffs", request)[1])
        seconds: dict[str, list[float]] = {}
        for order in range(1, STORED_ROWS, STORED_ROWS // LOOKUPS):
            start = time.perf_counter()
            _, found = service.call("GET", f"/diffs/{job['id']}/rows/find?key={order}&key=1")
            seconds.setdefault(found["state"], []).append(time.perf_counter() - start)
    print_header("`/rows/find` among 1M stored rows", "Median ms", "Most ms")
    for state, times in seconds.items():
        print_row(state, f"{1000 * statistics.median(times):.0f}", f"{1000 * max(times):.0f}")
