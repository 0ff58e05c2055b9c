"""How quickly the API answers while large jobs keep every core busy."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

from harness import Bench, print_header, print_row, request_for
from service import Service

CALLS = 500
SMALL = {side: {"columns": ["v"], "rows": [[side]]} for side in "ab"}


def under_load(bench: Bench) -> None:
    with bench.server(bench.tpch()) as service:
        stored = service.wait(submit(service, request_for("dense") | {"limit": 0}))
        first = late = f"/diffs/{stored['id']}/rows?kind=changed"
        late += "&cursor=2-3000000"
        print_header("Call", "Median ms", "p99 ms")
        report("a small job's round trip, idle", lambda: round_trip(service), lambda: None)

        load = [submit(service, request_for("csv"))]

        def keep_busy() -> None:
            if get(service, f"/diffs/{load[0]['id']}")["finished_at"]:
                load[0] = submit(service, request_for("csv"))

        report("a small job's round trip", lambda: round_trip(service), keep_busy)
        report("a status poll", lambda: get(service, f"/diffs/{load[0]['id']}"), keep_busy)
        report("the first page of 3M rows", lambda: get(service, first), keep_busy)
        report("the last page", lambda: get(service, late), keep_busy)
        service.wait(load[0])
        waits = sorted(time_to_idle(service, after / 10) for after in range(1, 10))
        print_row("from a cancel to idle cores", f"{waits[4]:.0f}", f"{waits[-1]:.0f} (most)")


def submit(service: Service, request: dict) -> dict:
    return service.call("POST", "/diffs", request)[1]


def get(service: Service, path: str) -> dict:
    status, answer = service.call("GET", path)
    assert status == 200, answer
    return answer


def round_trip(service: Service) -> None:
    assert service.call("POST", "/diffs", SMALL, Prefer="wait=30")[0] == 200


def report(name: str, call: Callable[[], object], between: Callable[[], None]) -> None:
    times = []
    for _ in range(CALLS):
        between()
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    p99 = statistics.quantiles(times, n=100)[98]
    print_row(name, f"{statistics.median(times):.1f}", f"{p99:.1f}")


def time_to_idle(service: Service, after_seconds: float) -> float:
    """Milliseconds from a cancel until the server's CPU time stops growing."""

    def cpu_ticks() -> list[str]:
        return Path(f"/proc/{service.process.pid}/stat").read_text().split()[13:15]

    job = submit(service, request_for("csv"))
    time.sleep(after_seconds)
    start = time.perf_counter()
    service.call("POST", f"/diffs/{job['id']}/cancel")
    while True:
        now, ticks = time.perf_counter(), cpu_ticks()
        time.sleep(0.03)
        if cpu_ticks() == ticks:
            return 1000 * (now - start)
