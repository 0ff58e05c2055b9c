"""A track's snapshot keeps what `read` has made of a cell."""

import json
import uuid

import pytest
from spelled import BERLIN, NOON, times, utc

# A `read`, a cell, the next run's other cell, and the value of the first.
KEPT = [
    ({"formats": {"v": "%j/%Y %Hh%M"}} | BERLIN, "093/2026 15h05", "093/2026 13h05", NOON),
    (BERLIN, "2026-04-03 15:05", "2026-04-03 13:05", NOON),
    (BERLIN, "2026-04-03", "2026-04-02", "date '2026-04-03'"),
    (BERLIN, "2026-04-03", "2026-04-02", utc("2026-04-02 22:00")),
    (BERLIN | {"day_first": True}, "03/04/2026 15:05", "04/03/2026 15:05", NOON),
    ({"formats": {"v": "%s%3f"}}, "1775221500000", "1775221500001", NOON),
    ({"formats": {"v": "%s%3f"}}, "1500", "1501", "interval '1.5 seconds'"),
    ({"formats": {"v": "base64"}}, "AP8=", "AP4=", "unhex('00ff')"),
    ({"formats": {"v": "literal"}}, "{1,NULL}", "{1,2}", "[1, null]"),
    ({"formats": {"v": "literal"}}, "b'a\\x00'", "b'a\\x01'", "unhex('6100')"),
]


@pytest.fixture
def track(service):
    name = uuid.uuid4().hex

    def run(source):
        result = service.diff({"source": source, "on": ["id"]}, f"/tracks/{name}/runs")
        assert "code" not in result, result["detail"]
        return result["changed_count"]

    return run, {"track": name, "run": 1}


@pytest.mark.parametrize(("read", "cell", "other", "value"), KEPT, ids=json.dumps)
def test_a_track_keeps_what_was_read(side, same, track, read, cell, other, value):
    run, first = track
    assert [run(side.text(it, **read)) for it in [cell, cell, other, other]] == [None, 0, 1, 0]
    assert same(first, side.text(cell, **read)) == [True]
    assert same(side.text(cell, **read), side.typed(value)) == [True]
    assert same(first, side.typed(value)) == [True]


@pytest.mark.parametrize("kind", ["untyped", "text", "timestamp"])
def test_a_track_moves_a_time_once(side, same, track, kind):
    run, first = track
    local = ["2026-04-03 15:05:00", "2026-03-29 02:30:00"]
    assert [run(times(side, kind, local, **BERLIN)) for _ in range(2)] == [None, 0]
    assert same(first, side.typed(NOON, "timestamp '2026-03-29 02:30'")) == [True, False]
    assert run(times(side, kind, local, time_zone="Asia/Tokyo")) == 2 * (kind != "text")
