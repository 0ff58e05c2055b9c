"""A diff with no server, by the program on this machine."""

import json
import os
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from diffgate import _sides
from diffgate._errors import DiffgateError
from diffgate._job import Job, must_have_succeeded, with_a_report


def diff(
    a: object,
    b: object,
    *,
    on: str | Sequence[str] | None = None,
    export: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Job:
    """As `Client.diff`, with no server. `export` is a folder for all differing rows, as Parquet."""
    with tempfile.TemporaryDirectory(prefix="diffgate") as name:
        folder, request = Path(name), _sides.options_of(on, options)
        paths: list[str | Path] = []
        for letter, side in [("a", a), ("b", b)]:
            request[letter], path = _sides.resolve(side, folder / f"{letter}.arrow")
            paths += filter(None, [path or request[letter].pop("path", None)])
        (folder / "request.json").write_text(json.dumps(request))
        flags = ["--json", f"--request=@{folder}/request.json", f"--report={folder}/report.html"]
        flags += [] if export is None else [f"--export={os.fspath(export)}"]
        done = subprocess.run([program(), "diff", *flags, "--", *paths], capture_output=True)
        try:
            printed = json.loads(done.stdout)
        except ValueError:
            said = done.stderr.decode(errors="replace").strip()
            raise DiffgateError(f"{done.args[0]} ended with {done.returncode}: {said}") from None
        if done.returncode not in (0, 1):
            return must_have_succeeded(Job({"id": "", "status": "failed", "error": printed}, ""))
        report = (folder / "report.html").read_text(encoding="utf-8")
    data = {
        "id": "",
        "status": "succeeded",
        "verdict": printed["gate"]["verdict"],
        "result": printed,
    }
    return with_a_report(Job(data, ""), lambda: report)


def program() -> str:
    """This environment's own comes first, as a notebook's kernel may not have that on its path."""
    found = shutil.which("diffgate", path=sysconfig.get_path("scripts")) or shutil.which("diffgate")
    if found is None:
        raise DiffgateError(
            "The program is not installed. Install the wheel diffgate-server that its repository "
            "builds, or use a Client. The package `diffgate` on PyPI is an unrelated tool."
        )
    return found
