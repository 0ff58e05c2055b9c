"""A large upload, and a diff of it, within the memory bound."""

import http.client
import json
import time

from harness import Bench, check_counts, print_header, print_row

BLOCKS = 2000
ROWS_IN_A_BLOCK = 1000


def of_two_gigabytes(bench: Bench) -> None:
    """It is sent in chunks, so the server is not told its size."""
    rest = b"," + b"x" * 991 + b"\n"
    blocks = (
        b"".join(b"%07d" % (block * ROWS_IN_A_BLOCK + row) + rest for row in range(ROWS_IN_A_BLOCK))
        for block in range(BLOCKS)
    )
    print_header("Step", "Seconds", "Peak MiB so far")
    with bench.server(bench.dir) as service:
        link, start = http.client.HTTPConnection(service.address), time.perf_counter()
        link.request("POST", "/uploads?name=large.csv", blocks)
        upload = json.load(link.getresponse())
        print_row(
            f"upload {upload['bytes'] / 1e9:.0f} GB",
            f"{time.perf_counter() - start:.1f}",
            service.peak_mib(),
        )

        side, start = {"upload": upload["id"], "read": {"header": False}}, time.perf_counter()
        result = service.diff({"a": side, "b": side, "on": ["column_1"]})
        check_counts([result["unchanged_count"]], [BLOCKS * ROWS_IN_A_BLOCK])
        print_row(
            "compare it with itself", f"{time.perf_counter() - start:.1f}", service.peak_mib()
        )
