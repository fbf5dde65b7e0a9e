"""Inputs that could be read in two ways are refused, and those that cannot be are taken."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from akin_client import InvalidError

X, Y = [0.5, 1.5], [0.25, 2.0]
XY = {"x": X, "y": Y}
VECTORS = [[0.5, 0.25], [1.5, 2.0]]

any_table = pytest.mark.parametrize(
    "table",
    [pd.DataFrame, pa.table, lambda columns: pytest.importorskip("polars").DataFrame(columns)],
    ids=["pandas", "arrow", "polars"],
)


@any_table
@pytest.mark.parametrize(
    "columns",
    [XY, {"emb_9": X, "emb_10": Y}, {"0": X, "1": Y}, {"width": X, "grid": Y}, {"e": VECTORS}],
)
def test_a_table_of_dimensions_or_of_lists_loads(akin, table, columns):
    akin.add("rows", table(columns))
    assert akin.export("rows").vectors.tolist() == VECTORS


@any_table
@pytest.mark.parametrize(
    ("columns", "name"),
    [
        *(({name: X} | XY, name) for name in ("Index", "user_id", "docId", "label", "Unnamed: 0")),
        (XY | {"Category": X}, "Category"),
        ({"sku": [1, 2], "x": [3, 4], "y": [5, 6]}, "sku"),
        ({"topic_1": X, "topic_2": X, "e0": X, "e1": Y, "e2": Y}, "topic_1"),
        (XY | {"count": [2020, 2024]}, "count"),
        ({"width": X, "depth": Y, "n_parts": [1, 2]}, "n_parts"),
        (XY | {"year": [2020, 2024]}, "year"),
        (XY | {"is_new": [True, False]}, "is_new"),
        (XY | {"title": ["a", "b"]}, "title"),
        ({"price": X, "emb_0": X, "emb_1": Y}, "price"),
        ({"digit": [7, 1], "pixel0": [0, 9], "pixel1": [3, 4]}, "digit"),
        ({"e1": X, "e10": X, "e2": Y}, "e2"),
        ({"n": [1, 2], "emb": VECTORS}, "emb"),
    ],
)
def test_a_column_that_may_be_no_dimension_is_refused(akin, table, columns, name):
    with pytest.raises(InvalidError, match=f'column.* "{name}"'):
        akin.add("rows", table(columns))
    assert akin.collections() == []


def test_an_index_that_was_reset_is_no_dimension(akin):
    akin.add("rows", [1, 2, 3])
    for frame in (pd.DataFrame(VECTORS), pd.DataFrame(XY), pd.DataFrame([[1, 2]])):
        for given in (frame.reset_index(), frame.reset_index().iloc[0], frame.itertuples()):
            with pytest.raises(InvalidError, match='column "[iI]ndex".*ids='):
                akin.search("rows", given)


def test_numbered_columns_may_differ_in_type(akin):
    akin.add("rows", pd.DataFrame({0: [0, 0], 1: X}))
    assert akin.export("rows").vectors.tolist() == [[0, 0.5], [0, 1.5]]


def test_columns_may_be_numbered_as_a_grid(akin):
    akin.add("rows", pd.DataFrame([[1, 2, 3, 4]], columns=["1x1", "1x2", "2x1", "2x2"]))
    assert akin.export("rows").vectors.tolist() == [[1, 2, 3, 4]]


def test_an_index_that_counts_rows_replaces_none(akin):
    for index in ([0, 1], [0, 1, 3]):
        akin.add("rows", pd.DataFrame({"x": 0.5}, index), attributes=pd.DataFrame({"n": 1}, index))
    assert akin.export("rows").ids.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("index", [pd.Index([7, 3], name="sku"), pd.Index(["a", "b"])])
def test_an_index_that_may_hold_ids_is_not_dropped(akin, index):
    frame, column = pd.DataFrame(XY, index), pd.Series(VECTORS, index)
    for vectors, attributes in (
        (frame, None),
        (column, None),
        ({"f": frame}, None),
        (VECTORS, frame),
    ):
        with pytest.raises(InvalidError, match="index.*ids=.*reset_index"):
            akin.add("rows", vectors, attributes=attributes)
    akin.add("rows", frame, frame.index)
    assert akin.get("rows", index[1]).vectors.tolist() == VECTORS[1:]


@any_table
def test_a_table_as_ids_gives_its_cells(akin, table):
    akin.add("rows", VECTORS, ["id", "b"])
    with pytest.raises(InvalidError, match="one column"):
        akin.delete("rows", table({"id": ["b"], "n": [1]}))
    akin.delete("rows", table({"id": ["b"]}))
    assert akin.export("rows").ids.tolist() == ["id"]


@pytest.mark.parametrize(
    "form",
    [
        *(np.int32, np.uint32, np.int64, np.uint64, list, pd.DataFrame, pa.array),
        lambda rows: pytest.importorskip("torch").tensor(rows),
    ],
)
def test_an_integer_that_float32_would_change_is_refused(akin, form):
    exact, inexact = [[1, 2**24], [2**24 + 2, 2**30]], [[1, 2], [2**24 + 1, 3]]
    akin.add("rows", form(exact))
    for call in (akin.add, akin.search, akin.matrix):
        with pytest.raises(InvalidError, match="16777217 at row 1, column 0.*type="):
            call("rows", form(inexact))
    assert akin.export("rows").vectors.tolist() == exact


def test_floats_and_a_given_type_accept_rounding(akin):
    akin.add("rows", [[-16777217.0]])
    akin.add("rows", [[-16777217]], type="f32")
    with akin.write("rows", type="f32") as write:
        write.add([[-16777217]])
    assert akin.export("rows").vectors.tolist() == [[-16777216]] * 3
    with pytest.raises(InvalidError, match="-16777217"), akin.write("rows") as write:
        write.add([[-16777217]])
    with pytest.raises(InvalidError, match="16777217"):
        akin.run("sum", [16777217])


@pytest.mark.parametrize("nothing", [[], iter([]), np.empty((0, 2)), pd.DataFrame()])
def test_no_rows_replace_nothing(akin, nothing):
    akin.add("rows", VECTORS)
    with pytest.raises(InvalidError, match="no rows.*would only delete"):
        akin.add("rows", nothing, replace_where={})
    assert akin.count("rows") == 2
