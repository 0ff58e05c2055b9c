"""ZetaSQL's types and values, as BigQuery's REST API writes them."""

import base64
import datetime as dt
import json
import struct

from zetasql.wasi._pb2.zetasql.public.type_pb2 import TypeKind

LEGACY_NAMES = {"INT64": "INTEGER", "DOUBLE": "FLOAT", "BOOL": "BOOLEAN", "STRUCT": "RECORD"}


def field(name, of):
    kind = TypeKind.Name(of.type_kind).removeprefix("TYPE_")
    if kind == "ARRAY":
        return field(name, of.array_type.element_type) | {"mode": "REPEATED"}
    written = {"name": name, "type": LEGACY_NAMES.get(kind, kind), "mode": "NULLABLE"}
    if kind == "STRUCT":
        written["fields"] = [
            field(it.field_name or f"_field_{nth}", it.field_type)
            for nth, it in enumerate(of.struct_type.field, 1)
        ]
    return written


def declared_field(column):
    written, limits = field(column.name, column.type), column.annotations.type_parameters
    if column.annotations.not_null:
        written["mode"] = "REQUIRED"
    for name, limit in [
        ("maxLength", limits.string_type_parameters.max_length),
        ("precision", limits.numeric_type_parameters.precision),
        ("scale", limits.numeric_type_parameters.scale),
    ]:
        written |= {name: str(limit)} if limit else {}
    return written


def record(fields, values):
    return {"f": [{"v": cell(*it)} for it in zip(fields, values, strict=True)]}


def cell(field, value):
    """An array that is NULL comes out empty, and one that holds a NULL is refused."""
    if field["mode"] == "REPEATED":
        items = [cell(field | {"mode": "NULLABLE"}, it) for it in value.array_value.element]
        if None in items:
            raise ValueError(f"Array cannot have a null element; error in writing {field['name']}")
        return [{"v": it} for it in items]
    if value.HasField("struct_value"):
        return record(field["fields"], value.struct_value.field)
    return scalar(value)


def scalar(value):
    kind = value.WhichOneof("value")
    return kind and WRITERS[kind.removesuffix("_value")](getattr(value, kind))


def decimal(packed, scale):
    units = int.from_bytes(packed, "little", signed=True)
    whole, fraction = divmod(abs(units), 10**scale)
    return f"{'-' * (units < 0)}{whole}.{fraction:0{scale}}".rstrip("0").rstrip(".")


def clock(bits, nanos):
    return dt.time(bits >> 12 & 31, bits >> 6 & 63, bits & 63, nanos // 1000).isoformat()


def datetime(value):
    bits = value.bit_field_datetime_seconds
    return f"{dt.date(bits >> 26, bits >> 22 & 15, bits >> 17 & 31)}T{clock(bits, value.nanos)}"


def interval(packed):
    micros, days, bits = struct.unpack("<qiI", packed)
    years, months = divmod(bits >> 13 & 0x3FFFF, 12)
    seconds, fraction = divmod(abs(micros), 10**6)
    time = f"{seconds // 3600}:{seconds // 60 % 60}:{seconds % 60}.{fraction:06}"
    time = time.rstrip("0").rstrip(".")
    return f"{'-' * (bits >> 31)}{years}-{months} {days} {'-' * (micros < 0)}{time}"


WRITERS = {
    "bool": json.dumps,
    "int64": str,
    "double": json.dumps,
    "numeric": lambda it: decimal(it, 9),
    "bignumeric": lambda it: decimal(it, 38),
    "string": str,
    "bytes": lambda it: base64.b64encode(it).decode(),
    "json": str,
    "date": lambda it: str(dt.date(1970, 1, 1) + dt.timedelta(it)),
    "time": lambda it: clock(it >> 30, it % 2**30),
    "datetime": datetime,
    # As under `useInt64Timestamp`.
    "timestamp": lambda it: str(it.ToMicroseconds()),
    "interval": interval,
    "range": lambda it: f"[{scalar(it.start) or 'UNBOUNDED'}, {scalar(it.end) or 'UNBOUNDED'})",
}
