"""Packed files that are large enough to be read while they unpack."""

import gzip


def test_a_cut_at_the_end_fails_a_job_that_reads_no_row(service, tmp_path):
    rows = gzip.compress(b"1,some text\n" * 100_000)
    (cut := tmp_path / "cut.csv.gz").write_bytes((gzip.compress(b"id,note\n") + rows * 60)[:-4])
    (sound := tmp_path / "sound.csv").write_text("id,note\n1,some text\n")
    problem = service.diff({"path_a": str(sound), "path_b": str(cut), "mode": "schema"})
    assert "cannot read it as gzip" in problem["detail"]
