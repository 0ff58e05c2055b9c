"""A source compared with its own earlier runs."""

import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest
from service import Service
from waiting import until


class Track:
    def __init__(self, service):
        self.service, self.name = service, uuid.uuid4().hex
        self.route = f"/tracks/{self.name}"

    def submit(self, ids, **request):
        source = {"columns": ["id"], "rows": [[it] for it in ids]}
        return self.service.call("POST", f"{self.route}/runs", {"source": source} | request)[1]

    def run(self, ids, **request):
        return self.service.wait(self.submit(ids, **request))

    def runs(self, field="run"):
        return [run[field] for run in self.service.call("GET", self.route)[1]["runs"]]


@pytest.fixture
def track(service):
    return Track(service)


@pytest.fixture
def own(tmp_path):
    """A server that the test starts, kills and looks into."""
    return Service(Path(os.environ["TEST_BINARY"]), tmp_path, tmp_path / "home")


def snapshots(service):
    return {it.parts[-3] for it in (service.home / "data/results/runs").rglob("*.parquet")}


def against(job):
    return job["result"]["inputs"]["a"]["run"]


def test_the_first_run_is_a_baseline(track):
    job = track.run([1, 2])
    result = job["result"]
    assert (job["track"], job["run"], job["verdict"]) == (track.name, 1, "pass")
    assert (result["outcome"], result["row_count_b"]) == ("baseline", 2)
    assert (result["row_count_a"], result["only_in_b_count"]) == (None, None)
    assert track.service.call("GET", f"/diffs/{job['id']}/result")[1]["outcome"] == "baseline"
    assert Track(track.service).run([1], gate={"min_rows": 2})["verdict"] == "fail"


def test_an_acceptance_can_be_taken_back(track):
    def last_passed():
        return track.service.call("GET", track.route)[1]["last_passed"]

    assert [track.run(ids, gate={})["verdict"] for ids in [[1], [2]]] == ["pass", "fail"]
    assert last_passed() == 1
    track.service.call("POST", f"{track.route}/runs/2/accept")
    assert last_passed() == 2

    for _ in range(2):
        status, run = track.service.call("DELETE", f"{track.route}/runs/2/accept")
        assert (status, run["run"], run["verdict"], run["accepted"]) == (200, 2, "fail", False)
    assert (last_passed(), against(track.run([2], gate={}))) == (1, 1)

    for route, code in [(track.route, "run_not_found"), ("/tracks/absent", "not_found")]:
        status, problem = track.service.call("DELETE", f"{route}/runs/9/accept")
        assert (status, problem["code"]) == (404, code)


def test_taking_an_acceptance_back_restores_no_pruned_run(track):
    track.run([1], gate={}, keep=1)
    track.run([2], gate={})
    track.service.call("POST", f"{track.route}/runs/2/accept")
    track.run([3], gate={})
    assert track.runs() == [3, 2]
    track.service.call("DELETE", f"{track.route}/runs/2/accept")
    assert track.service.call("GET", track.route)[1]["last_passed"] is None


def test_failed_jobs_are_counted_until_the_next_run(track):
    def failed():
        listed = track.service.call("GET", "/tracks?page_size=1000")[1]["items"]
        [in_the_list] = [it for it in listed if it["name"] == track.name]
        alone = track.service.call("GET", track.route)[1]
        assert in_the_list == alone | {"runs": alone["runs"][:1]}
        return alone["failed_since_last_run"]

    track.run([1])
    assert failed() == 0
    for count in [1, 2]:
        assert track.run([1], on=["absent"])["status"] == "failed"
        assert (failed(), track.runs()) == (count, [1])
    assert track.run([2], gate={})["verdict"] == "fail"
    assert failed() == 0


def test_a_retry_cannot_turn_a_bad_load_green(track):
    gate = {"fail": {"only_in_b": "any"}}
    jobs = [track.run(ids, gate=gate) for ids in [[1], [1, 2], [2], [2]]]
    assert [job["verdict"] for job in jobs] == ["pass", "pass", "fail", "fail"]
    assert [against(job) for job in jobs[1:]] == [1, 2, 2]

    status, run = track.service.call("POST", f"{track.route}/runs/4/accept")
    assert (status, run["run"], run["verdict"], run["accepted"]) == (200, 4, "fail", True)
    assert track.run([2], gate=gate)["verdict"] == "pass"
    assert track.runs("accepted") == [False, True, False, False, False]


def test_against_names_a_run(track):
    assert track.run([1], against="previous")["error"]["code"] == "run_not_found"
    track.run([1]), track.run([2])
    assert against(track.run([3])) == 2
    assert against(track.run([3], against=2)) == 2
    assert against(track.run([3], against="last_passed")) == 1
    assert track.run([3], against=9)["error"]["code"] == "run_not_found"
    assert track.runs() == [5, 4, 3, 2, 1]
    assert track.service.call("POST", f"{track.route}/runs/9/accept")[1]["code"] == "run_not_found"


