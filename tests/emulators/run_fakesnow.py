"""fakesnow, taught what it lacks of the connector's SQL."""

from fakesnow import transforms
from fakesnow.cli import main
from fakesnow.cursor import FakeSnowflakeCursor

COUNT_THE_LAST_RESULT = "select count(*) from table(result_scan(last_query_id()))"
plain, last_counts = FakeSnowflakeCursor.execute, {}


def execute(cursor, command, *args, **options):
    if command == COUNT_THE_LAST_RESULT:
        command = f"select {last_counts[cursor._conn]}"
    command = command.replace("to_number(substr(", "cast(concat('0x', substr(")
    command = command.replace(", 'XXXXXXXXXXXXXXX')", ") as bigint)")
    plain(cursor, command, *args, **options)
    last_counts[cursor._conn] = cursor.rowcount
    return cursor


FakeSnowflakeCursor.execute = execute
# These would sum integers as doubles, and drop the characters that RTRIM is given.
transforms.numeric_agg_implicit_cast = transforms.trim_cast_varchar = lambda expression: expression
main()
