"""Suites, through both clients."""

import asyncio
import pickle

import diffgate
import pytest
from support import TOKEN, write_exports


def test_a_failed_suite_names_its_worst_tables(server):
    request = write_exports(server)
    for number in range(1001):
        (server.root / f"exported/new_{number}.csv").touch()
    with diffgate.Client(server.url, TOKEN) as client:
        suite = client.wait(client.submit_suite(request))
        assert suite == client.get_suite(suite.id) == client.get(suite) == client.cancel(suite)
        tables = list(client.tables(suite.id))
        assert client.get(tables[0]["job_id"]).counts["changed_count"] == 1
        assert suite.summary in client.report(suite)
    assert (len(tables), suite.counts["only_in_b"]) == (1003, 1001)
    with pytest.raises(diffgate.GateFailed) as failed:
        suite.raise_for_verdict()
    lines = str(pickle.loads(pickle.dumps(failed.value))).splitlines()
    assert lines[:2] + lines[-2:] == [
        "The gate's verdict is fail: 1 match, 1 differ, 1001 only in B",
        "  fail: customers: +0 added, -0 removed, ~1 changed, 0 unchanged",
        "  and 992 more",
        f"See {server.url}/#/suites/{suite.id}",
    ]


def test_a_suite_that_cannot_be_listed_has_no_verdict(server):
    async def run():
        async with diffgate.AsyncClient(server.url, TOKEN) as client:
            suite = await client.wait(
                await client.submit_suite({"a": {"path": "x"}, "b": {"path": "y"}})
            )
            assert [table async for table in client.tables(suite)] == []
            return await client.get_suite(suite.id)

    with pytest.raises(diffgate.JobFailed, match="source_not_found"):
        asyncio.run(run()).raise_for_verdict()
