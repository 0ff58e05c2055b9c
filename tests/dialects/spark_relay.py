"""Spark, behind the part of Databricks' Statement Execution API that the connector uses.

A statement has ended by the time its request is answered, so there is never one to cancel.
"""

import uuid

import pyarrow as pa
from pyspark.sql import SparkSession
from rest import serve

SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "America/New_York",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "100000",
    # The rest is for speed on small tables.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.shuffle.partitions": "1",
}
spark = SparkSession.builder.master("local[1]").config(map=SETTINGS).getOrCreate()
statements, chunks = {}, {}


def execute(request):
    id = str(uuid.uuid4())
    try:
        spark.catalog.setCurrentCatalog(request.body.get("catalog") or "spark_catalog")
        spark.catalog.setCurrentDatabase(request.body.get("schema") or "default")
        frame = spark.sql(request.body["statement"])
        # These are the JVM's own batches. `toArrow` would cast them.
        chunks[id] = frame._collect_as_arrow()
        outcome = {"status": {"state": "SUCCEEDED"}, "manifest": manifest(frame, chunks[id])}
    except Exception as error:
        failure = {"error_code": "BAD_REQUEST", "message": str(error)}
        outcome = {"status": {"state": "FAILED", "error": failure}}
    statements[id] = {"statement_id": id} | outcome
    return statements[id]


def manifest(frame, batches):
    fields = frame._jdf.schema().fields()
    columns = [{"name": it.name(), "type_text": it.dataType().sql()} for it in fields]
    return {
        "schema": {"columns": columns},
        "total_chunk_count": len(batches),
        "total_row_count": sum(it.num_rows for it in batches),
        "truncated": False,
    }


def link(request, id, nth):
    return {"external_links": [{"external_link": f"http://{request.host}/{id}/{nth}/data"}]}


def download(_, id, nth):
    batch, sink = chunks[id][int(nth)], pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as stream:
        stream.write(batch)
    return sink.getvalue().to_pybytes()


STATEMENTS = "/api/2.0/sql/statements"
serve(
    {
        f"POST {STATEMENTS}": execute,
        f"POST {STATEMENTS}/[^/]+/cancel": lambda _: {},
        f"GET {STATEMENTS}/([^/]+)": lambda _, id: statements[id],
        f"GET {STATEMENTS}/([^/]+)/result/chunks/([0-9]+)": link,
        "GET /([^/]+)/([0-9]+)/data": download,
    }
)
