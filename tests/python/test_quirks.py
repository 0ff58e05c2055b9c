"""What writers keep in odd places, or fail to mark."""

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter


def rules_broken(service, a, b):
    result = service.diff({"path_a": str(a), "path_b": str(b)})
    return [violation["rule"] for violation in result["gate"]["violations"]]


def frame(first_id):
    index = pd.RangeIndex(first_id, first_id + 6, name="id")
    return pd.DataFrame({"k": list("aabbcc"), "v": range(6)}, index)


def test_a_partitioned_frame_keeps_its_range_index(service, tmp_path):
    frame(100).to_parquet(tmp_path / "parts", partition_cols=["k"])
    frame(100).to_csv(tmp_path / "same.csv")
    frame(200).to_csv(tmp_path / "other.csv")
    assert rules_broken(service, tmp_path / "parts", tmp_path / "same.csv") == []
    assert "only_in_a" in rules_broken(service, tmp_path / "parts", tmp_path / "other.csv")


def test_an_index_that_fits_no_rows_is_told(service, tmp_path):
    pq.write_table(pa.table(frame(100)).slice(0, 4), path := tmp_path / "cut.parquet")
    assert rules_broken(service, path, path) == ["partly_hidden"]


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_a_dummy_result_is_no_value(service, tmp_path, mode):
    for factor in [2, 3]:
        with xlsxwriter.Workbook(tmp_path / f"{factor}.xlsx") as book:
            book.set_calc_mode(mode)
            book.add_worksheet().write_column(0, 0, ["a", 1, f"=A2*{factor}"])
    assert "only_in_a" in rules_broken(service, tmp_path / "2.xlsx", tmp_path / "3.xlsx")


@pytest.mark.parametrize("write_only", [False, True])
def test_a_cell_of_spaces_is_text(service, tmp_path, write_only):
    book = openpyxl.Workbook(write_only)
    sheet = book.create_sheet()
    for row in [["id", "v"], [1, " "], [2, "  "]]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    (tmp_path / "t.csv").write_text("id,v\n1, \n2,  \n")
    assert rules_broken(service, tmp_path / "t.xlsx", tmp_path / "t.csv") == []
