"""Time and memory: beside the peers, at ten times the rows, and from S3."""

import os
import subprocess

import chart
from harness import WORKLOADS, Bench, Run, check_counts, peer, print_header, print_row, request_for

PEERS = ["compara", "duckdb-hash", "duckdb", "polars", "diffly"]
# Two need a key, and one reads no nested Parquet.
UNABLE = {"set": ["compara", "diffly"], "nested": ["compara"]}
# A peer that takes so many times as long as the best is not run again.
OUT_OF_REACH = 1.5


def beside_the_peers(bench: Bench) -> None:
    table = {}
    print_header("Workload", "Against the fastest peer", "diffgate", *PEERS)
    for workload in bench.chosen(WORKLOADS):
        folder, request = bench.folder_of(workload), request_for(workload)
        peers = [name for name in PEERS if name not in UNABLE.get(workload, [])]
        runs: dict[str, list[Run]] = {name: [] for name in ["diffgate", *peers]}
        # In turns, so that a slow spell of the machine falls on all alike.
        for _ in range(bench.runs):
            for name in peers:
                runs[name].append(peer(folder, workload, name))
            runs["diffgate"].append(bench.diffgate(folder, request))
            best = {name: min(run.seconds for run in runs[name]) for name in peers}
            peers = [name for name in peers if best[name] <= OUT_OF_REACH * min(best.values())]
        row = table[workload] = {name: Run.median(each) for name, each in runs.items()}
        check_counts(*(run.counts for run in row.values()))
        ratio = min(row[name].seconds for name in peers) / row["diffgate"].seconds
        cells = [shown(row[name]) if name in row else "" for name in ["diffgate", *PEERS]]
        print_row(workload, f"**{ratio:.2f}×**", *cells)
    if bench.chart:
        bench.chart.write_text(chart.draw(table))


def ten_times_the_rows(bench: Bench) -> None:
    folders, request = [bench.tpch(), bench.tpch(10, ["shuffled"])], request_for("shuffled")
    turns = [[bench.diffgate(it, request) for it in folders] for _ in range(bench.runs)]
    small, large = (Run.median(list(runs)) for runs in zip(*turns, strict=True))
    reference = peer(folders[1], "shuffled", "duckdb-hash")
    check_counts(large.counts, reference.counts)
    print_header("6M rows a side", "60M rows a side", "Ratio", "duckdb-hash on 60M")
    ratio = f"{large.seconds / small.seconds:.1f}×"
    print_row(shown(small), shown(large), ratio, shown(reference))


def from_s3(bench: Bench) -> None:
    folder = bench.tpch()
    config = f"""[stores.lake]
        url = "s3://lake/"
        endpoint = "{os.environ["TEST_S3_ENDPOINT"]}"
        access_key_id = "diffgate"
        secret_access_key = "${{TEST_S3_SECRET}}" """
    print_header("Workload", "Local", "From S3")
    for workload in bench.chosen(["sparse", "shuffled", "csv"]):
        for name in (request_for(workload)[side] for side in ("path_a", "path_b")):
            upload = ["s3_put", f"lake/{name}", "--upload-file", str(folder / name)]
            subprocess.run(["bash", "-c", '"$@"', "bash", *upload], check=True)
        local, remote = (
            Run.median([bench.diffgate(folder, request, config=config) for _ in range(bench.runs)])
            for request in (request_for(workload), request_for(workload, "s3://lake/"))
        )
        check_counts(local.counts, remote.counts)
        print_row(workload, shown(local), shown(remote))


def shown(run: Run) -> str:
    return f"{run.seconds:.2f} s, {run.peak_mib:,} MiB"
