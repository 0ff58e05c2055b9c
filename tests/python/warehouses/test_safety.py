"""Nothing is written, nothing is left running, no table is cut short, and no secret is told."""

import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import Gate
from issuer import service_account
from kinds import PASSWORD
from relays import Cutter, HttpRelay, Switch
from service import free_port
from waiting import until

NOTHING = {"columns": ["n"], "rows": []}
SLOW = {
    "postgres": "select pg_sleep(600) is null as {}",
    "mysql": "select sleep(600) as {}",
    "trino": "select sum(quantity) as {} from tpch.sf100000.lineitem",
    "duckdb": "select sum(range) as {} from range(1000000000000000)",
}


def run(gate, **side):
    return gate.diff(
        {"a": {"connection": "w"} | side, "b": NOTHING, "on_schema_mismatch": "differ"}
    )


def test_names_and_queries_cannot_write(warehouse, gate):
    warehouse.create("kept", {"n": warehouse.integer}, [[1]])
    quote = warehouse.quote
    for side in [
        {"table": "kept; delete from kept"},
        {"table": f"kept{quote}; delete from kept --"},
        {"table": warehouse.quoted(f"kept{quote}; delete from kept --")},
        {"table": "kept", "order_by": [f"n{quote}; delete from kept --"]},
        {"table": "kept", "select": ["n from kept; delete from kept --"]},
        {"table": "kept", "filter": [{"column": "n", "op": "=", "value": "1; delete from kept"}]},
        {"query": "delete from kept"},
        {"query": "select 1; commit; delete from kept"},
        {"query": "select 1) t; delete from kept; select * from (select 1"},
        {"query": "with gone as (delete from kept returning *) select * from gone"},
        {"query": "select * into copied from kept"},
    ]:
        assert run(gate, **side).get("status") in [404, 422], side
    assert [list(row.values()) for row in gate.rows({"table": "kept"})] == [[1]]


@pytest.mark.on("postgres", "mysql")
def test_a_function_cannot_write_nor_a_lock_stay(warehouse, gate):
    warehouse.run("create table calls (n int)")
    if warehouse.kind == "postgres":
        body = "language sql as 'insert into calls values (1) returning 1'"
        lock, held = "pg_try_advisory_lock(7)", "select 1 from pg_locks where locktype = 'advisory'"
    else:
        body = "deterministic begin insert into calls values (1); return 1; end"
        lock, held = "get_lock('x', 0)", "select 1 from dual where is_used_lock('x')"
    warehouse.run(f"create function writes() returns int {body}")
    error = run(gate, query="select writes() as n")
    assert "read only" in error["detail"].lower().replace("-", " ")
    assert warehouse.run("select * from calls") == []
    assert gate.rows({"query": f"select {lock} as n"}) == [{"n": 1}]
    until(lambda: not warehouse.run(held), 20)


@pytest.mark.on("duckdb")
def test_duckdb_touches_no_other_file(warehouse, gate, tmp_path):
    (tmp_path / "private.csv").write_text("n\n1\n")
    for side in [
        {"table": f'"{tmp_path}/private.csv"'},
        {"query": f"from '{tmp_path}/private.csv'"},
        {"query": f"from read_text('{tmp_path}/private.csv')"},
        {"query": f"from glob('{tmp_path}/*')"},
    ]:
        assert run(gate, **side).get("code") in ["source_unreadable", "source_not_found"], side
    run(gate, query=f"from enable_logging(storage = 'file', storage_path = '{tmp_path}/log')")
    assert [it.name for it in tmp_path.iterdir()] == ["private.csv"]
    locked = gate.rows({"query": "select current_setting('lock_configuration') as n"})
    assert locked == [{"n": True}]


@pytest.mark.on("duckdb")
def test_a_failure_after_the_first_rows_fails_the_job(gate):
    query = "select if(range < 3000000, range, error('late')) as n from range(4000000)"
    # DuckDB interrupts its other threads, and now and then reports that in place of the cause.
    detail = run(gate, query=query)["detail"]
    assert any(it in detail for it in ["late", "Interrupted"])


