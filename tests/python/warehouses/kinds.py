"""Each warehouse as its owner sees it: how to fill it, and how a connection to it is configured."""

import contextlib
import datetime
import decimal
import json
import math
import os
import urllib.error
import urllib.request

import duckdb
import psycopg
import pymysql
from service import OPENER
from waiting import until

PASSWORD = os.environ.get("TEST_PASSWORD", "")


def call(url, body=None, **headers):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    request = urllib.request.Request(url, data, {"Content-Type": "application/json", **headers})
    try:
        with OPENER.open(request, timeout=120) as answer:
            return json.load(answer)
    except urllib.error.HTTPError as error:
        raise RuntimeError(error.read().decode()) from None


class Warehouse:
    """One server. Its `kind` is its connection's, and its `name` tells it from the others."""

    # The suite of tests/run that starts it.
    suite = "warehouses"
    # Whether it has the functions that checksums need. Two emulators lack their originals'.
    has_checksums = True
    quote = '"'
    # Whether a backslash escapes in a string.
    escapes = False
    # The types of the shared tables. Its text is blind to case wherever it can be.
    text, integer, wide, double = "varchar", "integer", "bigint", "double"
    decimal, timestamp = "decimal(12, 2)", "timestamp"
    nan = "cast('NaN' as double)"
    # What a table's name may start with.
    catalog, schema = "", ""
    # Rows of `n`, from 1 to {}.
    numbers = "select range + 1 as n from range({})"

    def __init__(self, folder):
        self.folder = folder
        self.port = os.environ[self.variable]

    def create(self, name, columns, rows):
        """Columns are names with their types. A cell in a list is SQL."""
        names = ", ".join(f"{self.quoted(it)} {of}" for it, of in columns.items())
        self.run(f"create table {name} ({names})")
        if rows:
            values = ", ".join(f"({', '.join(map(self.literal, row))})" for row in rows)
            self.run(f"insert into {name} values {values}")

    def create_schema(self, name):
        self.run(f"drop schema if exists {name} cascade")
        self.run(f"create schema {name}")

    def quoted(self, name):
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def literal(self, value):
        match value:
            case None:
                return "null"
            case [sql]:
                return sql
            case str() if self.escapes:
                return "'" + value.replace("\\", "\\\\").replace("'", "''") + "'"
            case str():
                return "'" + value.replace("'", "''") + "'"
            case float():
                return self.nan if math.isnan(value) else f"cast('{value}' as {self.double})"
            case datetime.datetime():
                return f"cast('{value}' as {self.timestamp})"
            case datetime.date():
                return f"date '{value}'"
            case decimal.Decimal():
                return f"cast('{value}' as {self.decimal})"
        return str(value)


