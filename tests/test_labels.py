import numpy as np
import pytest

from confliflow.components import Component
from confliflow.errors import ConfliflowError
from confliflow.labels import read_labels
from confliflow.settings import LabelSettings


def read(tmp_path, content, *columns, like=()):
    (tmp_path / "labels.csv").write_text(content)
    return read_labels(tmp_path / "labels.csv", LabelSettings(columns), like)


def test_the_form_of_a_column_tells_its_kind(tmp_path):
    labels = read(
        tmp_path,
        "text,what,where,x,y\na,robo; rapto,Perú,1,0\nb,Robo,Chile,0,TRUE\nc,robo,Perú,,\n",
        "what",
        "where",
        "x",
        "y",
    )
    assert labels.components == (
        Component("what", "multi", ("rapto", "robo")),
        Component("where", "single", ("Chile", "Perú")),
        Component("x+y", "flags", ("x", "y")),
    )
    np.testing.assert_equal(
        labels.components[2].targets(labels.table), [[1, 0], [0, 1], [np.nan] * 2]
    )


def test_a_blank_cell_is_masked_and_an_empty_list_is_none(tmp_path):
    labels = read(tmp_path, "text,who\na,['gang']\nb,[]\nc,\n")
    np.testing.assert_equal(labels.components[0].targets(labels.table), [[1], [0], [np.nan]])
    assert labels.faults() == [None, None, "not coded"]


def test_blanks_and_numbers_as_r_and_pandas_write_them(tmp_path):
    assert read(tmp_path, "text,who\na,2.0\nb,NA\nc,2\n").table["who"].to_pylist() == [
        "2",
        None,
        "2",
    ]


def test_columns_in_another_order_are_joined_by_name(tmp_path):
    first = read(tmp_path, "text,x,y\na,1,0\n", "x", "y")
    second = read(tmp_path, "Y,text,X\n0,a,1\n", like=first.components)
    assert first.components[0].targets(second.table).tolist() == [[1, 0]]


def test_one_text_with_two_labels_is_reported(tmp_path):
    assert read(tmp_path, "text,who\na,gang\nb,gang\na,cartel\nb,gang\n").disputed() == [[1, 3]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,who\na,[gang\n", "row 1: '.gang' in 'who' is not a list"),
        ("text,who\na,\n", "'who' holds no label"),
        ("text,who\n", "has no rows"),
        ("text,topic\na,b\n", "name the label columns .* topic"),
    ],
)
def test_bad_labels_are_refused_with_their_cause(tmp_path, content, message):
    with pytest.raises(ConfliflowError, match=message):
        read(tmp_path, content)