@pytest.mark.on("postgres", "mysql", "trino")
@pytest.mark.parametrize("by", ["cancel", "timeout", "signal"])
def test_the_remote_query_is_stopped(warehouse, gate, by):
    marker = f"stopped_by_{by}"
    request = {"a": {"connection": "w", "query": SLOW[warehouse.kind].format(marker)}}
    if by == "signal":
        (path := warehouse.folder / "empty.csv").write_text(marker)
        flags = ["--config", gate.config, "--request", json.dumps(request)]
        command = subprocess.Popen([os.environ["TEST_BINARY"], "diff", path, *flags])
    else:
        request |= {"b": {"columns": [marker], "rows": []}}
        job = gate.call(
            "POST", "/diffs", request | {"timeout_seconds": 600 if by == "cancel" else 5}
        )[1]
    until(lambda: warehouse.running(marker), 30)
    if by == "signal":
        command.send_signal(signal.SIGINT)
        assert command.wait(30) == 2
    elif by == "cancel":
        assert gate.call("POST", f"/diffs/{job['id']}/cancel")[1]["status"] == "cancelled"
    else:
        assert gate.wait(job)["error"]["code"] == "timeout"
    until(lambda: not warehouse.running(marker), 20)


@pytest.mark.on("postgres")
def test_one_side_failing_stops_the_other(warehouse, gate):
    a = {"connection": "w", "query": SLOW["postgres"].format("outlived")}
    b = {"connection": "one", "query": "select 1 / (random() * 0)::int = 1 as outlived"}
    job = gate.wait(gate.call("POST", "/diffs", {"a": a, "b": b})[1], 20)
    assert (
        job["error"]["detail"]
        == 'side B: connection "one": the statement failed (division by zero)'
    )
    until(lambda: not warehouse.running("outlived"), 20)


@pytest.mark.on("duckdb")
def test_a_timeout_frees_duckdb(gate):
    side = {"connection": "one", "query": SLOW["duckdb"].format("n")}
    assert gate.diff({"a": side, "b": NOTHING, "timeout_seconds": 1})["code"] == "timeout"
    assert gate.call("POST", "/connections/one/check")[1]["ok"]


def impatient(warehouse):
    return {} if warehouse.kind in ["postgres", "mysql"] else {"retry_seconds": 0}


@pytest.mark.on("postgres", "mysql", "trino", "bigquery", "databricks")
def test_a_link_lost_in_the_middle_is_retryable(warehouse, gate_with):
    with Cutter(warehouse.port, 100_000) as cutter:
        error = run(
            gate_with(cutter.port, **impatient(warehouse)), query=warehouse.numbers.format(50_000)
        )
    assert (error.get("code"), error["retryable"]) == ("source_unavailable", True), error
    assert cutter.budget <= 0


@pytest.mark.on("postgres", "mysql")
@pytest.mark.not_on("mysql9", reason="it waits for 35 s, which only MySQL 8 is given")
def test_a_silent_link_is_given_up_and_a_slow_query_is_not(warehouse, gate, gate_with):
    # The pause outlasts two looks. Rows are padded, so that some are sent before it.
    pause = {"postgres": "pg_sleep({}) is null", "mysql": "sleep({})"}[warehouse.kind]
    slow = []
    for at_row in [1, 900]:
        wait = pause.format(f"case n when {at_row} then 35 else 0 end")
        query = f"select n, repeat('x', 999) as pad, {wait} as z from ({warehouse.numbers}) t"
        a = {"connection": "w", "query": query.format(1000)}
        slow.append({"a": a, "b": NOTHING, "on_schema_mismatch": "differ"})

    with Switch(warehouse.port, silent_after=100_000) as switch, ThreadPoolExecutor() as pool:
        results = [pool.submit(gate.diff, request) for request in slow]
        a = {"connection": "w", "query": warehouse.numbers.format(2_000_000)}
        error = gate_with(switch.port).diff({"a": a, "b": NOTHING, "timeout_seconds": 90})
    assert (error["code"], "went silent" in error["detail"]) == ("source_unavailable", True)
    assert [it.result().get("row_count_a") for it in results] == [1000, 1000]


