"""Suites of files: folders, workbooks and SQLite, through the server and the command line."""

import contextlib
import gzip
import json
import os
import sqlite3
import subprocess

import duckdb
import openpyxl
import pytest

SAME = "id,name\n1,Alder\n2,Birch\n"
CHANGED = "id,name\n1,Alder\n2,Cedar\n"
KEYLESS = "kind,size,seen\nx,1,{0}\nx,1,{0}\ny,2,{0}\n"


@pytest.fixture
def folders(tmp_path):
    """Writes the files of both sides, and gives a request for them."""

    def write(a, b, /, **request):
        for side, files in [("a", a), ("b", b)]:
            (tmp_path / side).mkdir(exist_ok=True)
            for name, content in files.items():
                (path := tmp_path / side / name).parent.mkdir(exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return {side: {"path": f"{tmp_path.name}/{side}"} for side in "ab"} | request

    return write


def states(suite):
    return {name: table["state"] for name, table in suite["tables"].items()}


def report(service, suite, format="markdown"):
    return service.call("GET", f"/suites/{suite['id']}/report?format={format}")[1].decode()


def run(folder, *arguments):
    command = [os.environ["TEST_BINARY"], *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_folders_pair_by_name_and_the_worst_comes_first(service, folders, tmp_path):
    request = folders(
        {"Order Lines.csv": SAME, "people.csv": SAME, "lost.csv": SAME, "parts.csv": SAME},
        {"order_lines.csv.gz": gzip.compress(SAME.encode()), "people.csv": CHANGED, "new.csv": SAME}
        | {"_SUCCESS": "", ".DS_Store": "x", "parts/_SUCCESS": ""},
    )
    duckdb.sql(f"copy (from '{tmp_path}/a/parts.csv') to '{tmp_path}/b/parts/0.parquet'")
    suite = service.suite(request)
    assert (suite["status"], suite["verdict"]) == ("succeeded", "fail")
    assert suite["summary"] == "2 match, 1 differ, 1 missing, 1 only in B"
    assert list(states(suite).items()) == [
        ("lost", "only_in_a"),
        ("people", "fail"),
        ("new", "only_in_b"),
        ("Order Lines", "pass"),
        ("parts", "pass"),
    ]
    assert service.tables(suite, page_size=2) == list(suite["tables"].values())
    people = suite["tables"]["people"]
    job = service.job_of(people)
    assert (people["on"], people["summary"]) == (["id"], job["result"]["summary"])
    assert job["labels"] == {"suite": suite["id"], "table": "people"}
    assert service.diff(job["request"])["changed_count"] == 1
    assert report(service, suite).startswith(f"### diffgate: {suite['summary']}\n")
    assert service.call("GET", f"/diffs/{suite['id']}")[0] == 404
    assert service.call("GET", f"/suites/{job['id']}")[0] == 404


@pytest.mark.parametrize(
    ("a", "b", "fields", "verdict", "wanted"),
    [
        ({}, {}, {}, "fail", {}),
        (["t"], ["t"], {"exclude": ["T*"]}, "fail", {}),
        (["t"], ["t"], {"tables": {"t": {"skip": True}}}, "fail", {"t": "skipped"}),
        (
            ["t", "u"],
            ["t"],
            {"missing": {"only_in_a": "warn"}},
            "warn",
            {"t": "pass", "u": "only_in_a"},
        ),
        (
            ["t"],
            ["t", "u"],
            {"missing": {"only_in_b": "ignore"}},
            "pass",
            {"t": "pass", "u": "only_in_b"},
        ),
        (["t", "u"], ["t"], {"include": ["t"]}, "pass", {"t": "pass"}),
        (["t"], ["t"], {"include": ["t", "typo"]}, "fail", {"t": "pass", "typo": "error"}),
        (
            ["t"],
            ["t"],
            {"tables": {"typo": {"on": ["id"]}}},
            "fail",
            {"t": "pass", "typo": "error"},
        ),
        (["t"], ["sales"], {"tables": {"t": {"name_b": "sales"}}}, "pass", {"t": "pass"}),
        (["t"], ["t"], {"tables": {"t": {"on": ["absent"]}}}, "fail", {"t": "error"}),
        (
            ["a_b", "A-B"],
            ["ab"],
            {},
            "fail",
            {"a_b": "only_in_a", "A-B": "only_in_a", "ab": "only_in_b"},
        ),
    ],
)
def test_what_is_chosen_and_what_it_does_to_the_verdict(
    service, folders, a, b, fields, verdict, wanted
):
    suite = service.suite(
        folders(*({f"{name}.csv": SAME for name in side} for side in (a, b)), **fields)
    )
    assert (suite["verdict"], states(suite)) == (verdict, wanted)
    assert {state: n for state, n in suite["counts"].items() if n} == {
        state: list(wanted.values()).count(state) for state in wanted.values()
    }
    assert all(
        name in report(service, suite, format) for name in a for format in ("html", "markdown")
    )


def test_one_bad_table_hides_no_other(service, folders):
    a = {"twice.csv": SAME, "twice.jsonl": "{}", "broken.parquet": "PAR1", "good.csv": SAME}
    suite = service.suite(folders(a, {"twice.csv": SAME, "broken.csv": SAME, "good.csv": SAME}))
    assert states(suite) == {"twice": "error", "broken": "error", "good": "pass"}
    assert service.job_of(suite["tables"]["broken"])["error"]["code"] == "source_unreadable"


def test_options_fit_each_table(service, folders):
    a = {
        "keyed.csv": "Id,Total,Seen\n1,1.00,x\n2,1.00,x\n",
        "keyless.csv": KEYLESS.format(1),
        "plain.csv": SAME,
    }
    b = {
        "keyed.csv": "id,total,seen\n1,1.01,y\n2,1.00,y\n",
        "keyless.csv": KEYLESS.format(2),
        "plain.csv": SAME,
    }
    options = {
        "ignore_columns": ["SEEN"],
        "column_rules": {"total": {"tolerance": 0.05}},
        "ignore_case": True,
    }
    suite = service.suite(folders(a, b, options=options))
    assert states(suite) == dict.fromkeys(["keyed", "keyless", "plain"], "pass")
    keyless = suite["tables"]["keyless"]
    assert (keyless["on"], keyless["dropped"]) == (None, ["ignore_case"])
    assert service.job_of(keyless)["request"]["a"]["exclude"] == ["seen"]
    assert "ignore_case" in report(service, suite).split("**Compared**")[0]


def test_a_dropped_limit_lets_no_row_through(service, folders):
    gate = {"fail": {"changed": 0, "different": "any"}}
    request = folders(
        {"t.csv": KEYLESS.format(1)}, {"t.csv": KEYLESS.format(2)}, options={"gate": gate}
    )
    table = service.suite(request)["tables"]["t"]
    assert (table["state"], table["dropped"]) == ("fail", ["gate.fail"])


def test_redacted_values_show_nowhere_and_a_misspelled_name_stops_all(service, folders):
    a = {"cards.csv": "id,Card No\n1,s3cret-a\n", "people.csv": SAME}
    b = {"cards.csv": "id,card_no\n1,s3cret-b\n", "people.csv": SAME}
    hiding = {
        "redact": ["cardno"],
        "a": {"filter": [{"column": "card no", "op": "!=", "value": "s3cret-c"}]},
    }
    suite = service.suite(folders(a, b, options=hiding))
    assert states(suite) == {"cards": "fail", "people": "pass"}
    jobs = [f"/diffs/{table['job_id']}" for table in suite["tables"].values()]
    seen = [service.call("GET", job + route)[1] for job in jobs for route in ("", "/result")]
    assert "s3cret" not in str(
        [suite, seen, report(service, suite), report(service, suite, "html")]
    )

    suite = service.suite(folders(a, b, options={"redact": ["cart_no"]}))
    assert (suite["status"], suite["error"]["code"], suite["tables"]) == (
        "failed",
        "column_not_found",
        {},
    )
    assert service.call("GET", f"/suites/{suite['id']}/report")[0] == 409


@pytest.mark.parametrize(
    "options",
    [
        {"gate": {"fail": {"changed": "any", "columns": {"size": 0}}}},
        {"b": {"select": ["id", "size"]}},
        {"redact": ["size"]},
    ],
)
def test_a_name_that_guards_must_be_in_some_table(service, folders, options):
    request = folders({"t.csv": SAME}, {"t.csv": CHANGED}, options=options, include=["t"])
    assert service.suite(request)["error"]["code"] == "column_not_found"
    folders({"left_out.csv": KEYLESS}, {})
    assert service.suite(request)["status"] == "succeeded"


def test_hidden_values_stay_hidden(service, folders):
    request = folders({"_t.csv": SAME}, {"_t.csv": CHANGED}, options={"store_rows": False})
    suite = service.suite(request | {"tables": {"_t": {"store_rows": True}}})
    assert states(suite) == {"_t": "fail"} and "Cedar" not in report(service, suite)
    folders({"card=s3cret/0.csv": SAME}, {})
    suite = service.suite(request)
    assert suite["status"] == "failed" and "s3cret" not in str(suite)


def test_a_workbook_against_a_sqlite_file(service, tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Price List"
    for sheet, last in [(book.active, 2), (book.create_sheet("Stock"), 3)]:
        for row in [["id", "n"], [1, 1], [2, last]]:
            sheet.append(row)
    book.save(tmp_path / "shop.xlsx")
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as link:
        link.executescript("""
            create table price_list (id integer primary key autoincrement, n integer);
            create table stock (id integer, n integer primary key);
            insert into price_list values (1, 1), (2, 2);
            insert into stock values (1, 1), (2, 2)""")
    suite = service.suite(
        {"a": {"path": f"{tmp_path.name}/shop.xlsx"}, "b": {"path": f"{tmp_path.name}/shop.db"}}
    )
    assert states(suite) == {"Price List": "pass", "Stock": "fail"}
    assert suite["tables"]["Stock"]["on"] == ["n"]

    (tmp_path / "shop.db").unlink()
    folder, picked = {"path": tmp_path.name}, {side: {"table": "Stock"} for side in "ab"}
    assert states(service.suite({"a": folder, "b": folder, "tables": {"shop": picked}})) == {
        "shop": "pass"
    }


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"b": None}, "/b"),
        ({"a": {"path": "x", "connection": "y"}}, "/a"),
        ({"a": {"connection": "absent"}}, "/a/connection"),
        ({"a": {"path": "../x"}}, "/a/path"),
        ({"options": {"tolerance": -1}}, "/options/tolerance"),
        ({"options": {"path_a": "x"}}, "/options/path_a"),
        ({"options": {"tolerence": 1}}, "/options/tolerence"),
        ({"tables": {"a/b": {"limit": "x"}}}, "/tables/a~1b/limit"),
        ({"include": ["[x"]}, "/include/0"),
        ({"notify": ["absent"]}, "/notify/0"),
    ],
)
def test_a_wrong_request_is_refused_at_once(service, folders, fields, pointer):
    assert [it["pointer"] for it in service.suite(folders({}, {}, **fields))["errors"]] == [pointer]


