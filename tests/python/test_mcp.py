"""The tools, through the official client, over HTTP and over stdio."""

import asyncio
import contextlib
import json
import os
import re
import shutil
import socket
from pathlib import Path

import httpx2
import jsonschema
import pytest
from manual import DOCS
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from service import Service
from waiting import until

BINARY = Path(os.environ["TEST_BINARY"])
ORDERS = {"path_a": "orders_monday.csv", "path_b": "orders_tuesday.csv", "on": ["id"]}
SUMMARY = "+3 added, -1 removed, ~2 changed, 10 unchanged"
READING = ["list_db_connections", "get_diff", "get_diff_rows"]
CONFIG = """[keys.agent]\ntoken = "agent"\n[keys.reader]\ntoken = "reader"\naccess = "read"
[connections.w]\nkind = "postgres"\nurl = "postgres://user:secret@127.0.0.1:1/db"\n"""


@pytest.fixture
def root(tmp_path):
    shutil.copytree(DOCS / "samples", tmp_path / "root")
    (tmp_path / "diffgate.toml").write_text(CONFIG)
    return tmp_path / "root"


def serve(root, *flags):
    service = Service(
        BINARY, root, root.parent / "home", f"--config={root.parent}/diffgate.toml", *flags
    )
    service.token = "agent"
    return service


@contextlib.asynccontextmanager
async def over_http(service, token="agent", mode="auto"):
    async with httpx2.AsyncClient(
        headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=90
    ) as http:
        transport = streamable_http_client(f"http://{service.address}/mcp", http_client=http)
        async with Client(transport, mode=mode) as client:
            yield client


def over_stdio(root, *flags, mode="auto"):
    arguments = ["mcp", f"--config={root.parent}/diffgate.toml", *flags]
    (root.parent / "tmp").mkdir(exist_ok=True)
    variables = {"TMPDIR": str(root.parent / "tmp")}
    return Client(
        StdioServerParameters(command=str(BINARY), args=arguments, cwd=root, env=variables),
        mode=mode,
    )


@pytest.fixture(params=["http-auto", "http-legacy", "stdio-auto", "stdio-legacy"])
def session(request, root):
    """Runs a coroutine function with a client."""
    transport, mode = request.param.split("-")

    async def run(work):
        with serve(root) if transport == "http" else contextlib.nullcontext() as service:
            async with (
                over_http(service, mode=mode)
                if service
                else over_stdio(root, "--root=.", mode=mode) as client
            ):
                await work(client)
        assert not list(root.parent.glob("tmp/*"))

    return lambda work: asyncio.run(run(work))


async def call(client, tool, arguments, is_error=False, **more):
    result = await client.call_tool(tool, arguments, **more)
    assert bool(result.is_error) == is_error, result
    assert len(result.model_dump_json().encode()) < 100_000
    return result.structured_content | {"text": result.content[0].text}


def test_the_tools_do_what_they_describe(session):
    async def work(client):
        tools = {it.name: it for it in (await client.list_tools()).tools}
        assert list(tools) == ["diff_tables", "compare_schemas", *READING]
        schema = tools["diff_tables"].input_schema
        assert list(schema["properties"])[:4] == ["path_a", "path_b", "mode", "on"]
        examples = re.findall(r'(\{"path_a".*?\})\. ', tools["diff_tables"].description)
        assert len(examples) == 2
        for example in [*map(json.loads, examples), {"a": {"upload": ["x"]}, "tolerance": 0.5}]:
            jsonschema.validate(example, schema)
        for tool in tools.values():
            jsonschema.Draft202012Validator.check_schema(tool.input_schema)

        result = await call(client, "diff_tables", ORDERS)
        assert (result["summary"], result["truncated"]) == (SUMMARY, False)
        assert result["text"].startswith(SUMMARY) and len(result["only_in_b"]["rows"]) == 3
        assert await call(client, "get_diff", {"job_id": result["job_id"]}) == result
        loose = await call(
            client, "diff_tables", ORDERS | {"tolerance": 9.5, "redact": ["customer"]}
        )
        assert "Ginkgo" in json.dumps(result) and "Ginkgo" not in json.dumps(loose)
        assert [it["changed_count"] for it in loose["columns"]] == [0, 2, 0]

        sides = {
            "path_a": "orders_monday.csv",
            "b": {"path": "orders_tuesday.csv", "exclude": ["total"]},
        }
        schemas = await call(client, "compare_schemas", sides)
        assert (schemas["identical"], [it["name"] for it in schemas["only_in_a"]]) == (
            False,
            ["total"],
        )
        connections = await call(client, "list_db_connections", {})
        assert connections["items"][0]["name"] == "w" and "secret" not in json.dumps(connections)

        for tool, arguments, code, words in [
            ("diff_tables", ORDERS | {"tolerence": 1}, "invalid_request", "`tolerance`"),
            ("diff_tables", ORDERS | {"on": ["Key"]}, "column_not_found", "customer"),
            ("diff_tables", ORDERS | {"path_a": "../diffgate.toml"}, "source_not_allowed", "root"),
            ("compare_schemas", ORDERS, "invalid_request", "takes only"),
            ("get_diff", {"job_id": "7"}, "invalid_request", "job_id"),
            (
                "get_diff_rows",
                {"job_id": result["job_id"], "kind": "added"},
                "invalid_request",
                "only_in_b",
            ),
        ]:
            problem = await call(client, tool, arguments, is_error=True)
            assert (problem["code"], words in problem["detail"]) == (code, True), problem

    session(work)