@pytest.mark.on("postgres", "mysql")
def test_a_killed_session_fails_its_job_and_no_later_one(warehouse, gate):
    kill = "select pg_terminate_backend({})" if warehouse.kind == "postgres" else "kill {}"
    side = {"connection": "one", "query": SLOW[warehouse.kind].format("doomed")}
    job = gate.call("POST", "/diffs", {"a": side, "b": {"columns": ["doomed"], "rows": []}})[1]
    [(session,)] = until(lambda: warehouse.running("doomed"), 30)
    warehouse.run(kill.format(session))
    assert gate.wait(job)["error"]["code"] == "source_unavailable"

    assert gate.call("POST", "/connections/one/check")[1]["ok"]
    idle = {
        "postgres": "select pid from pg_stat_activity where application_name = 'diffgate'",
        "mysql": "select id from information_schema.processlist where user = 'diffgate'",
    }
    for (session,) in warehouse.run(idle[warehouse.kind]):
        warehouse.run(kill.format(session))
    assert gate.call("POST", "/connections/one/check")[1]["ok"]


@pytest.mark.on("postgres", "mysql", "trino", "bigquery", "databricks")
def test_a_warehouse_that_is_down_is_retryable(gate_with):
    gate = gate_with(free_port())
    check = gate.call("POST", "/connections/w/check")[1]
    assert (check["ok"], check["error"]["code"]) == (False, "source_unavailable")
    assert PASSWORD not in json.dumps(check) + (gate.home / "log").read_text()


@pytest.mark.on("postgres", "mysql")
def test_no_secret_is_told(warehouse, gate, gate_with):
    wrong = gate_with(password="wr@ng/pass%word")
    error = run(wrong, table="t")
    assert (error["code"], error["retryable"]) == ("source_unreadable", False)
    assert "credentials" in error["detail"]
    assert "pass%" not in json.dumps(error) + (wrong.home / "log").read_text()
    # Not even where the warehouse repeats it.
    halves = f"concat('{PASSWORD[:3]}', '{PASSWORD[3:]}')"
    echo = f"{halves}::int" if warehouse.kind == "postgres" else f"`{PASSWORD}`"
    assert "***" in run(gate, query=f"select {echo} as n")["detail"]


@pytest.mark.parametrize("hiding", [{"redact": ["n"]}, {"store_rows": False}], ids=json.dumps)
def test_a_warehouses_words_are_withheld_where_cells_are(warehouse, gate, hiding):
    cell = "concat('pri', 'vate')"
    fails = {
        "postgres": f"{cell}::int",
        "mysql": f"exp(800 + length({cell}))",
        "snowflake": f"{cell}::int",
    }.get(warehouse.kind, f"cast({cell} as {warehouse.integer})")
    query = f"select {fails} + n as n from ({warehouse.numbers.format(1)}) t"
    request = {"a": {"connection": "w", "query": query}, "b": NOTHING}
    assert "vate" in gate.diff(request)["detail"]
    assert "vate" not in json.dumps(gate.diff(request | hiding))


@pytest.mark.on("trino")
@pytest.mark.parametrize("kind", ["EXTERNAL", "INTERNAL_ERROR", "INSUFFICIENT_RESOURCES"])
def test_no_type_of_trinos_errors_shows_a_hidden_cell(warehouse, gate_with, kind):
    error = {"message": "bad cell 4111", "errorType": kind, "errorName": "X"}
    failed = {"stats": {"state": "FAILED"}, "error": error}
    request = {"a": {"connection": "w", "table": "t"}, "b": NOTHING}
    with HttpRelay(warehouse.port, lambda *_: (200, failed)) as relay:
        gate = gate_with(relay.port)
        assert "4111" not in json.dumps(gate.diff(request | {"redact": ["n"]}))
        assert "bad cell" not in (gate.home / "log").read_text()
        assert "4111" in gate.diff(request)["detail"]


