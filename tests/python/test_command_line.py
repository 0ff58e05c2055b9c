"""The commands on a server, exports and completions."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from manual import DOCS
from service import Service
from waiting import until

BINARY = Path(os.environ["TEST_BINARY"])
ORDERS = [DOCS / f"samples/orders_{day}.csv" for day in ("monday", "tuesday")]


@pytest.fixture
def server(request, tmp_path_factory):
    """It can read none of the test's files."""
    root, home = tmp_path_factory.mktemp("root"), tmp_path_factory.mktemp("home")
    (home / "diffgate.toml").write_text('[keys.k]\ntoken = "t"\n')
    with Service(
        BINARY, root, home, "--config=diffgate.toml", *getattr(request, "param", [])
    ) as it:
        it.token, it.root, it.flag = "t", root, f"--server=http://{it.address}"
        yield it


def run(*arguments, token="t", cwd=None):
    variables = os.environ | {"DIFFGATE_TOKEN": token}
    return subprocess.run(
        [BINARY, *arguments], env=variables, cwd=cwd, capture_output=True, text=True
    )


def uploads(server):
    return list(server.home.glob("data/results/uploads/*/*"))


def test_a_server_prints_what_the_command_does(server, tmp_path):
    for name, file in zip("ab", ORDERS, strict=True):
        (tmp_path / name / "parts/day=1").mkdir(parents=True)
        (tmp_path / name / "orders.csv").write_text(file.read_text())
        (tmp_path / name / "parts/day=1/0.csv").write_text(f"auto,v\n1,{name}\n2,{name}\n3,x\n")
    for command in [
        ["diff", *ORDERS, "--on=id"],
        ["diff", *ORDERS, "--on=auto"],
        ["diff", "a/parts", "./b/parts/*/*.csv", "--on=auto"],
        ["suite", "a", "b"],
    ]:
        here, there = (run(*command, *flags, cwd=tmp_path) for flags in ([], [server.flag]))
        assert here.returncode == there.returncode == 1, there.stderr
        assert here.stdout.splitlines()[-1] == there.stdout.splitlines()[-1]
        assert command[0] == "suite" or here.stdout == there.stdout
        here, there = (
            json.loads(run(*command, "--json", *it, cwd=tmp_path).stdout)
            for it in ([], [server.flag])
        )
        assert (list(here), here["summary"]) == (list(there), there["summary"])
    until(lambda: not uploads(server))


def test_a_path_that_is_not_here_is_the_servers(server, tmp_path):
    (server.root / "theirs.csv").write_text(ORDERS[0].read_text())
    done = run(
        "diff",
        ORDERS[0],
        "theirs.csv",
        server.flag,
        f"--report={tmp_path}/r.md",
        '--request={"labels": {"a": "b"}}',
    )
    assert (done.returncode, "13 unchanged" in (tmp_path / "r.md").read_text()) == (0, True)
    (tmp_path / "lake/_delta_log").mkdir(parents=True)
    (tmp_path / "lake/day=1").mkdir()
    (tmp_path / "lake/day=1/removed.csv").write_text("id\n1\n")
    for arguments, token, words in [
        (["absent.csv", server.flag], "t", "source_not_found"),
        ([ORDERS[1], server.flag], "wrong", "DIFFGATE_TOKEN"),
        ([tmp_path / "lake", server.flag], "t", "lake table cannot be uploaded"),
        ([tmp_path / "lake/day=1", server.flag], "t", "files of a Delta"),
        ([tmp_path / "lake/*/*.csv", server.flag], "t", "files of a Delta"),
        ([ORDERS[1], "--server=http://127.0.0.1:1"], "t", "no answer from"),
        ([ORDERS[1], "--server=http://user:secret@127.0.0.1:1"], "t", "give a URL"),
    ]:
        done = run("diff", ORDERS[0], *arguments, token=token)
        assert (done.returncode, words in done.stderr, "secret" in done.stderr) == (
            2,
            True,
            False,
        ), done.stderr
    assert not uploads(server)


@pytest.mark.parametrize("server", [["--workers=0"]], indirect=True)
def test_a_signal_cancels_the_job_and_removes_its_uploads(server):
    command = subprocess.Popen([BINARY, "diff", *ORDERS, server.flag], env={"DIFFGATE_TOKEN": "t"})
    until(lambda: server.call("GET", "/diffs")[1]["items"])
    command.send_signal(signal.SIGINT)
    assert command.wait(30) == 2
    assert [it["status"] for it in server.call("GET", "/diffs")[1]["items"]] == ["cancelled"]
    assert not uploads(server)


@pytest.mark.parametrize("where", ["here", "on a server"])
def test_an_export_has_every_row(server, tmp_path, where):
    for name, start in [("a", 0), ("b", 1500)]:
        pq.write_table(
            pa.table({"id": range(start, start + 3000), "v": [name] * 3000}),
            tmp_path / f"{name}.parquet",
        )
    command = [
        "diff",
        "a.parquet",
        "b.parquet",
        "--on=id",
        "--export=out",
        *([] if where == "here" else [server.flag]),
    ]
    done = run(*command, cwd=tmp_path)
    assert (done.returncode, len(done.stdout.splitlines()) < 400) == (1, True), done.stderr
    tables = {it.stem: pq.read_table(it) for it in (tmp_path / "out").iterdir()}
    assert tables["only_in_a"]["id"].to_pylist() == list(range(1500))
    assert tables["only_in_b"]["id"].to_pylist() == list(range(3000, 4500))
    assert tables["changed"]["b_v"].to_pylist() == ["b"] * 1500

    for side in ["out/changed.parquet", "out"]:
        assert "is a side" in run("diff", side, "a.parquet", "--export=out", cwd=tmp_path).stderr
    assert len(list((tmp_path / "out").iterdir())) == 3
    assert run(*command, "--ignore-columns=absent", cwd=tmp_path).returncode == 2
    assert not list((tmp_path / "out").iterdir())
    run(*command[:3], *command[4:], "--export-format=csv", cwd=tmp_path)
    assert len((tmp_path / "out/only_in_a.csv").read_text().splitlines()) == 3001


def test_bash_completes_a_flag():
    script = run("completions", "bash").stdout
    script += "COMP_WORDS=(diffgate diff --ser); COMP_CWORD=2\n"
    script += '_diffgate diffgate --ser diff; echo "${COMPREPLY[@]}"'
    assert subprocess.check_output(["bash", "-c", script], text=True) == "--server\n"
