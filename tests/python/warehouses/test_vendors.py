"""Where each vendor's manual differs from the others'. A relay plays what no server here does."""

import base64
import gzip
import json
import threading

import pyarrow as pa
import pytest
from relays import HttpRelay
from test_protocols import count, is_for_rows


@pytest.mark.on("trino", "bqemulator", "minilake")
def test_a_running_query_outlasts_an_outage(warehouse, gate_with):
    """More failures than a call gets before its query has started."""
    faults = [(503, b"", {"Retry-After": 0})] * 12 + [(200, b"")]

    def intercept(request, forward):
        return faults.pop() if faults and is_for_rows(request) else forward(request)

    with HttpRelay(warehouse.port, intercept) as relay:
        assert (count(gate_with(relay.port), warehouse), faults) == (3, [])
        faults.extend([(503, b"", {"Retry-After": 0})] * 12)
        assert (
            count(gate_with(relay.port, retry_seconds=0), warehouse)["code"] == "source_unavailable"
        )


@pytest.mark.on("databricks")
def test_a_download_that_is_cut_gives_each_row_once(warehouse, gate_with):
    cuts = [3, 12, 200]

    def intercept(request, forward):
        status, body = forward(request)
        if request.path.endswith("/data") and cuts:
            return status, body[: -cuts.pop()], {"Content-Length": len(body)}
        return status, body

    with HttpRelay(warehouse.port, intercept) as relay:
        assert (count(gate_with(relay.port), warehouse), cuts) == (3, [])


@pytest.mark.on("spark")
def test_databricks_takes_raw_strings(gate):
    query = r"with p as (select r'C:\' as path), q as (select ')' as path) select * from q"
    assert gate.rows({"query": query, "cte": "p"}) == [{"path": "C:\\"}]


@pytest.mark.on("trino")
def test_trino_sends_its_newer_types_whole(warehouse, gate_with):
    def intercept(request, forward):
        status, body = forward(request)
        capabilities = request.headers["x-trino-client-capabilities"].split(",")
        assert {"NUMBER", "PARAMETRIC_INTERVAL"} <= set(capabilities)
        body = body.replace(b'"ipaddress"', b'"number"').replace(b"10.0.0.1", b"1.5E+40")
        return status, body.replace(b"00:00:01.500", b"00:00:01.500001")

    query = "select ipaddress '10.0.0.1' as n, interval '1.5' second as span"
    with HttpRelay(warehouse.port, intercept) as relay:
        rows = gate_with(relay.port).rows({"query": query})
    assert rows == [{"n": "15" + "0" * 39, "span": "PT1.500001S"}]


@pytest.mark.on("postgres", "mysql", "duckdb", "trino", "spark", "zetasql")
def test_a_column_with_no_name_is_read_or_asked_for(warehouse, gate):
    side = {"connection": "w", "query": "select count(*) from (select 1 as n) t"}
    result = gate.diff({"a": side, "b": side})
    if warehouse.kind in ["trino", "bigquery"]:
        assert "column 1 of the query has no name" in result["detail"]
        named = side | {"query": "select 1 as _col0, 2 as f0_"}
        result = gate.diff({"a": named, "b": named})
    assert result["outcome"] == "identical"


@pytest.mark.on("zetasql")
def test_a_recursive_query_starts_its_statement(gate):
    query = """with recursive up as (select 1 as n union all select n + 1 from up where n < 3)
        select * from up"""
    side = {"connection": "w", "query": query}
    for way in ["auto", "checksums"]:
        assert gate.diff({"a": side, "b": side, "pushdown": way})["unchanged_count"] == 3


@pytest.mark.on("bigquery")
def test_a_table_that_requires_a_partition_filter_is_read_with_one(warehouse, gate_with):
    warehouse.create("loaded", {"n": "int64"}, [[1]])
    queries = []

    def intercept(request, forward):
        if request.method == "POST" and request.path.split("?")[0].endswith("/jobs"):
            query = json.loads(request.body)["configuration"]["query"]
            queries.append(query)
            partition = b"diffgate_t.`_PARTITIONDATE`"
            if partition + b" = date '2026-03-01'" not in request.body:
                return 400, {
                    "error": {"errors": [{"reason": "invalidQuery", "message": "no filter"}]}
                }
            request.body = request.body.replace(partition, b"date '2026-03-01'")
            request.headers["content-length"] = str(len(request.body))
        return forward(request)

    side = {
        "table": "loaded",
        "filter": [{"column": "_PARTITIONDATE", "op": "=", "value": "2026-03-01"}],
    }
    with HttpRelay(warehouse.port, intercept) as relay:
        assert gate_with(relay.port, maximum_bytes_billed=10**10).rows(side) == [{"n": 1}]
    assert {it["maximumBytesBilled"] for it in queries} == {"10000000000"}


@pytest.mark.on("bigquery")
def test_pages_come_packed_and_several_at_a_time(warehouse, gate_with):
    two_at_once = threading.Barrier(2, timeout=20)
    later = []

    def intercept(request, forward):
        if is_for_rows(request) and "startIndex=0" not in request.path and len(later) < 2:
            later.append(request)
            two_at_once.wait()
        status, body = forward(request)
        assert "gzip" in request.headers["user-agent"]
        return status, gzip.compress(body), {"Content-Encoding": "gzip"}

    query = f"select n, repeat('x', 1000) as pad from ({warehouse.numbers.format(7000)})"
    side = {"connection": "w", "query": query, "order_by": ["n"]}
    rows = {"columns": ["n"], "rows": [[n + 1] for n in range(7000)]}
    with HttpRelay(warehouse.port, intercept) as relay:
        result = gate_with(relay.port).diff({"a": side, "b": rows, "mode": "ordered"})
    assert (result["unchanged_count"], two_at_once.broken, len(later)) == (7000, False, 2)


@pytest.mark.on("snowflake")
def test_a_geography_is_told_from_an_object(warehouse, gate_with):
    def intercept(request, forward):
        if (
            b'to_variant(\\"PLACE\\")' in request.body
            or b'to_variant(diffgate_t.\\"PLACE' in request.body
        ):
            refusal = {"sqlState": "22023", "errorCode": "001007"}
            return 200, {
                "success": False,
                "code": "001007",
                "message": "invalid type",
                "data": refusal,
            }
        request.body = request.body.replace(b'st_asewkt(diffgate_t.\\"PLACE\\")', b"'POINT(1 2)'")
        request.headers["content-length"] = str(len(request.body))
        status, body = forward(request)
        if b"select * from" not in request.body:
            return status, body
        # The emulator calls an object a variant.
        answer, empty = json.loads(body), pa.BufferOutputStream()
        fields = [
            pa.field(it, pa.string(), metadata={"logicalType": "OBJECT"})
            for it in ["PLACE", "TAGS"]
        ]
        pa.ipc.new_stream(empty, pa.schema(fields)).close()
        answer["data"]["rowsetBase64"] = base64.b64encode(empty.getvalue()).decode()
        for column in answer["data"]["rowtype"]:
            column["type"] = "object"
        return status, answer

    warehouse.run("create table places (place object, tags object)")
    warehouse.run("insert into places select parse_json('{}'), parse_json('{\"a\": 1}')")
    with HttpRelay(warehouse.port, intercept) as relay:
        rows = gate_with(relay.port).rows({"table": "places"})
    assert rows == [{"PLACE": "POINT(1 2)", "TAGS": {"a": 1}}]