@pytest.mark.on("snowflake")
def test_a_driver_logs_no_cell(gate):
    assert (
        "private" in run(gate, query="select 'private'::int + n as n from range(1) t(n)")["detail"]
    )
    assert "private" not in (gate.home / "log").read_text()


def test_key_files_are_no_sources(tmp_path):
    for name in ["of_a_store.json", "of_a_connection.json"]:
        (tmp_path / name).write_text(service_account(free_port()))
    store = f"""[stores.s]
        url = "gs://lake/"
        endpoint = "http://127.0.0.1:{free_port()}"
        service_account_file = "of_a_store.json" """
    settings = {"kind": "bigquery", "project": "p", "service_account_file": "of_a_connection.json"}
    with Gate(tmp_path, tmp_path, {"w": settings}, store) as gate:
        for name in ["of_a_store.json", "of_a_connection.json"]:
            assert gate.diff({"path_a": name, "b": NOTHING})["code"] == "source_not_allowed"


@pytest.mark.on("postgres", "mysql")
def test_tls_is_verified_when_asked_for(warehouse, gate_with):
    modes = {
        "postgres": ("sslmode=verify-full", "sslrootcert"),
        "mysql": ("ssl-mode=VERIFY_IDENTITY", "ssl-ca"),
    }
    (strict, root), url = modes[warehouse.kind], warehouse.settings(warehouse.port)["url"]
    trusting = f"?{strict}&{root}={os.environ['TEST_CA']}"
    by_name = url.replace("127.0.0.1", "localhost")
    assert gate_with(url=by_name + trusting).rows({"query": "select 1 as n"}) == [{"n": 1}]
    for refused in [url + trusting, f"{by_name}?{strict}"]:
        error = run(gate_with(url=refused), table="t")
        assert (error["retryable"], "certificate" in error["detail"]) == (False, True), error


@pytest.mark.on("duckdb", "snowflake")
def test_a_missing_driver_says_how_to_get_it(gate_with):
    error = run(gate_with(driver="/nowhere/driver.so"), table="t")
    assert "install" in error["detail"] and "`driver`" in error["detail"]


@pytest.mark.on("snowflake")
def test_the_snowflake_driver_never_asks_where_it_runs(gate_with, monkeypatch):
    switch = "SNOWFLAKE_DISABLE_PLATFORM_DETECTION"
    monkeypatch.delenv(switch)
    # With no driver to load, nothing could be called even if this test failed.
    gate = gate_with(driver="/nowhere/driver.so")
    assert f"{switch}=true" in Path(f"/proc/{gate.process.pid}/environ").read_text()
    monkeypatch.setenv(switch, "false")
    assert switch in run(gate_with(driver="/nowhere/driver.so"), table="t")["detail"]


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"kind": "oracle"}, "one of postgres"),
        ({"kind": "postgres"}, "`url` is missing"),
        ({"kind": "postgres", "url": "postgres://u:hunter2@h:x/d"}, "must be like"),
        ({"kind": "postgres", "url": "postgres://h/d?sslmod=hunter2"}, "sslmode"),
        ({"kind": "mysql", "url": "mysql://h/d", "pasword": "hunter2"}, "`pasword` is no setting"),
        ({"kind": "mysql", "url": "mysql://h/d", "max_connections": 0}, "nonzero"),
        ({"kind": "trino", "url": "https://u:hunter2@h", "user": "u"}, "no user"),
        ({"kind": "snowflake", "account": "a", "user": "u"}, "give one of"),
        ({"kind": "bigquery", "service_account_key": "hunter2"}, "JSON file"),
        ({"kind": "databricks", "url": "https://h", "client_secret": "hunter2"}, "`client_id`"),
    ],
)
def test_bad_settings_stop_the_server(settings, says, tmp_path):
    with pytest.raises(SystemExit) as stopped, Gate(tmp_path, tmp_path, {"w": settings}):
        pass
    assert says in str(stopped.value) and "hunter2" not in str(stopped.value)