def test_names_stay_text_and_a_long_report_fits_a_comment(service, folders):
    names = [f"<b>@all {'x' * 150} {n}" for n in range(150)]
    a = {f"{name}.csv": SAME for name in names} | {
        f"lost {'y' * 200} {n}.csv": SAME for n in range(400)
    }
    suite = service.suite(folders(a, {f"{name}.csv": CHANGED for name in names}))
    comment, page = report(service, suite), report(service, suite, "html")
    assert len(comment.encode()) < 65_536
    assert "150 differ, 400 missing" in comment and "more, which the HTML report lists" in comment
    assert "<b>" not in page and page.count("&lt;b&gt;@all") >= 150


def test_the_command_gives_what_the_server_gives(service, folders, tmp_path):
    request = folders({"t.csv": SAME, "u.csv": SAME}, {"t.csv": CHANGED, "u.csv": SAME})
    done = run(
        tmp_path.parent,
        "suite",
        request["a"]["path"],
        request["b"]["path"],
        "--json",
        "--report",
        tmp_path / "r.md",
    )
    suite, printed = service.suite(request), json.loads(done.stdout)
    assert (done.returncode, printed["counts"]) == (1, suite["counts"])
    assert printed["tables"] == [table | {"job_id": None} for table in suite["tables"].values()]
    assert (tmp_path / "r.md").read_text() == report(service, suite)

    (tmp_path / "more.json").write_text('{"options": {"ignore_columns": ["name"]}}', "utf-16")
    done = run(tmp_path, "suite", "a", "b", "--request", "@more.json")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "PASS: 2 match")

    done = run(tmp_path, "suite", "a", "absent", "--report", "r.md")
    assert (done.returncode, "absent" in done.stderr, (tmp_path / "r.md").read_text()) == (
        2,
        True,
        "",
    )
    assert ".md or .html" in run(tmp_path, "suite", "a", "b", "--report", "r.pdf").stderr


def test_a_diff_writes_its_reports(folders, tmp_path):
    folders({"t.csv": SAME}, {"t.csv": CHANGED})
    done = run(
        tmp_path, "diff", "a/t.csv", "b/t.csv", "--on", "id", "--report=r.md", "--report=r.html"
    )
    assert done.returncode == 1
    assert all("Cedar" in (tmp_path / name).read_text() for name in ("r.md", "r.html"))