class Postgres(Warehouse):
    name = kind = "postgres"
    variable = "TEST_POSTGRES_PORT"
    text, double, nan = "text collate blind", "float8", "'NaN'"
    catalog, schema = "tests", "public"
    numbers = "select generate_series(1, {}) as n"

    def set_up(self):
        url = f"postgres://diffgate:{PASSWORD}@127.0.0.1:{self.port}"
        with until(lambda: psycopg.connect(f"{url}/postgres", autocommit=True)) as link:
            link.execute("drop database if exists tests with (force)")
            link.execute("create database tests")
            for odd in [
                "timezone = 'Asia/Kathmandu'",
                "datestyle = 'German'",
                "intervalstyle = 'sql_standard'",
                "extra_float_digits = -3",
                "standard_conforming_strings = off",
            ]:
                link.execute(f"alter database tests set {odd}")
        self.link = psycopg.connect(f"{url}/tests", autocommit=True)
        self.run("set standard_conforming_strings = on")
        self.run(
            "create collation blind "
            "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )

    def settings(self, port):
        return {"url": f"postgres://diffgate@127.0.0.1:{port}/tests", "password": PASSWORD}

    def run(self, sql):
        cursor = self.link.execute(sql)
        return cursor.fetchall() if cursor.description else []

    def running(self, marker):
        return self.run(
            "select pid from pg_stat_activity where state = 'active' "
            f"and pid <> pg_backend_pid() and query ilike 'copy%{marker}%'"
        )


class MySql(Warehouse):
    kind = "mysql"
    quote, escapes = "`", True
    text, timestamp, nan = "varchar(40) collate utf8mb4_general_ci", "datetime(6)", "2.5e0"
    schema = "tests"

    def set_up(self):
        address = {"host": "127.0.0.1", "port": int(self.port), "ssl_disabled": True}
        self.link = until(lambda: pymysql.connect(**address, user="root", autocommit=True))
        for sql in [
            "drop database if exists tests",
            "create database tests character set utf8mb4",
            "use tests",
            "drop user if exists diffgate@'127.0.0.1'",
            f"create user diffgate@'127.0.0.1' identified by '{PASSWORD}'",
            "grant all on *.* to diffgate@'127.0.0.1'",
            "set sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+02:00', sql_select_limit = 1000",
            "set global time_zone = '+05:45', global sql_select_limit = 2",
            "set global sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH'",
        ]:
            self.run(sql)

    def settings(self, port):
        return {"url": f"mysql://diffgate:{PASSWORD}@127.0.0.1:{port}/tests"}

    def create_schema(self, name):
        self.run(f"drop database if exists {name}")
        self.run(f"create database {name}")

    def run(self, sql):
        with self.link.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def running(self, marker):
        return self.run(
            "select id from information_schema.processlist where id <> connection_id() "
            f"and info like '%{marker}%' and info not like '%limit 0%'"
        )


class MariaDb(MySql):
    name, variable = "mariadb", "TEST_MYSQL_PORT"
    numbers = "select seq as n from seq_1_to_{}"


class MySql9(MySql):
    name, variable = "mysql9", "TEST_MYSQL9_PORT"
    numbers = "with recursive up(n) as (select 1 union all select n + 1 from up limit {}) table up"

    def set_up(self):
        super().set_up()
        self.run("set cte_max_recursion_depth = 10000000")
        self.run("set global cte_max_recursion_depth = 10000000")


class MySql8(MySql9):
    name, variable, suite = "mysql8", "TEST_MYSQL8_PORT", "dialects"


class DuckDb(Warehouse):
    name = kind = "duckdb"
    variable = "TEST_DUCKDB_DRIVER"
    text = "varchar collate nocase"
    catalog, schema = "tests", "main"

    def set_up(self):
        self.run("select 1")

    def settings(self, _):
        return {"path": str(self.folder / "tests.duckdb"), "driver": os.environ[self.variable]}

    def run(self, sql):
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as link:
            link.execute(f"attach '{self.folder}/tests.duckdb' (storage_version 'v1.5.0')")
            return link.execute("use tests").execute(sql).fetchall()


class Trino(Warehouse):
    name = kind = "trino"
    variable = "TEST_TRINO_PORT"
    timestamp, nan = "timestamp(6)", "nan()"
    catalog, schema = "memory", "tests"
    numbers = "select row_number() over () as n from (select 1 from tpch.sf1.orders limit {})"

    def set_up(self):
        until(lambda: len(self.run("select * from system.runtime.nodes")) == 2)
        until(lambda: self.run("select count(*) from tpch.tiny.nation"))
        for (table,) in self.run(
            "select table_name from information_schema.tables where table_schema = 'tests'"
        ):
            self.run(f"drop table {self.quoted(table)}")
        self.run("create schema if not exists tests")

    def settings(self, port):
        url = f"http://127.0.0.1:{port}"
        return {"url": url, "user": "diffgate", "catalog": "memory", "schema": "tests"}

    def run_behind(self, sql):
        """Runs it in the database that the catalog `postgres` shows."""
        address = f"127.0.0.1:{os.environ[Postgres.variable]}/postgres"
        with psycopg.connect(f"postgres://diffgate:{PASSWORD}@{address}") as link:
            link.execute(sql)

    def run(self, sql, session=""):
        headers = {"X_Trino_User": "owner", "X_Trino_Catalog": "memory", "X_Trino_Schema": "tests"}
        headers["X_Trino_Session"] = session
        page, rows = call(f"http://127.0.0.1:{self.port}/v1/statement", sql.encode(), **headers), []
        while "nextUri" in page:
            page = call(page["nextUri"])
            rows += page.get("data", [])
        if "error" in page:
            raise RuntimeError(page["error"]["message"])
        return rows

    def running(self, marker):
        return self.run(
            "select query_id from system.runtime.queries where state = 'RUNNING' "
            f"and source = 'diffgate' and query like '%{marker}%' and query not like '%limit 0'"
        )


class Snowflake(Warehouse):
    name = kind = "snowflake"
    variable = "TEST_SNOWFLAKE_PORT"
    escapes, timestamp = True, "timestamp_ntz"
    catalog, schema = "tests", "public"

    def set_up(self):
        login = "/session/v1/login-request?databaseName=tests&schemaName=public"
        self.url = f"http://127.0.0.1:{self.port}"
        answer = until(lambda: call(self.url + login, {"data": {"SESSION_PARAMETERS": {}}}))
        self.token = f'Snowflake Token="{answer["data"]["token"]}"'
        self.run("drop schema if exists tests.public cascade")
        self.run("create schema tests.public")
        self.run("use schema tests.public")

    def settings(self, port):
        return {
            **{"url": f"http://127.0.0.1:{port}", "driver": os.environ["TEST_SNOWFLAKE_DRIVER"]},
            **{"account": "tests", "user": "diffgate", "password": PASSWORD},
            **{"database": "tests", "schema": "public"},
        }

    def create_schema(self, name):
        super().create_schema(name)
        self.run("use schema tests.public")

    def run(self, sql):
        url = f"{self.url}/queries/v1/query-request"
        answer = call(url, {"sqlText": sql}, Authorization=self.token)
        assert answer["success"], answer


class BigQuery(Warehouse):
    name, kind, variable = "bqemulator", "bigquery", "TEST_BIGQUERY_PORT"
    has_checksums = False
    quote = "`"
    text, integer, wide, double = "string", "int64", "int64", "float64"
    decimal, timestamp, nan = "numeric", "datetime", "cast('NaN' as float64)"
    catalog, schema = "tests", "sales"
    numbers = "select n from unnest(generate_array(1, {})) as n"

    def set_up(self):
        self.url = f"http://127.0.0.1:{self.port}/bigquery/v2/projects/tests"
        until(lambda: call(f"{self.url}/datasets"))
        self.create_schema("sales")

    def create_schema(self, name):
        gone = f"{self.url}/datasets/{name}?deleteContents=true"
        with contextlib.suppress(urllib.error.HTTPError):
            OPENER.open(urllib.request.Request(gone, method="DELETE")).close()
        reference = {"projectId": "tests", "datasetId": name}
        call(f"{self.url}/datasets", {"datasetReference": reference})

    def settings(self, port):
        return {"url": f"http://127.0.0.1:{port}", "project": "tests", "dataset": "sales"}

    def create(self, name, columns, rows):
        super().create(f"sales.{name}", columns, rows)

    def literal(self, value):
        if isinstance(value, str):
            return f"safe_convert_bytes_to_string(from_hex('{value.encode().hex()}'))"
        return super().literal(value)

    def run(self, sql):
        answer = call(f"{self.url}/queries", {"query": sql, "useLegacySql": False})
        assert "errors" not in answer, answer


class ZetaSql(BigQuery):
    name, variable, suite = "zetasql", "TEST_ZETASQL_PORT", "dialects"
    has_checksums = True
    # It makes no array of more than 16,000.
    numbers = (
        "select n from (select 1000 * high + low as n from unnest(generate_array(0, 59)) as high, "
        "unnest(generate_array(1, 1000)) as low) where n <= {}"
    )


class Databricks(Warehouse):
    name, kind, variable = "minilake", "databricks", "TEST_DATABRICKS_PORT"
    has_checksums = False
    quote, text = "`", "varchar collate nocase"
    catalog, schema = "tests", "sales"

    def set_up(self):
        self.url = f"http://127.0.0.1:{self.port}/api"
        self.id = until(lambda: call(f"{self.url}/2.0/sql/warehouses", {"name": "tests"}))["id"]
        if not any(
            it["name"] == "tests"
            for it in call(f"{self.url}/2.1/unity-catalog/catalogs").get("catalogs", [])
        ):
            call(f"{self.url}/2.1/unity-catalog/catalogs", {"name": "tests"})
        self.run("drop schema if exists tests.sales cascade", {})
        self.run("create schema tests.sales", {})

    def settings(self, port):
        return {
            **{"url": f"http://127.0.0.1:{port}", "token": PASSWORD, "warehouse_id": self.id},
            **{"catalog": self.catalog, "schema": self.schema},
        }

    def run(self, sql, within=None):
        within = {"catalog": "tests", "schema": "sales"} if within is None else within
        call(f"{self.url}/2.0/sql/statements", {"statement": sql, "warehouse_id": self.id} | within)


class Spark(Databricks):
    name, variable, suite = "spark", "TEST_SPARK_PORT", "dialects"
    has_checksums = True
    text, timestamp = "string collate utf8_lcase", "timestamp_ntz"
    catalog, id = "spark_catalog", "tests"
    numbers = "select id + 1 as n from range({})"

    def set_up(self):
        self.url = f"http://127.0.0.1:{self.port}/api/2.0/sql/statements"
        until(lambda: call(self.url, {"statement": "drop schema if exists sales cascade"}))
        call(self.url, {"statement": "create schema sales"})

    def literal(self, value):
        # Spark replaces ${name} even inside quotes.
        if isinstance(value, str):
            return f"cast(x'{value.encode().hex()}' as string)"
        return super().literal(value)

    def run(self, sql):
        status = call(self.url, {"statement": sql, "schema": self.schema})["status"]
        assert status["state"] == "SUCCEEDED", status


SERVERS = {
    it.name: it
    for it in [Postgres, MariaDb, MySql9, MySql8, DuckDb, Snowflake]
    + [BigQuery, ZetaSql, Databricks, Spark, Trino]
}
