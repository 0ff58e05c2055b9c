"""The installed wheel runs the manual's examples, and its client needs no extra."""

import os
import re
import subprocess
import sys
from pathlib import Path

import diffgate
import pytest
from support import SAMPLES, TOKEN, examples

EXAMPLES = list(zip(examples("python.md"), examples("python.md", "text"), strict=True))


def run(python, code, server):
    variables = {"DIFF_URL": server.url, "DIFF_TOKEN": TOKEN}
    command = [python, "-I", "-c", code]
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)


def test_the_wheel_is_what_is_tested_and_is_typed():
    folder = Path(diffgate.__file__).parent
    assert folder.parent.name == "site-packages" and (folder / "py.typed").exists()


@pytest.mark.parametrize("code, output", EXAMPLES, ids=["frames", "sync", "async"])
def test_the_examples_print_what_the_manual_shows(server, code, output):
    done = run(sys.executable, code, server)
    assert done.stderr == ""
    assert re.fullmatch(re.escape(output).replace(re.escape("..."), "(?s:.*)"), done.stdout)


def test_only_arrow_needs_an_extra(server):
    _, (with_arrow, _), (without, output) = EXAMPLES
    python = os.environ["TEST_BARE_PYTHON"]
    assert run(python, without, server).stdout == output
    assert "needs pyarrow" in run(python, with_arrow, server).stderr


def test_the_program_runs_from_its_wheel_alone():
    wheel, samples = os.environ["TEST_SERVER_WHEEL"], sorted(SAMPLES.glob("orders_*day.csv"))
    uvx = [
        os.environ["TEST_UVX"],
        "--offline",
        "--no-cache",
        "--python",
        sys.executable,
        "--from",
        wheel,
    ]
    done = subprocess.run(
        [*uvx, "diffgate", "diff", *samples, "--on=id"], capture_output=True, text=True
    )
    assert done.stdout.endswith("FAIL: +3 added, -1 removed, ~2 changed, 10 unchanged\n"), (
        done.stderr
    )
