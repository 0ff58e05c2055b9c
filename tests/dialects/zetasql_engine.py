"""ZetaSQL's analyser and reference evaluator, with BigQuery's features, over tables in memory.

This build has no collations but the binary one, and no geography.
"""

import ctypes
import re
from dataclasses import dataclass

from zetasql.core.wasm_client import WasmClient
from zetasql.wasi import get_wasm_path
from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as service
from zetasql.wasi._pb2.zetasql.proto.options_pb2 import LanguageOptionsProto

PROJECT = "tests"
# Not every feature: BigQuery cannot group by an array, for one.
FEATURES = """ANALYTIC_FUNCTIONS TABLESAMPLE NUMERIC_TYPE BIGNUMERIC_TYPE DECIMAL_ALIAS JSON_TYPE
    INTERVAL_TYPE RANGE_TYPE CIVIL_TIME NAMED_ARGUMENTS PARAMETERIZED_TYPES CREATE_TABLE_NOT_NULL
    UNENFORCED_PRIMARY_KEYS ANNOTATION_FRAMEWORK COLLATION_SUPPORT WITH_ON_SUBQUERY WITH_RECURSIVE
    SELECT_STAR_EXCEPT_REPLACE ORDER_BY_IN_AGGREGATE LIMIT_IN_AGGREGATE SAFE_FUNCTION_CALL
    NULLS_FIRST_LAST_IN_ORDER_BY IS_DISTINCT QUALIFY DATE_TIME_CONSTRUCTORS DATE_ARITHMETICS
    ADDITIONAL_STRING_FUNCTIONS EXTENDED_DATE_TIME_SIGNATURES CONCAT_MIXED_TYPES FORMAT_IN_CAST
    OMIT_INSERT_COLUMN_LIST ALLOW_DASHES_IN_TABLE_NAME"""
LANGUAGE = LanguageOptionsProto(
    product_mode="PRODUCT_EXTERNAL",
    enabled_language_features=[f"FEATURE_{it}" for it in FEATURES.split()],
    supported_statement_kinds=[f"RESOLVED_{it}_STMT" for it in ["QUERY", "CREATE_TABLE", "INSERT"]],
)
OPTIONS = {"language_options": LANGUAGE, "default_timezone": "UTC"}


@dataclass
class Table:
    # The resolved CREATE TABLE.
    declared: object
    rows: list

    @property
    def columns(self):
        return [{"name": it.name, "type": it.type} for it in self.declared.column_definition_list]


class Client(WasmClient):
    """Copies memory at once. The package does so byte by byte."""

    def write_bytes(self, start, data):
        ctypes.memmove(self.address(start), data, len(data))

    def read_bytes(self, start, size):
        return ctypes.string_at(self.address(start), size)

    def address(self, start):
        return ctypes.addressof(self.memory.data_ptr().contents) + start


client = Client(get_wasm_path())
# Each dataset's tables, by name.
datasets = {}


def call(method, **fields):
    request = getattr(service, f"{method}Request")(**fields)
    answer = getattr(service, f"{method}Response")
    return client.call_grpc_func(f"ZetaSqlLocalService_{method}", request, answer)


def locate(name, dataset):
    """The dataset of a table, and its own name."""
    within, _, own = name.rpartition(".")
    return within.removeprefix(f"{PROJECT}.") or dataset, own


def bind(sql, dataset):
    """The fields of a request for `sql`, and the tables that it names."""
    names = call("ExtractTableNamesFromStatement", sql_statement=sql, options=LANGUAGE).table_name
    tables = {}
    for parts in sorted((it.table_name_segment for it in names), key=len, reverse=True):
        name = ".".join(parts)
        within, own = locate(name, dataset)
        if own in datasets.get(within, {}):
            tables[name] = datasets[within][own]
        # The evaluator has rows only for the tables of its top catalog, so a path becomes one name.
        if len(parts) > 1:
            path = r"\.".join(rf"(?:`{it}`|\b{it}\b)" for it in map(re.escape, parts))
            sql = re.sub(rf"(?<![`.]){path}", f"`{name}`", sql)
    catalog = {
        "builtin_function_options": {"language_options": LANGUAGE},
        "table": [{"name": name, "column": it.columns} for name, it in tables.items()],
    }
    return {"sql": sql, "options": OPTIONS, "simple_catalog": catalog}, tables


def describe(sql, dataset):
    """The columns of a query, which is not run."""
    prepared = call("PrepareQuery", **bind(sql, dataset)[0]).prepared
    request = service.UnprepareQueryRequest(prepared_query_id=prepared.prepared_query_id)
    client.call_grpc_func("ZetaSqlLocalService_UnprepareQuery", request)
    return prepared.columns


def select(sql, dataset):
    fields, tables = bind(sql, dataset)
    contents = {name: {"table_data": {"row": it.rows}} for name, it in tables.items()}
    answer = call("EvaluateQuery", **fields, table_content=contents)
    return answer.prepared.columns, answer.content.table_data.row


def create(sql):
    fields = bind(sql, None)[0]
    statement = call("Analyze", sql_statement=fields.pop("sql"), **fields).resolved_statement
    base = statement.resolved_create_statement_node.resolved_create_table_stmt_base_node
    declared = base.resolved_create_table_stmt_node.parent
    within, own = locate(".".join(declared.parent.name_path), None)
    datasets[within][own] = Table(declared, [])


def insert(sql):
    fields, tables = bind(sql, None)
    empty = {name: {"table_data": {}} for name in tables}
    answer = call("EvaluateModify", **fields, table_content=empty)
    tables[answer.table_name].rows += [{"cell": it.cell} for it in answer.content]
