"""The manual's assets, run by Dagster."""

import contextlib
import signal
import threading
from pathlib import Path

import dagster as dg
import pytest
from diffgate.dagster import DiffgateResource, build_diff_check
from relays import HttpRelay
from support import BAD_LOAD, COUNTS, ORDERS, SAMPLES, TOKEN, examples, jobs, write_exports

EXAMPLE, OF_A_SUITE = examples("dagster.md")
MONDAY, TUESDAY = ((SAMPLES / f"orders_{day}.csv").read_text() for day in ("monday", "tuesday"))


@pytest.fixture
def manual(server, monkeypatch):
    monkeypatch.chdir(server.root)
    monkeypatch.setenv("DIFF_URL", server.url)
    monkeypatch.setenv("DIFF_TOKEN", TOKEN)
    names = {"__name__": "example"}
    exec(EXAMPLE, names)
    return names


def job_of(defs):
    """Dagster 1.11 renamed the method."""
    name = "implicit_global_asset_job_def"
    return (getattr(defs, f"resolve_{name}", None) or getattr(defs, f"get_{name}"))()


def load(defs, text):
    """The check's result, if any, and whether the downstream asset ran."""
    Path("incoming.csv").write_text(text)
    Path("published.csv").unlink(missing_ok=True)
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        job = job_of(defs)
        run = job.execute_in_process(instance=instance, raise_on_error=False)
        stored = [instance.all_logs(run.run_id), run.dagster_run, job.get_job_snapshot()]
    assert TOKEN not in dg.serialize_value(stored)
    assert run.success == Path("published.csv").exists()
    return next(iter(run.get_asset_check_evaluations()), None), run.success


def with_check(manual, server, **arguments):
    check = build_diff_check(asset="orders", resource_key="other", **arguments)
    assets = [manual["orders"], manual["published"]]
    return dg.Definitions(assets=assets, asset_checks=[check], resources={"other": server})


def test_a_good_load_is_published_and_a_bad_one_is_not(manual, server):
    check, published = load(manual["defs"], MONDAY)
    assert (check.passed, check.metadata["verdict"].value, published) == (True, "pass", True)

    check, published = load(manual["defs"], TUESDAY)
    assert (check.passed, check.severity, published) == (False, dg.AssetCheckSeverity.WARN, True)
    assert {name: check.metadata[name].value for name in COUNTS} == COUNTS
    job = jobs(server)[-1]["id"]
    assert check.metadata["report_url"] == dg.MetadataValue.url(f"{server.url}/#/diffs/{job}")
    report = server.call("GET", f"/diffs/{job}/report?format=markdown")[1].decode()
    assert check.metadata["report"] == dg.MetadataValue.md(report)

    check, published = load(manual["defs"], BAD_LOAD)
    assert (check.passed, check.severity, published) == (False, dg.AssetCheckSeverity.ERROR, False)
    assert "fail: Removed rows: 14" in check.description


def test_a_second_run_does_not_pass_a_bad_load(manual):
    defs = with_check(
        manual, manual["server"], track="t", request={"source": {"path": "orders.csv"}}
    )
    assert [load(defs, text)[1] for text in (MONDAY, BAD_LOAD, BAD_LOAD)] == [True, False, False]


def test_a_failed_job_blocks(manual):
    def request(context):
        return {**ORDERS, "path_b": f"{context.run.run_id}.csv"}

    check, published = load(with_check(manual, manual["server"], request=request), MONDAY)
    assert (check.passed, check.severity, published) == (False, dg.AssetCheckSeverity.ERROR, False)
    assert "source_not_found" in check.description


def test_a_refused_request_blocks(manual):
    assert load(with_check(manual, manual["server"], request={"no": 1}), MONDAY) == (None, False)


def test_a_missing_report_changes_no_verdict(manual, server, monkeypatch):
    def no_report(request, forward):
        return (500, b"") if "/report" in request.path else forward(request)

    with HttpRelay(server.port, no_report) as relay:
        monkeypatch.setenv("DIFF_URL", f"http://127.0.0.1:{relay.port}")
        check, published = load(manual["defs"], MONDAY)
    assert (check.passed, "report" in check.metadata, published) == (True, False, True)


def test_interrupting_the_run_cancels_the_job(manual, idle, monkeypatch):
    def interrupt(request, forward):
        if request.method == "GET":
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return forward(request)

    with HttpRelay(idle.port, interrupt) as relay:
        monkeypatch.setenv("DIFF_URL", f"http://127.0.0.1:{relay.port}")
        with contextlib.suppress(KeyboardInterrupt):
            load(manual["defs"], MONDAY)
    assert [job["status"] for job in jobs(idle)] == ["cancelled"]
    assert not Path("published.csv").exists()


def test_each_table_of_a_suite_has_its_own_check(manual, server):
    exec(OF_A_SUITE, manual)
    write_exports(server)
    assets = [dg.asset(name=f"exported_{name}")(lambda: None) for name in ("orders", "customers")]

    def checked(**selection):
        run = dg.materialize(
            [*assets, manual["export_checks"]],
            resources={"diffgate": manual["server"]},
            raise_on_error=False,
            **selection,
        )
        return {
            it.asset_key.path[0]: (it.passed, it.description)
            for it in run.get_asset_check_evaluations()
        }

    found = checked()
    assert {name: passed for name, (passed, _) in found.items()} == {
        "exported_orders": True,
        "exported_customers": False,
    }
    assert "Changed rows: 1" in found["exported_customers"][1]

    (server.root / "exported/orders.csv").unlink()
    assert checked(selection="exported_orders") == {
        "exported_orders": (False, "only_in_a: orders: B has no such table")
    }
    assert [it["summary"] for it in server.call("GET", "/suites")[1]["items"]] == [
        "1 missing. No table was compared",
        "1 match, 1 differ",
    ]


def test_the_resource_hides_its_token():
    resource = DiffgateResource(url="http://127.0.0.1", token=TOKEN)
    assert TOKEN not in f"{resource} {resource!r}"
