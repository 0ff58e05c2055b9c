"""Two connections to PostgreSQL by checksums, beside `never` and reladiff, near by and far off."""

import os

import postgres
from harness import Bench, Run, check_counts, print_header, print_row
from relays import Throttle

# Of so many rows, four differ.
WORKLOADS = {"0.01% differ": 40_000, "0.2% differ": 2000}
LINKS = {"loopback": None, "100 Mbit/s": 100e6 / 8}


def beside_never_and_reladiff(bench: Bench) -> None:
    print_header("Workload", "Link", "checksums", "never", "reladiff", "Bytes against never")
    for workload in bench.chosen(WORKLOADS):
        postgres.fill(WORKLOADS[workload])
        for link, rate in LINKS.items():
            turns = [turn(bench, rate) for _ in range(bench.runs)]
            runs = [Run.median([it[nth][0] for it in turns]) for nth in range(3)]
            check_counts(*(run.counts for run in runs))
            ours, *others = (run.seconds for run in runs)
            against = (f"{it:.1f} s, **{it / ours:.2f}×**" for it in others)
            (_, summed), (_, whole), _ = turns[0]
            share = f"{summed / 1e6:.1f} of {whole / 1e6:.0f} MB, {summed / max(whole, 1):.1%}"
            print_row(workload, link, f"{ours:.1f} s", *against, share if rate else "")


def turn(bench: Bench, rate: float | None) -> list[tuple[Run, int]]:
    """Each tool's run, with the bytes that it moved. Loopback has no relay to count them."""
    measured = []
    for tool in ["checksums", "never", "reladiff"]:
        with Throttle(os.environ["TEST_POSTGRES_PORT"], rate) as link:
            port = link.port if rate else link.upstream[1]
            if tool == "reladiff":
                run = postgres.run_reladiff("keyed", "hashdiff", postgres.url(port))
            else:
                run = diffgate(bench, port, tool)
            measured.append((run, link.passed))
    return measured


def diffgate(bench: Bench, port: int, pushdown: str) -> Run:
    url = postgres.url(port)
    config = "".join(f'[connections.{it}]\nkind = "postgres"\nurl = "{url}"\n' for it in "ab")
    sides = {it: {"connection": it, "table": f"keyed_{it}"} for it in "ab"}
    return bench.diffgate(bench.dir, {**sides, "on": ["id"], "pushdown": pushdown}, config=config)
