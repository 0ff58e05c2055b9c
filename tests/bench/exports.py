"""How long a million stored rows take to leave in each format."""

import statistics
import time

from harness import Bench, check_counts, print_header, print_row, request_for
from service import OPENER

ROWS = 1_000_000
FORMATS = ["parquet", "csv", "jsonl"]
# No row passes these, so that all of side A is only in A.
NO_ROWS = {"shuffled": "l_orderkey", "events": "event_id"}


def against_parquet(bench: Bench) -> None:
    print_header("Rows of", *FORMATS)
    for workload in bench.chosen(NO_ROWS):
        request = request_for(workload)
        b = {
            "path": request.pop("path_b"),
            "filter": [{"column": NO_ROWS[workload], "op": "is_null"}],
        }
        request |= {"a": {"path": request.pop("path_a")}, "b": b, "limit": ROWS}
        with bench.server(bench.folder_of(workload)) as service:
            job = service.wait(service.call("POST", "/diffs", request)[1])
            url = f"http://{service.address}/diffs/{job['id']}/export?kind=only_in_a&format="
            turns = [[seconds_for(url, format) for format in FORMATS] for _ in range(bench.runs)]
        times = [statistics.median(runs) for runs in zip(*turns, strict=True)]
        print_row(workload, *(f"{it:.2f} s, {it / times[0]:.1f}×" for it in times))


def seconds_for(url: str, format: str) -> float:
    start, lines = time.perf_counter(), 0
    with OPENER.open(url + format) as response:
        while chunk := response.read(1 << 20):
            lines += chunk.count(b"\n")
    if format != "parquet":
        check_counts([lines], [ROWS + (format == "csv")])
    return time.perf_counter() - start
