"""The manual's examples print what it says."""

import json
import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from manual import DOCS, anchors_of, check_examples, prose_of
from service import Service

WALKTHROUGHS = sorted(f"walkthroughs/{it.name}" for it in DOCS.glob("walkthroughs/*.md"))
REFERENCE = [
    "causes",
    "files",
    "fixing",
    "gates",
    "jobs",
    "requests",
    "results",
    "tracks",
    "uploads",
    "values",
]


@pytest.mark.parametrize("page", ["../README.md", *WALKTHROUGHS, *(f"{it}.md" for it in REFERENCE)])
def test_examples(page, tmp_path):
    for program in ["jq", "sqlite3"]:
        if f"{program} " in (DOCS / page).read_text() and not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    with Service(Path(os.environ["TEST_BINARY"]), tmp_path, tmp_path / "home") as service:
        check_examples(page, tmp_path, service.address)


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [DOCS.parent / "README.md", *DOCS.rglob("*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


@pytest.mark.parametrize(
    ("row", "delimiter"),
    [
        ("A comma-delimited file", ","),
        ("A semicolon-delimited file", ";"),
        ("A file with another delimiter", "\t"),
        ("A file with another delimiter", "|"),
    ],
)
def test_the_table_of_decimal_marks(service, tmp_path, row, delimiter):
    (tmp_path / "a.csv").write_text(f"id{delimiter}n\n1{delimiter}1.234\n2{delimiter}1.234\n")
    # Row 1 of each partner is a little over one, and row 2 over a thousand.
    (tmp_path / "comma.csv").write_text("id;n\n1;1,2340\n2;1234,0\n")
    (tmp_path / "point.csv").write_text("id;n\n1;1.2340\n2;1234.0\n")
    with closing(sqlite3.connect(tmp_path / "typed.db")) as link:
        link.executescript(
            "create table t (id integer, n real); insert into t values (1, 1.234), (2, 1234)"
        )

    def reading(partner):
        sides = {"path_a": str(tmp_path / "a.csv"), "path_b": str(tmp_path / partner)}
        result = service.diff(sides | {"on": ["id"]})
        if "code" in result:
            return f"`{result['code']}`"
        [changed] = result["changed"]
        return ["Is 1234", "Has a decimal point"][changed["row_a"]]

    cells = [row, *map(reading, ["comma.csv", "point.csv", "typed.db"])]
    assert f"| {' | '.join(cells)} |" in (DOCS / "values.md").read_text()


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
