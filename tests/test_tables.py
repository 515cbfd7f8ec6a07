import csv

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from confliflow.errors import ConfliflowError
from confliflow.files import atomic_folder, digest
from confliflow.tables import read_table, table_writer
from confliflow.tally import Tally
from tests.kit import load, save

ROWS = [
    {"text": "Extorsión, “dijo”; Peña", "who": "007"},
    {"text": "São Paulo\nnova linha", "who": None},
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_spreadsheet_reads_the_same_however_it_was_saved(tmp_path, encoding, separator):
    with (tmp_path / "a.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(
            [["Mis notas", ""], [], [" TEXT", "who"], ROWS[0].values(), ["", ""], ROWS[1].values()]
        )
    assert read_table(tmp_path / "a.csv").to_pylist() == ROWS


def test_the_sheet_with_the_text_column_is_read(tmp_path):
    import datetime

    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (["Notas"], ["id", "Texto", "date"], [7, "Cúcuta", datetime.date(2024, 3, 4)]):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx").to_pylist() == [
        {"id": "7", "text": "Cúcuta", "date": "2024-03-04"}
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "txt,who\nhola,x\n", "no column 'text'. Did you mean 'txt'"),
        ("a.csv", "", "no column 'text'. It is empty"),
        ("a.csv", "text,who\nuno,x\nuno, dos,x\n", "row 3: 3 cells under 2 headings"),
        ("a.csv", 'text,who\n"uno,x\ndos,y\n', "stray quotation mark"),
        ("a.csv", "text,who,who\nuno,x,y\n", "two columns named 'who'"),
        ("a.csv", "text\n" + "x" * 10_000_001, "field larger than"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2: not valid JSON"),
        ("a.jsonl", "[" * 100_000, "line 1: not valid JSON"),
        ("a.parquet", "text\nhola\n", "damaged or not a .parquet file"),
        ("a.xlsx", "text\nhola\n", "damaged or not a workbook"),
        ("a.docx", "text\nhola\n", "expected files ending in"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(ConfliflowError, match=message):
        read_table(tmp_path / name)


def test_a_cell_that_looks_like_a_column_name_does_not_make_its_row_the_header(tmp_path):
    (tmp_path / "a.csv").write_text("Cambios\nfield,before\ndate,ayer\n")
    assert load(tmp_path / "a.csv") == [{"field": "date", "before": "ayer"}]


def test_formulas_stay_text_in_csv(tmp_path):
    save(tmp_path / "a.csv", [{"text": cell} for cell in ("=1+1", "@SUM(A1)", "-2+3", "-5")])
    assert (tmp_path / "a.csv").read_text().split() == ["text", "'=1+1", "'@SUM(A1)", "'-2+3", "-5"]


@given(
    st.lists(st.text("a'=\"-,;\n ñ", min_size=1), min_size=1),
    st.sampled_from(["csv", "jsonl", "parquet"]),
)
def test_text_comes_back_as_it_was_written(tmp_path_factory, texts, kind):
    rows = [{"id": "1", "text": text} for text in texts]
    assert read_table(save(tmp_path_factory.mktemp("t") / f"a.{kind}", rows)).to_pylist() == rows


def test_batches_with_other_columns_and_types_lose_nothing(tmp_path):
    with table_writer(tmp_path / "a.parquet") as writer:
        writer.add(pa.table({"id": [1], "tags": [[]]}))
        writer.add(pa.table({"id": ["b"], "tags": [["x"]], "late": [2]}))
    assert load(tmp_path / "a.parquet") == [
        {"id": "1", "tags": [], "late": None},
        {"id": "b", "tags": ["x"], "late": 2},
    ]


def test_equal_rows_give_equal_bytes_however_they_were_batched(tmp_path):
    table = pa.table({"text": [str(number) for number in range(5000)]})
    for size in (300, 2500):
        with table_writer(tmp_path / f"{size}.parquet") as writer:
            for start in range(0, 5000, size):
                writer.add(table[start : start + size])
    assert digest(tmp_path / "300.parquet") == digest(tmp_path / "2500.parquet")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    save(tmp_path / "a.csv", [{"text": "old"}])
    with pytest.raises(KeyboardInterrupt), table_writer(tmp_path / "a.csv") as writer:
        writer.add(pa.table({"text": ["new"]}))
        raise KeyboardInterrupt
    assert load(tmp_path / "a.csv") == [{"text": "old"}]
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_an_output_folder_is_replaced_only_while_all_in_it_is_ours(tmp_path):
    for content in ("first", "second"):
        with atomic_folder(tmp_path / "model", {}) as folder:
            (folder / "weights").write_text(content)
    (tmp_path / "model" / "my notes").touch()
    with pytest.raises(ConfliflowError, match="in use"), atomic_folder(tmp_path / "model", {}):
        pass
    assert (tmp_path / "model" / "weights").read_text() == "second"


def test_a_tally_that_loses_rows_cannot_be_made():
    with pytest.raises(RuntimeError, match="unaccounted"):
        Tally(3, 1, {"no text": 1})
