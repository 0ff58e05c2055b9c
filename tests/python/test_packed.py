"""Packed files and zip archives: whole, in several members, padded, cut and too large."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_formats import diff, saved, write_xlsx


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


STREAMS = {
    "gz": lambda data: gzip.compress(data, 1),
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "bz2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "deflate": zlib.compress,
}
PACKERS = STREAMS | {"zip": lambda data: zipped({"t": data})}
TEXT = b"id,note\n" + b"".join(b"%d,note number %d\n" % (n, n) for n in range(2000))


def is_text(service, path):
    result = diff(service, saved(path.with_name("plain.csv"), TEXT), path, mode="ordered")
    assert result.get("outcome") == "identical", result


def refusal(service, path):
    problem = diff(service, saved(path.with_name("plain.csv"), TEXT), path)
    assert problem.get("code") == "source_unreadable", problem
    return problem["detail"]


def test_a_cut_at_the_end_fails_a_job_that_reads_no_row(service, tmp_path):
    rows = gzip.compress(b"1,some text\n" * 100_000)
    (cut := tmp_path / "cut.csv.gz").write_bytes((gzip.compress(b"id,note\n") + rows * 60)[:-4])
    (sound := tmp_path / "sound.csv").write_text("id,note\n1,some text\n")
    problem = service.diff({"path_a": str(sound), "path_b": str(cut), "mode": "schema"})
    assert "cannot read it as gzip" in problem["detail"]


@pytest.mark.parametrize("kind", PACKERS)
def test_any_format_may_be_packed(service, tmp_path, kind):
    pq.write_table(pa.table({"id": [1], "v": ["a"]}), tmp_path / "t.parquet")
    write_xlsx(tmp_path / "t.xlsx", {"s": [["id", "v"], [1, "a"]]})
    saved(tmp_path / "t.jsonl", '{"id": 1, "v": "a"}\n')
    plain = saved(tmp_path / "t.csv", "id,v\n1,a\n")
    for name in ("t.parquet", "t.xlsx", "t.jsonl", "t.csv"):
        packed = saved(tmp_path / f"part.{kind}", PACKERS[kind]((tmp_path / name).read_bytes()))
        result = diff(service, plain, packed)
        assert result.get("outcome") == "identical", (name, result)


@pytest.mark.parametrize("kind", PACKERS)
def test_zeros_may_pad_the_end(service, tmp_path, kind):
    is_text(service, saved(tmp_path / f"t.{kind}", PACKERS[kind](TEXT) + bytes(1021)))


@pytest.mark.parametrize("between", [0, 512])
@pytest.mark.parametrize("kind", STREAMS)
def test_every_member_is_read(service, tmp_path, kind, between):
    members = map(STREAMS[kind], [TEXT[:1001], b"", TEXT[1001:]])
    is_text(service, saved(tmp_path / f"t.{kind}", bytes(between).join(members)))


@pytest.mark.parametrize("kind", STREAMS)
def test_rows_after_the_last_member_fail(service, tmp_path, kind):
    refusal(service, saved(tmp_path / f"t.{kind}", STREAMS[kind](TEXT) + bytes(8) + b"1,more\n"))


@pytest.mark.parametrize("kind", PACKERS)
def test_a_cut_file_fails(service, tmp_path, kind):
    data = PACKERS[kind](TEXT)
    for length in (12, len(data) // 2, len(data) - 4):
        refusal(service, saved(tmp_path / f"t.{kind}", data[:length]))


def test_members_may_not_add_up_past_the_limit(service, tmp_path):
    pack = STREAMS["xz"]
    data = pack(b"id,note\n") + pack(b"1," + b"x" * (1 << 20) + b"\n") * 260
    assert "500 times" in refusal(service, saved(tmp_path / "t", data))


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_folders_and_the_finders_notes_are_no_files_of_an_archive(service, tmp_path, method):
    members = {"out/": "", "out/t.csv": TEXT, "__MACOSX/out/._t.csv": b"\0\5\x16\7"}
    is_text(service, saved(tmp_path / "t.zip", zipped(members, method)))


@pytest.mark.parametrize("second", ["b.csv", "_b.csv", "more/a.csv"])
def test_an_archive_of_several_files_is_refused(service, tmp_path, second):
    archive = saved(tmp_path / "t.zip", zipped({"a.csv": TEXT, second: TEXT}))
    assert "zip archive" in refusal(service, archive)


def test_a_changed_byte_in_an_archive_fails(service, tmp_path):
    data = zipped({"t.csv": TEXT}, zipfile.ZIP_STORED).replace(b"number 77\n", b"number 78\n")
    refusal(service, saved(tmp_path / "t.zip", data))


def test_an_archive_with_a_password_says_so(service, tmp_path):
    data = bytearray(zipped({"t.csv": TEXT}))
    data[6] |= 1
    data[data.rindex(b"PK\1\2") + 8] |= 1
    assert "password" in refusal(service, saved(tmp_path / "t.zip", bytes(data)))


@pytest.mark.parametrize("start", ["x^", "BZh", "BZh9", "PK", "x"])
def test_text_may_start_as_a_packed_file_does(service, tmp_path, start):
    a = saved(tmp_path / "a", f"{start} 2,v\n1,a\n")
    assert diff(service, a, a).get("unchanged_count") == 1
