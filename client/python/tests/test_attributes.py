"""Times and narrow floats, as attributes and as operands. A value must find its own row."""

import datetime
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from akin_client import InvalidError

ROWS = [[1], [2]]


def polars():
    return pytest.importorskip("polars")


def passing(akin, where):
    return akin.export("rows", where=where, vectors=False).ids.tolist()


def in_dicts(values):
    return [{"p": value} for value in values]


# Each makes attributes from a NumPy array.
TABLES = {
    "dicts": in_dicts,
    "pandas": lambda values: pd.DataFrame({"p": values}),
    "pandas over arrow": lambda v: pa.table({"p": v}).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow": lambda values: pa.table({"p": values}),
    "arrow batch": lambda values: pa.record_batch({"p": values}),
    "arrow structs": lambda values: pa.StructArray.from_arrays([pa.array(values)], ["p"]),
    "arrow scalars": lambda values: in_dicts(pa.array(values)),
    "polars": lambda values: polars().DataFrame({"p": values}),
    "arrays": lambda values: in_dicts(values[:, None]),
    "arrays in pandas": lambda values: pd.DataFrame({"p": list(values[:, None])}),
    "lists in arrow": lambda values: pa.table({"p": pa.ListArray.from_arrays([0, 1, 2], values)}),
    "lists in polars": lambda values: polars().DataFrame(
        {"p": list(map(polars().Series, values[:, None]))}
    ),
}
FLOAT32_TABLES = {
    "nullable": lambda values: pd.DataFrame({"p": values}, dtype="Float32"),
    "categories": lambda values: pd.DataFrame({"p": values}).astype("category"),
    "arrow dictionary": lambda values: pa.table({"p": pa.array(values).dictionary_encode()}),
    "torch": lambda values: in_dicts(pytest.importorskip("torch").from_numpy(values)),
}


@pytest.mark.parametrize(
    ("table", "dtype"),
    [(table, "f4") for table in TABLES | FLOAT32_TABLES]
    + [(table, "f2") for table in ("dicts", "pandas", "arrow", "arrays")],
)
def test_a_narrow_float_is_the_number_that_it_prints_as(akin, table, dtype):
    values = np.array([0.1, 0.7], dtype)
    akin.add("rows", ROWS, attributes=(TABLES | FLOAT32_TABLES)[table](values))
    assert np.ravel([each["p"] for each in akin.export("rows").attributes]).tolist() == [0.1, 0.7]
    for operand in (0.7, values[1], np.array(values[1]), pa.array(values)[1]):
        for operator in ("$eq", "$gte"):
            assert passing(akin, {"p": {operator: operand}}) == [1]
        assert passing(akin, {"p": {"$lte": operand}}) == [0, 1]
    for form in (np.array, list, set, pd.Series, pa.array):
        assert passing(akin, {"p": {"$in": form(values[1:])}}) == [1]


def test_every_float32_keeps_its_value_and_its_order(akin, rng):
    values = rng.integers(0, 0x7F000000, 500).astype(np.uint32).view(np.float32)
    values = np.unique([values, np.nextafter(values, np.float32(np.inf))])
    akin.add("rows", np.ones((len(values), 1)), attributes=pd.DataFrame({"p": values}))
    stored = np.array([each["p"] for each in akin.export("rows").attributes])
    assert (stored.astype(np.float32) == values).all() and (np.diff(stored) > 0).all()


def test_every_filter_and_write_converts_alike(akin):
    p, where = np.float32(0.7), {"p": np.float32(0.7)}
    akin.add("rows", ROWS)
    akin.update("rows", 1, {"p": p})
    assert akin.search("rows", [1], filters=[{"where": where}]).ids.tolist() == [1]
    assert akin.add("rows", [3], 5, {"p": p}, replace_where=where).deleted == 1
    assert akin.delete("rows", where=where).deleted == 1


def test_a_float64_and_a_parameter_keep_their_bits(akin):
    widened = float(np.float32(0.7))
    akin.add("rows", ROWS, attributes=pd.DataFrame({"p": [widened, 0.7]}))
    assert passing(akin, {"p": widened}) == [0]
    assert akin.run("mul", np.ones(1), other=np.float32(0.7)).tolist() == [widened]


@pytest.mark.parametrize("table", TABLES)
def test_nanoseconds_are_kept(akin, table):
    values = np.array(["2024-05-01T04:00:00.000000001", "2024-05-01T04:00:00.000000002"], "M8[ns]")
    akin.add("rows", ROWS, attributes=TABLES[table](values))
    stored = np.ravel([each["p"] for each in akin.export("rows").attributes])
    assert stored.tolist() == values.astype(str).tolist()
    for form in (np.array, list, pd.Series, pd.Index, pd.array, pa.array):
        assert passing(akin, {"p": {"$in": form(values[1:])}}) == [1]


