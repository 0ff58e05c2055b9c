"""What a list of jobs can be narrowed to, and what names a job's subject and its repeated keys."""

import uuid

import pytest


def ids(*values):
    return {"columns": ["id"], "rows": [[it] for it in values]}


def run(service, request, route="/diffs"):
    return service.wait(service.call("POST", route, request)[1])["id"]


def listed(service, query, field="id"):
    status, page = service.call("GET", f"/diffs?{query}")
    assert status == 200, page
    return [job[field] for job in page["items"]]


@pytest.fixture
def name():
    return uuid.uuid4().hex


def test_failing_keeps_failed_jobs_and_failed_gates(service, name):
    same = {"a": ids(1), "b": ids(1), "labels": {"test": name}}
    passed = run(service, same)
    warned = run(service, same | {"b": ids(2), "gate": {"warn": {"different": 0}}})
    differed = run(service, same | {"b": ids(2)})
    broke = run(service, same | {"on": ["absent"]})
    mine = f"label=test:{name}"
    assert listed(service, f"{mine}&failing=true") == [broke, differed]
    assert listed(service, f"{mine}&failing=true&status=succeeded") == [differed]
    assert listed(service, f"{mine}&failing=false") == [broke, differed, warned, passed]
    assert service.call("GET", "/diffs?failing=perhaps")[0] == 422


def test_track_keeps_the_jobs_of_one_track(service, name):
    baseline = run(service, {"source": ids(1)}, f"/tracks/{name}/runs")
    broke = run(service, {"source": ids(1), "on": ["absent"]}, f"/tracks/{name}/runs")
    run(service, {"source": ids(1)}, f"/tracks/{name}-other/runs")
    assert listed(service, f"track={name}") == [broke, baseline]
    assert listed(service, f"track={name}&failing=true") == [broke]
    assert listed(service, f"track={name}-absent") == []


def test_a_summary_says_what_is_compared_and_holds_no_cell(service, tmp_path):
    old, new = tmp_path / "old.csv", tmp_path / "new.csv"
    old.write_text("id\n1\n")
    new.write_text("id\n2\n")
    files = run(service, {"path_a": str(old), "path_b": str(new)})
    assert listed(service, f"id={files}", "subject") == [f"{old} against {new}"]

    inline = run(service, {"a": ids("a secret"), "path_b": str(new)})
    [subject] = listed(service, f"id={inline}", "subject")
    assert subject.endswith(f" against {new}") and "secret" not in subject


def test_repeated_keys_are_named_only_under_a_limit(service):
    def keys(**options):
        sides = {"a": ids(1, 1, 2), "b": ids(*range(12), *range(12), 0)}
        return service.diff(sides | {"on": ["id"]} | options)["keys"]

    assert (keys()["duplicates_b"], keys().get("repeated", [])) == (13, [])
    for level in ["fail", "warn"]:
        assert keys(gate={level: {"duplicate_keys": 0}})["repeated"] == [
            {"side": "a", "key": {"id": 1}, "rows": 2},
            {"side": "b", "key": {"id": 0}, "rows": 3},
            *({"side": "b", "key": {"id": it}, "rows": 2} for it in range(1, 10)),
        ]
    hidden = keys(gate={"fail": {"duplicate_keys": 0}}, redact=["id"])
    assert (hidden["duplicates_b"], hidden.get("repeated", [])) == (13, [])
