"""fakesnow, taught the two things in the connector's SQL that it lacks."""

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
main()