@pytest.mark.parametrize(
    ("time", "text"),
    [
        (np.datetime64("2024", "Y"), "2024-01-01"),
        (np.datetime64("2024-05", "M"), "2024-05-01"),
        (np.datetime64("2024-05-02", "W"), "2024-05-02"),
        (np.datetime64("2024-05-01T04", "h"), "2024-05-01T04:00:00"),
        (np.datetime64("2024-05-01T04:15", "15m"), "2024-05-01T04:15:00"),
        (np.array("2024-05-01", "M8[ns]"), "2024-05-01T00:00:00.000000000"),
        (np.array(["NaT"], "M8[ns]"), [None]),
        (pa.scalar(1, pa.timestamp("ns", "Asia/Tokyo")), "1970-01-01T00:00:00.000000001Z"),
    ],
)
def test_a_time_becomes_a_whole_date_or_date_time(akin, time, text):
    akin.add("rows", [1], 0, {"t": time})
    assert akin.get("rows", 0).attributes == [{"t": text}]


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("year", [2024, 1880])  # Tokyo's offset had seconds then.
@pytest.mark.parametrize("table", ["pandas", "arrow"])
@pytest.mark.parametrize("unit", ["s", "ns"])
def test_every_spelling_of_a_time_finds_its_row(akin, zone, year, table, unit):
    days = np.array([f"{year}-04-30", f"{year}-05-01"], f"M8[{unit}]")
    column = pd.Series(days).dt.tz_localize("UTC").dt.tz_convert(zone)
    akin.add("rows", ROWS, attributes=TABLES[table](column))
    spellings = [days[1].astype(f"M8[{each}]") for each in ("M", "D", "h", "m", "s", "ms", "ns")]
    spellings += [column[1], column[1].to_pydatetime(), datetime.date(year, 5, 1)]
    spellings.append(pd.Timestamp(days[1], tz="UTC").tz_convert("America/New_York"))
    for time in spellings:
        for condition in (time, {"$in": [time]}, {"$gte": time, "$lte": time}):
            assert passing(akin, {"p": condition}) == [1]
        assert passing(akin, {"p": {"$lt": time}}) == [0]


@pytest.mark.parametrize(
    "column",
    [
        pd.to_datetime([None, "2024-05-01"]),
        pd.array([None, 0.5], "Float32"),
        np.float32([np.nan, 0.5]),
        pd.array([None, 2**60 + 1], "Int64"),
    ],
)
def test_a_gap_in_a_column_is_null(akin, column):
    akin.add("rows", ROWS, attributes=pd.DataFrame({"p": column}))
    assert passing(akin, {"p": None}) == [0]
    assert passing(akin, {"p": column[1]}) == [1]


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"t": np.datetime64("12024-05-01")}, "years"),
        ({"t": np.timedelta64(1, "ns")}, "duration"),
        ({"t": np.array([1], "m8[ns]")}, "duration"),
        ({"t": datetime.timedelta(1)}, "duration"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), '2 columns named "a"'),
        (pa.table([[1], [2]], ["a", "a"]), '2 columns named "a"'),
    ],
)
def test_what_would_be_changed_is_refused(akin, attributes, words):
    with pytest.raises(InvalidError, match=words):
        akin.add("rows", [1], 0, attributes)


def test_a_uuid_is_its_text(akin):
    one, other = uuid.UUID(int=1), uuid.UUID(int=2)
    akin.add("rows", ROWS, None, in_dicts([one, other]))
    assert passing(akin, {"p": other}) == [1]
    assert passing(akin, {"p": "00000000-0000-0000-0000-000000000001"}) == [0]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("19.90", 19.9),
        ("-0.1", -0.1),
        ("5.00", 5),
        ("9007199254740993", 9007199254740993),
        ("-9223372036854775808", -(2**63)),
        ("1E+30", 1e30),
    ],
)
def test_a_decimal_is_its_number(akin, text, number):
    given = [Decimal(text), Decimal(7)]
    for attributes in (in_dicts(given), pd.DataFrame({"p": given}), pa.table({"p": given})):
        akin.add("rows", ROWS, [0, 1], attributes)
        (stored,) = akin.get("rows", 0).attributes
        assert repr(stored) == repr({"p": number})
        assert passing(akin, {"p": {"$in": [Decimal(text)]}}) == [0]
    own = [{"where": {"p": {"$gte": each, "$lte": each}}} for each in given]
    assert akin.search("rows", ROWS, filters=own).ids.tolist() == [0, 1]


@pytest.mark.parametrize(
    "text", ["0.10000000000000001", "9223372036854775809", "1E+999999", "1E-400", "NaN", "sNaN"]
)
def test_a_decimal_is_never_rounded(akin, text):
    with pytest.raises(InvalidError):
        akin.add("rows", [1], 0, {"p": Decimal(text)})


def test_a_refused_value_is_named_by_its_key(akin):
    price, words = Decimal("1.2345678901234567891"), r'"price", the Decimal.*float\(\)'
    for attributes in (
        [{"n": 1}, {"n": 2, "offers": [{"price": price}]}],
        pd.DataFrame({"n": [1, 2], "price": [price, price]}),
        pa.table({"n": [1, 2], "price": [price, price]}),
    ):
        with pytest.raises(InvalidError, match=words):
            akin.add("rows", ROWS, None, attributes)
    with pytest.raises(InvalidError, match=words):
        akin.count("rows", where={"price": {"$in": [price]}})
