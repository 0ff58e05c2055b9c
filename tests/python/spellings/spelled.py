"""Times that several of these tests write."""

BERLIN = {"time_zone": "Europe/Berlin"}
NOON = "timestamp '2026-04-03 13:05'"


def utc(time):
    return f"timestamptz '{time}+00'"


def times(side, kind, cells, **read):
    if kind == "untyped":
        return side.text(*cells, **read)
    return side.typed(*(f"cast('{it}' as {kind})" for it in cells), **read)
