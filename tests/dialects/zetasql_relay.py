"""ZetaSQL, behind the part of BigQuery's REST API that the connector and the tests use.

A job has ended by the time its request is answered, so there is never one to cancel.
"""

import re

import zetasql_engine as engine
from rest import Refusal, serve
from zetasql.core.exceptions import ServerError
from zetasql_json import declared_field, field, record

COMMENTS_AND_QUOTES = r"""(?s)(?:--|#)[^\n]*|/\*.*?\*/|('''|\"\"\"|['"`])(?:\\.|.)*?\1"""
jobs = {}


def refusal(status, reason, message):
    error = {"code": status, "message": message, "errors": [{"reason": reason, "message": message}]}
    return Refusal(status, {"error": error})


def find(within, name, what):
    if name not in within:
        raise refusal(404, "notFound", f"Not found: {what} {name}")
    return within[name]


def fields_of(columns):
    return [field(it.name or f"f{nth}_", it.type) for nth, it in enumerate(columns)]


def check_recursion(sql):
    """ZetaSQL allows it in a subquery."""
    code = re.sub(COMMENTS_AND_QUOTES, " ", sql).strip()
    if any(it.start() for it in re.finditer(r"(?i)\bwith\s+recursive\b", code)):
        raise ValueError("WITH RECURSIVE is only allowed at the top level of the statement")


def insert_job(request):
    reference, configuration = request.body["jobReference"], request.body["configuration"]
    sql, is_dry = configuration["query"]["query"], configuration.get("dryRun")
    dataset = (configuration["query"].get("defaultDataset") or {}).get("datasetId")
    if reference.get("jobId") in jobs:
        raise refusal(409, "duplicate", f"Already Exists: Job {reference['jobId']}")
    reference = {name: it for name, it in reference.items() if it} | {"location": "US"}
    job = {"jobReference": reference, "status": {"state": "DONE"}}
    try:
        check_recursion(sql)
        columns, rows = (
            (engine.describe(sql, dataset), []) if is_dry else engine.select(sql, dataset)
        )
        fields = fields_of(columns)
        rows = [record(fields, it.cell) for it in rows]
    except (ServerError, ValueError) as error:
        if "Table not found" in str(error):
            raise refusal(404, "notFound", str(error)) from None
        if is_dry:
            raise refusal(400, "invalidQuery", str(error)) from None
        job["status"]["errorResult"] = {"reason": "invalidQuery", "message": str(error)}
        return job
    if not is_dry:
        jobs[reference["jobId"]] = fields, rows
    return job | {
        "statistics": {"query": {"statementType": "SELECT", "schema": {"fields": fields}}}
    }


def get_results(request, id):
    fields, rows = find(jobs, id, "Job")
    start = int(request.query.get("pageToken") or request.query.get("startIndex", 0))
    end = start + int(request.query.get("maxResults", len(rows)))
    page = {"jobComplete": True, "schema": {"fields": fields}, "totalRows": str(len(rows))}
    page |= {"rows": rows[start:end]} if rows[start:end] else {}
    return page | ({"pageToken": str(end)} if end < len(rows) else {})


def list_tables(_, dataset):
    names = sorted(find(engine.datasets, dataset, "Dataset"))
    return {"tables": [{"tableReference": {"tableId": it}, "type": "TABLE"} for it in names]}


def get_table(_, dataset, name):
    table = find(find(engine.datasets, dataset, "Dataset"), name, "Table")
    key = list(table.declared.primary_key.column_name_list)
    return {
        "tableReference": {"projectId": engine.PROJECT, "datasetId": dataset, "tableId": name},
        "type": "TABLE",
        "numRows": str(len(table.rows)),
        "schema": {"fields": list(map(declared_field, table.declared.column_definition_list))},
    } | ({"tableConstraints": {"primaryKey": {"columns": key}}} if key else {})


def create_dataset(request):
    """It replaces one of that name."""
    engine.datasets[request.body["datasetReference"]["datasetId"]] = {}
    return {}


def write(request):
    """The tests' own CREATE TABLE or INSERT."""
    sql = request.body["query"]
    try:
        (engine.create if sql.startswith("create") else engine.insert)(sql)
    except ServerError as error:
        raise refusal(400, "invalidQuery", str(error)) from None
    return {}


ROOT = f"/bigquery/v2/projects/{engine.PROJECT}"
serve(
    {
        f"POST {ROOT}/jobs": insert_job,
        f"POST {ROOT}/jobs/[^/]+/cancel": lambda _: {},
        f"GET {ROOT}/queries/([^/]+)": get_results,
        f"GET {ROOT}/datasets/([^/]+)/tables": list_tables,
        f"GET {ROOT}/datasets/([^/]+)/tables/([^/]+)": get_table,
        f"GET {ROOT}/datasets": lambda _: {"datasets": [{"id": it} for it in engine.datasets]},
        f"POST {ROOT}/datasets": create_dataset,
        f"POST {ROOT}/queries": write,
    }
)
