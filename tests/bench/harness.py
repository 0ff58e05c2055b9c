"""What the suites share: the data, a fresh server for each run, and tables."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import shapes
import workloads
from service import Service

HERE = Path(__file__).parent
MEMORY_MIB = 512
WORKLOADS = [*workloads.WORKLOADS, *shapes.SHAPES]
COUNTS = ["only_in_a_count", "only_in_b_count", "changed_count"]


@dataclass
class Run:
    seconds: float
    peak_mib: int
    counts: list[int]

    @staticmethod
    def median(runs: list["Run"]) -> "Run":
        """The median time and the highest peak."""
        check_counts(*(run.counts for run in runs))
        seconds = statistics.median(run.seconds for run in runs)
        return Run(seconds, max(run.peak_mib for run in runs), runs[0].counts)


@dataclass
class Bench:
    binary: Path
    dir: Path
    runs: int
    only: list[str]
    chart: Path | None

    def chosen(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not self.only or name in self.only]

    def folder_of(self, workload: str) -> Path:
        return self.made("shapes", "shapes.py") if workload in shapes.SHAPES else self.tpch()

    def tpch(self, scale: int = 1, only: Iterable[str] = workloads.WORKLOADS) -> Path:
        options = ["--scale", str(scale), "--only", ",".join(only)]
        return self.made(f"scale-{scale}", "workloads.py", *options)

    def made(self, name: str, script: str, *options: str) -> Path:
        """The folder of some workloads' files, which `script` makes once."""
        folder = self.dir / name
        if not (folder / "workloads.json").exists():
            subprocess.run([sys.executable, HERE / script, folder, *options], check=True)
        return folder

    @contextmanager
    def server(self, root: Path, config: str = "", mib: int = MEMORY_MIB) -> Iterator[Service]:
        with tempfile.TemporaryDirectory(dir=self.dir) as home:
            Path(home, "diffgate.toml").write_text(config)
            flags = ["--memory", f"{mib}MiB", "--config", "diffgate.toml"]
            with Service(self.binary, root, Path(home), *flags) as service:
                yield service

    def diffgate(self, root: Path, *requests: dict, config: str = "") -> Run:
        """Posts all the requests at once, and stops the clock when their results have been read."""
        with self.server(root, config) as service, ThreadPoolExecutor(len(requests)) as pool:
            start = time.perf_counter()
            results = list(pool.map(service.diff, requests))
            seconds = time.perf_counter() - start
            if failed := [result for result in results if "code" in result]:
                raise SystemExit(f"the job failed: {failed[0]['detail']}")
            counts = [sum(result[count] for result in results) for count in COUNTS]
            return Run(seconds, service.peak_mib(), counts)


def peer(folder: Path, workload: str, name: str) -> Run:
    command = [sys.executable, str(HERE / "peers.py"), str(folder), workload, name]
    answer = json.loads(output_of(command))
    return Run(answer["seconds"], answer["peak_mib"], [answer[count] for count in COUNTS])


def output_of(command: list[str]) -> str:
    """A shell starts it, since a child's peak memory begins at that of its parent."""
    return subprocess.check_output(["sh", "-c", '"$@"; exit', "sh", *command], text=True)


def request_for(workload: str, prefix: str = "") -> dict:
    keys: list[str] | None
    if workload in shapes.SHAPES:
        (_, _, a, b), keys = shapes.SHAPES[workload], shapes.KEYS
    else:
        a, b, mode = workloads.WORKLOADS[workload]
        keys = workloads.KEYS if mode == "join" else None
    return {"path_a": prefix + a, "path_b": prefix + b, "on": keys}


def check_counts(*counts: list[int]) -> None:
    if any(each != counts[0] for each in counts):
        raise SystemExit(f"the counts disagree: {counts}")


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