def test_eight_are_kept_and_the_last_that_passed(own):
    with own:
        track = Track(own)
        jobs = [track.run([number]) for number in range(11)]
        assert track.runs() == [11, 10, 9, 8, 7, 6, 5, 4, 1]
        track.run([10], keep=2), track.run([0])
        assert track.runs() == [13, 12]
        until(lambda: snapshots(own) == set(track.runs("job_id")))
        assert own.call("GET", f"/diffs/{jobs[1]['id']}/result")[1]["only_in_a"]["rows"] == [[0]]

        assert own.call("DELETE", track.route)[0] == 204
        assert own.call("GET", track.route)[0] == own.call("DELETE", track.route)[0] == 404
        until(lambda: not snapshots(own))
        assert track.run([1])["run"] == 1


def test_a_run_outlives_its_job_and_is_a_side_of_any_diff(track, service):
    first, _ = track.run([1, 2, 3]), track.run([2, 3, 4, 5])
    service.call("DELETE", f"/diffs/{first['id']}")
    sides = {"a": {"track": track.name, "run": 1}, "b": {"track": track.name, "run": "previous"}}
    sides["b"]["filter"] = [{"column": "id", "op": "<", "value": 5}]
    result = service.diff(sides)
    assert (result["only_in_a"]["rows"], result["only_in_b"]["rows"]) == ([[1]], [[4]])
    sides["a"]["track"] = "absent"
    assert service.diff(sides)["code"] == "run_not_found"


def test_a_changed_schema_is_reported(track, service):
    track.run([1])
    source = {"columns": ["id", "note"], "rows": [[1, "new"]]}
    result = service.diff({"source": source}, f"{track.route}/runs")
    assert result["outcome"] == "schema_only"
    assert [column["name"] for column in result["schema"]["only_in_b"]] == ["note"]


def test_a_job_that_fails_leaves_no_run(track):
    track.run([1])
    assert track.run([2], on=["absent"])["error"]["code"] == "column_not_found"
    assert track.run([2])["run"] == 2


def test_racing_submits_run_in_order(track, service):
    with ThreadPoolExecutor(6) as pool:
        submitted = list(pool.map(lambda size: track.submit(range(size), keep=20), range(1, 13)))
    jobs = sorted(map(service.wait, submitted), key=lambda job: job["id"])
    assert [job["run"] for job in jobs] == list(range(1, 13))
    for earlier, later in zip(jobs, jobs[1:], strict=False):
        assert later["result"]["row_count_a"] == earlier["result"]["row_count_b"]
        assert later["started_at"] >= earlier["finished_at"]


def test_an_idempotency_key_counts_within_its_track(service):
    body, key = {"source": {"columns": ["id"], "rows": []}}, uuid.uuid4().hex
    one, other = Track(service), Track(service)
    ids = [
        service.call("POST", f"{track.route}/runs", body, Idempotency_Key=key)[1]["id"]
        for track in [one, one, other]
    ]
    assert ids[0] == ids[1] != ids[2]


def test_tracks_are_listed_in_pages(own):
    with own:
        tracks = sorted((Track(own) for _ in range(3)), key=lambda it: it.name)
        for track in tracks * 2:
            track.run([1])
        first = own.call("GET", "/tracks?page_size=2")[1]
        last = own.call("GET", f"/tracks?cursor={first['next_cursor']}")[1]
    items = first["items"] + last["items"]
    assert [(it["name"], it["runs"][0]["run"]) for it in items] == [(it.name, 2) for it in tracks]
    assert last["next_cursor"] is None


@pytest.mark.parametrize(
    ("route", "body", "says"),
    [
        ("/tracks/a%2Fb/runs", {"source": {"path": "a.csv"}}, "a track's name"),
        ("/tracks/t/runs", {"path_a": "a.csv"}, "one `source`"),
        ("/tracks/t/runs", {"source": {"path": "a.csv"}, "keep": 0}, "`keep`"),
        ("/tracks/t/runs", {"source": {"path": "a.csv"}, "against": "first"}, "last_passed"),
        ("/diffs", {"path_a": "a.csv", "path_b": "b.csv", "against": 1}, "only for a track"),
    ],
)
def test_a_wrong_request_is_refused(service, route, body, says):
    status, problem = service.call("POST", route, body)
    assert status == 422
    assert says in problem["detail"]


def test_a_crash_leaves_no_half_run(own, tmp_path):
    rows = "select range id, md5(range::text) || md5((-range)::text) v from range(600000)"
    duckdb.sql(f"copy ({rows}) to '{tmp_path}/big.csv'")
    with own:
        job = own.call("POST", "/tracks/big/runs", {"source": {"path": "big.csv"}})[1]
        until(lambda: snapshots(own))
    with own:
        job = own.wait(job)
        assert (job["attempts"], job["run"], job["result"]["row_count_b"]) == (2, 1, 600000)
        until(lambda: not list(own.home.glob("data/results/runs/*/1/*")))
        result = own.diff({"a": {"track": "big", "run": 1}, "path_b": "big.csv", "mode": "ordered"})
    assert result["outcome"] == "identical"


def test_a_quoted_null_that_a_run_has_lost_is_told(service, tmp_path):
    def run(country):
        (tmp_path / "t.csv").write_text(f'"id","country"\n1,{country}\n')
        source = {"path": str(tmp_path / "t.csv"), "read": {"null_values": ["NA"]}}
        return service.diff({"source": source}, "/tracks/namibia/runs")

    assert run('"NA"')["gate"]["verdict"] == "pass"
    assert [it["rule"] for it in run("NA")["gate"]["violations"]] == ["partly_hidden"]
