"""Each spelling equals its value, and no other."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from spelled import NOON

# A value, its spelling, and a near miss.
SPELLINGS = [
    ("-12.5", "-12.50", "-12.51"),
    ("-12.5", "−12.50", "12.50"),
    ("0.5", ".5", ".05"),
    ("1234.5", "1,234.5", "12,34.6"),
    ("1234.5", "1.234,5", "1.234,05"),
    ("1234.5", "1 234,5", "12 34,5"),
    ("1234.5", "1'234.5", "1'23.45"),
    ("-12.5", "12.50-", "-12.50-"),
    ("-12.5", "(12.50)", "(-12.50)"),
    ("date '2026-04-03'", "2026-04-03", "2026-03-04"),
    ("date '2026-04-03'", "2026/4/3", "2026/3/34"),
    ("date '2026-04-03'", "03/04/2026", "04/03/2026"),
    ("date '2026-04-03'", "03.04.26", "03.04.0026"),
    ("date '1969-04-03'", "03.04.69", "03.04.68"),
    ("date '2068-04-03'", "03.04.68", "03.04.1968"),
    ("date '2026-04-03'", "3 Apr 2026", "3 Aug 2026"),
    ("date '2026-04-03'", "03-APR-26", "26-APR-03"),
    ("date '2026-04-03'", "Friday, April 3rd, 2026", "Friday, April 10th, 2026"),
    ("date '12000-01-01'", "12000-01-01", "2000-01-01"),
    ("date '0044-03-15 (BC)'", "0044-03-15 BC", "0044-03-15"),
    ("date '2026-04-03'", "20260403", "20260304"),
    (
        "timestamp '2026-04-03 13:05:00.25'",
        "2026-04-03T13:05:00.25",
        "2026-04-03T13:05:00.2500000001",
    ),
    (NOON, "2026-04-03 1:05 PM", "2026-04-03 1:05 AM"),
    ("timestamp '2026-04-03 00:05'", "2026-04-03 12:05 AM", "2026-04-03 12:05 PM"),
    ("timestamp '2026-04-04'", "2026-04-03 24:00", "2026-04-03 24:00:00.1"),
    (NOON, "03-APR-26 01.05.00.000000000 PM", "03-APR-26 01.05.00.000000001 PM"),
    (NOON, "2026-04-03-13.05.00.000000", "2026-04-03-13.05.00.000001"),
    (NOON, "Apr  3 2026  1:05:00:000PM", "Apr  3 2026  1:05:00:003PM"),
    (NOON, "03APR2026:13:05:00", "03APR2026:13:05:01"),
    (NOON, "Fri Apr 03 13:05:00 UTC 2026", "Fri Apr 03 13:05:00 CEST 2026"),
    (NOON, "20260403T130500Z", "20260403T130500+0100"),
    (NOON, "20260403130500", "20260403130501"),
    (NOON, "2026-04-03 13:05Z", "2026-04-03 13:05A"),
    (NOON, "2026-04-03 15:05+02:00", "2026-04-03 15:05-02:00"),
    (NOON, "2026-04-03 13:05 UTC", "2026-04-03 13:05 UTC+1"),
    (NOON, "2026-04-03 15:05 Europe/Berlin", "2026-04-03 13:05 Europe/Nowhere"),
    (NOON, "2026-04-03 15:05 CEST", "2026-04-03 15:05 CET"),
    (NOON, "2026-04-03 09:05 EDT", "2026-04-03 07:05 CST"),
    (NOON, "2026-04-03 06:05 PDT", "2026-04-03 05:05 PST"),
    (NOON, "2026-04-03 18:35+05:30", "2026-04-03 18:35 IST"),
    (NOON, "2026-04-03 14:05 Europe/London", "2026-04-03 14:05 BST"),
    ("time '13:05'", "13:05", "13:05:00.0000001"),
    ("time '13:05'", "1:05:00 PM", "1:05:00"),
    ("time '24:00'", "24:00:00", "00:00:00"),
    ("time '11:05'", "13:05:00+02", "11:05:00+02"),
    ("interval '1 month 2 days 3.5 seconds'", "P1M2DT3.5S", "P32DT3.5S"),
    ("interval '1 month'", "P1M", "PT1M"),
    (
        "interval '1 month 2 days 3.5 seconds'",
        "1 mon 2 days 00:00:03.5",
        "1 mon 2 days -00:00:03.5",
    ),
    ("interval '2 days 3.5 seconds'", "+02 00:00:03.5", "-02 00:00:03.5"),
]


@pytest.mark.parametrize(("value", "spelling", "miss"), SPELLINGS, ids=[it[1] for it in SPELLINGS])
def test_a_spelling(side, same, value, spelling, miss):
    text = side.text(spelling, miss, day_first=True)
    assert same(side.typed(value, value), text) == [True, False]


@pytest.mark.parametrize(
    ("seconds", "spelling", "miss"),
    [(-2, "-PT2S", "PT2S"), (-1800, "-1 day, 23:30:00", "-1 day, -23:30:00")],
)
def test_a_negative_duration(side, same, tmp_path, seconds, spelling, miss):
    table = pa.table({"id": [0, 1], "v": pa.array([seconds] * 2, pa.duration("s"))})
    pq.write_table(table, tmp_path / "spans.parquet")
    assert same({"path": str(tmp_path / "spans.parquet")}, side.text(spelling, miss)) == [
        True,
        False,
    ]