def test_answers_are_cut_and_say_so(root):
    (root / "long.csv").write_text("id,v\n" + "".join(f"{n},{'é' * 500}\n" for n in range(600)))
    (root / "none.csv").write_text("id,v\n")
    (root / "wide.csv").write_text(
        "".join(",".join(f"{it}{n:030}" for n in range(3000)) + "\n" for it in "c0")
    )

    async def work():
        async with over_stdio(root) as client:
            result = await call(client, "diff_tables", {"path_a": "long.csv", "path_b": "none.csv"})
            assert (
                result["truncated"]
                and 0 < len(result["only_in_a"]["rows"]) < result["only_in_a_count"]
            )
            ids, page = [], {"job_id": result["job_id"], "kind": "only_in_a", "page_size": 1000}
            while not ids or page["cursor"]:
                rows = await call(client, "get_diff_rows", page)
                ids += [int(it["a"]["id"]) for it in rows["items"]]
                page["cursor"] = rows["next_cursor"]
            assert ids == list(range(600))
            wide = await call(client, "diff_tables", {"path_a": "wide.csv", "path_b": "wide.csv"})
            assert (wide["outcome"], wide["truncated"], "schema" in wide["left_out"]) == (
                "identical",
                True,
                True,
            )

    asyncio.run(work())


def test_a_read_key_has_only_the_tools_that_read(root):
    async def work(service):
        job = service.wait(service.call("POST", "/diffs", ORDERS)[1])
        async with over_http(service, "reader") as client:
            assert [it.name for it in (await client.list_tools()).tools] == READING
            assert (await call(client, "get_diff", {"job_id": job["id"]}))["summary"] == SUMMARY
            assert (await call(client, "diff_tables", ORDERS, is_error=True))["code"] == "forbidden"

    with serve(root) as service:
        asyncio.run(work(service))
        service.token = "wrong"
        assert service.call("POST", "/mcp", {})[0] == 401


async def cancelled_job(client, arguments):
    """Cancels a call after two reports of its progress, which give its job."""
    reports = asyncio.Queue()

    async def on_progress(progress, total, message):
        reports.put_nowait((progress, message))

    task = asyncio.create_task(
        client.call_tool("diff_tables", arguments, progress_callback=on_progress)
    )
    (first, message), (second, _) = [await asyncio.wait_for(reports.get(), 30) for _ in range(2)]
    assert first < second
    task.cancel()
    return re.match("Job (.*?):", message)[1]


def test_a_long_job_reports_progress_and_ends_with_a_cancelled_call(root):
    async def work(service):
        async with over_http(service) as client:
            waiting = await call(client, "diff_tables", ORDERS | {"wait_seconds": 0})
            assert waiting["status"] == "queued" and waiting["job_id"] in waiting["text"]
            job = await cancelled_job(client, ORDERS)
            await asyncio.to_thread(
                until, lambda: service.call("GET", f"/diffs/{job}")[1]["status"] == "cancelled"
            )
        assert service.call("GET", f"/diffs/{waiting['job_id']}")[1]["status"] == "queued"

    with serve(root, "--workers=0") as service:
        asyncio.run(work(service))


def test_a_call_is_cancelled_on_stdio_too(root):
    async def work():
        async with over_stdio(root) as client:
            job = await cancelled_job(
                client, {"path_a": "orders_monday.csv", "b_db": {"connection": "w", "table": "t"}}
            )
            assert (await call(client, "get_diff", {"job_id": job}, is_error=True))[
                "code"
            ] == "cancelled"

    # A database that never answers.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        config = CONFIG.replace(":1/", f":{silent.getsockname()[1]}/")
        (root.parent / "diffgate.toml").write_text(config)
        asyncio.run(work())


def test_the_manuals_settings_start_it(root):
    settings = json.loads(
        re.findall(r"```json\n(.*?)```", (DOCS / "agents.md").read_text(), re.DOTALL)[0]
    )
    own = settings["mcpServers"]["diffgate"]

    async def work():
        path = {"PATH": str(BINARY.parent)}
        async with Client(StdioServerParameters(**own, cwd=root, env=path)) as client:
            assert (await call(client, "diff_tables", ORDERS))["summary"] == SUMMARY

    asyncio.run(work())
