"""Vectors, ids and attributes, in the forms that callers hold them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from akin_client import InvalidError
from oracle import assert_best, whole_numbers


def fixed_lists(rows):
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])


def torch_form(make):
    return lambda rows: make(pytest.importorskip("torch").from_numpy(rows))


FORMS = {
    "lists": lambda rows: rows.tolist(),
    "whole numbers": lambda rows: rows.astype(int).tolist(),
    "generator": lambda rows: (row for row in rows),
    "fortran": np.asfortranarray,
    "strided": lambda rows: np.repeat(rows, 2, 1)[:, ::2],
    "backwards": lambda rows: rows[::-1].copy()[::-1],
    "unaligned": lambda r: np.frombuffer(b"x" + r.tobytes(), r.dtype, offset=1).reshape(r.shape),
    **{t: lambda rows, t=t: rows.astype(t) for t in (">f4", "f2", ">f2", "f8", "g", "i1", ">i2")},
    "data frame": pd.DataFrame,
    "pandas column": lambda rows: pd.Series(list(rows)),
    "arrow lists": lambda rows: pa.array(rows.tolist()),
    "arrow slice": lambda rows: fixed_lists(np.vstack([rows, rows[::-1], rows]))[-len(rows) :],
    "arrow chunks": lambda rows: pa.chunked_array([fixed_lists(rows[:1]), fixed_lists(rows[1:])]),
    "arrow tensors": pa.FixedShapeTensorArray.from_numpy_ndarray,
    "torch with a gradient": torch_form(lambda rows: rows.requires_grad_()),
    "torch transposed": torch_form(lambda rows: rows.t().contiguous().t()),
    "torch bfloat16": torch_form(lambda rows: rows.bfloat16().t().contiguous().t()),
    "torch rows": torch_form(lambda rows: list(rows.bfloat16())),
}


@pytest.mark.parametrize("form", FORMS)
def test_vectors(akin, rng, form):
    for count in (3, 700):  # Through the socket, and through a shared buffer.
        name, rows = f"rows{count}", whole_numbers(rng, count, 100)
        akin.add(name, FORMS[form](rows), ephemeral=True)
        assert_array_equal(akin.export(name).vectors, rows)
        assert_best(akin.search(name, FORMS[form](rows), 2), rows, rows, 2)


@pytest.mark.parametrize(
    ("type", "values"),
    [("bf16", [-1.5, 2.0**-100, 2.0**40]), ("f8", [-448, 2.0**-9, 7 * 2.0**-9, 2.0**-6, 1.125])],
)
def test_types_that_numpy_lacks_come_back_as_float32(akin, type, values):
    akin.add("rows", values, type=type)
    stored = akin.get("rows", 0).vectors
    assert (stored.dtype, stored.tolist()) == (np.float32, [values])


@pytest.mark.parametrize("form", [tuple, iter, np.array, pd.Series, pa.array])
@pytest.mark.parametrize("ids", [[-(2**63), 2**63 - 1], ["007", "7"]])
def test_ids(akin, form, ids):
    akin.add("rows", [[1], [2]], form(ids))
    assert akin.get("rows", form(ids[::-1])).vectors.tolist() == [[2], [1]]
    assert akin.export("rows").ids.tolist() == ids


@pytest.mark.parametrize("table", [pd.DataFrame, pa.table])
def test_attributes_from_a_table(akin, table):
    akin.add("rows", [[1], [2]], attributes=table({"lang": ["en", None], "n": [1, 2]}))
    assert akin.export("rows").attributes == [{"lang": "en", "n": 1}, {"lang": None, "n": 2}]


def test_missing_values_become_null(akin):
    akin.add("rows", [1], 0, {"a": pd.NaT, "b": pd.NA, "c": np.datetime64("NaT", "s")})
    assert akin.get("rows", 0).attributes == [{"a": None, "b": None, "c": None}]


def test_a_filter_needs_strings_as_keys(akin):
    akin.add("rows", [1])
    with pytest.raises(InvalidError, match="strings as keys"):
        akin.count("rows", where={"$or": [{0: 1}]})


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([[[1, 2], [3]]], "row 1 has 1 values, but row 0 has 2"),
        ([pa.array([[1, 2], [3]])], "row 1 has 1 values"),
        ([pa.array([[1], None])], "row 1 is null"),
        ([pa.array([[1.0, None]])], "row 0"),
        ([np.zeros((2, 2, 2))], r"shape is \(2, 2, 2\)"),
        ([np.ma.masked_equal([1, 2], 2)], "masked"),
        ([["cat", "dog"]], "real numbers"),
        ([[1j]], "real numbers"),
        ([None], "real numbers"),
        ([[[1], [2]], "ab"], "2 rows, but ids has 1"),
        ([[[1], [2]], [1, "b"]], "ids"),
        ([[1], [1.0]], "ids"),
        ([[[1], [2]], {"a", "b"}], "a set has no order"),
        ([pd.DataFrame({"ID": [7], "x": [0.5]})], 'a column "ID"'),
        ([[1], None, pd.DataFrame({0: [1]})], "strings as keys"),
        ([[1], None, {"pages": [{1: "a"}]}], "strings as keys"),
        ([[1], None, "text"], "a dict for each row"),
        ([[1], None, {"data": b"\0"}], "data|attribute"),
        ([[1], "\ud800"], "cannot be sent"),
    ],
)
def test_bad_rows_name_their_fault(akin, arguments, words):
    with pytest.raises(InvalidError, match=words):
        akin.add("rows", *arguments)
    assert akin.collections() == []
