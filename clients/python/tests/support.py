"""What the tests share: requests, the manual's examples, and waiting."""

import re
import time
from pathlib import Path

REPOSITORY = Path(__file__).parents[3]
SAMPLES = REPOSITORY / "docs/samples"
TOKEN = "token-that-must-show-nowhere"
ORDERS = {
    "path_a": "docs/samples/orders_monday.csv",
    "path_b": "docs/samples/orders_tuesday.csv",
    "on": ["id"],
}
COUNTS = {
    "row_count_a": 13,
    "row_count_b": 15,
    "only_in_a_count": 1,
    "only_in_b_count": 3,
    "changed_count": 2,
    "unchanged_count": 10,
}
BAD_LOAD = "id,customer,status,total\n1,Alder Books,shipped,120.50\n"


def examples(page, language="python"):
    text = (REPOSITORY / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def write_exports(server):
    """Two folders, in which `orders` matches and `customers` differs."""
    for folder, name in [("expected", "Alder"), ("exported", "Birch")]:
        (server.root / folder).mkdir(exist_ok=True)
        (server.root / folder / "orders.csv").write_text(BAD_LOAD)
        (server.root / folder / "customers.csv").write_text(f"id,name\n1,{name}\n")
    return {"a": {"path": "expected"}, "b": {"path": "exported"}}


def until(condition, seconds=120):
    """What `condition` gives once that is true, for states that give no signal."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.25)
    return found


def jobs(server, label=None):
    """Oldest first."""
    return server.call("GET", f"/diffs?label={label}" if label else "/diffs")[1]["items"][::-1]
