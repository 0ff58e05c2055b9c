"""The manual's examples print what it says."""

import json
import os
import shutil
from pathlib import Path

import pytest
from manual import check_examples
from service import Service


@pytest.mark.skipif(not shutil.which("jq"), reason="jq is not installed")
@pytest.mark.parametrize(
    "page", ["../README.md", "gates.md", "fixing.md", "tracks.md", "uploads.md"]
)
def test_examples(page, tmp_path):
    with Service(Path(os.environ["TEST_BINARY"]), tmp_path, tmp_path / "home") as service:
        check_examples(page, tmp_path, service.address)


def test_the_examples_of_the_docs_page_run_twice(service):
    document = service.call("GET", "/openapi.json")[1]
    run = document["paths"]["/tracks/{name}/runs"]["post"]
    assert not any(
        "example" in json.dumps(it) for it in run["parameters"] if it["name"] == "Idempotency-Key"
    )
    examples = {
        "/diffs": document["components"]["schemas"]["DiffRequest"]["examples"][0],
        "/tracks/example/runs": run["requestBody"]["content"]["application/json"]["example"],
    }
    for route, body in [*examples.items()] * 2:
        assert "summary" in service.diff(body, route)


def test_an_idempotency_key_is_the_same_in_quotes(service):
    side = {"columns": ["id"], "rows": [[1]]}
    keys = ['say "a"', r'"say \"a\""', '"other"']
    ids = [
        service.call("POST", "/diffs", {"a": side, "b": side}, Idempotency_Key=it)[1]["id"]
        for it in keys
    ]
    assert ids[0] == ids[1] != ids[2]
