"""Reads the pages of the manual, and runs their `console` examples."""

import os
import re
import shutil
import subprocess
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


def check_examples(page, folder, address="", programs=None, **variables):
    """In `folder`, the commands must print what the page shows."""
    shutil.copytree(DOCS / "samples", folder / "docs/samples")
    blocks = "".join(re.findall(r"```console\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))
    command = re.compile(r"^\$ (.*\n(?:(?:    |  }).*\n)*)", re.MULTILINE)
    script = "".join(command.findall(blocks)).replace("localhost:8080", address)
    assert script, "the page has no example"
    folders = [Path(os.environ["TEST_BINARY"]).parent, os.environ["PATH"], programs]
    variables["PATH"] = ":".join(str(it) for it in folders if it)
    done = subprocess.run(
        ["bash", "-c", script], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == (command.sub("", blocks), ""), done.stdout + done.stderr
