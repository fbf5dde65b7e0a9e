"""Attributes and the operands of filters, as the values that JSON has.

Both are converted here, so a value that was stored finds its row. A time becomes ISO 8601 text. A
float32 or float16 becomes the number that it prints as: widened, a float32 0.7 would be 0.69999999,
and fail `>= 0.7`. The libraries' own `tolist` and `to_dict` widen floats, and some of them cut
nanoseconds or turn times into integers, so columns are read by their types.
"""

import datetime
import decimal
import re
import sys
import uuid
from collections import Counter
from collections.abc import Callable, Mapping, Set
from typing import Any

import msgpack
import numpy as np

from ._libraries import columns_of, from_torch, is_a
from ._tensors import widen
from .errors import InvalidError

# ISO 8601's dates and date-times have no place for NumPy's coarser units.
_FINER_UNITS = {"Y": "D", "M": "D", "W": "D", "h": "s", "m": "s"}
_FOUR_DIGIT_YEAR = re.compile(r"\d{4}-")


def _as_printed(number: "np.floating[Any]") -> float:
    return float(np.format_float_scientific(number))


def _from_decimal(number: decimal.Decimal) -> int | float:
    """Return the integer, or the float that prints as this number. No digit is ever lost."""
    if not number.is_finite():
        return float(number)
    if -(1 << 63) <= number < 1 << 63 and number == int(number):
        return int(number)
    if decimal.Decimal(repr(float(number))) == number:
        return float(number)
    raise InvalidError(
        f"the Decimal {number} has more digits than a 64-bit number holds; give float() of it to "
        "round it, or str() to keep it as text"
    )


def _datetime64_text(time: np.datetime64) -> str | None:
    if np.isnat(time):
        return None
    unit = np.datetime_data(time.dtype)[0]
    text = str(time.astype(f"M8[{_FINER_UNITS.get(unit, unit)}]"))
    if not _FOUR_DIGIT_YEAR.match(text):
        raise InvalidError(f"the time {text} is outside ISO 8601's years, 0000 to 9999")
    return text


def _from_numpy(array: Any) -> Any:
    if array.dtype.kind in "mM" or array.dtype.kind == "f" and array.dtype.itemsize != 8:
        return list(array) if array.ndim else to_builtin(array[()])
    return array.tolist()


def _from_pandas(column: Any) -> list[Any]:
    if hasattr(column.dtype, "pyarrow_dtype"):
        cells = _from_arrow(column.array.__arrow_array__())
    else:
        cells = column.tolist()
        # The type inside a nullable or categorical type.
        dtype = np.asarray(column.dropna()[:1]).dtype
        if dtype.kind == "f" and dtype.itemsize < 8:
            cells = [_as_printed(dtype.type(c)) if isinstance(c, float) else c for c in cells]
    for row in np.flatnonzero(column.isna()):
        cells[row] = None
    return cells


def _from_arrow(column: Any) -> list[Any]:
    """Scalars keep their types, but are slow, so only columns that need them are read so."""
    needs_types = re.search(r"float|\[ns", str(column.type))
    return list(column) if needs_types else list(column.to_pylist())


def _from_arrow_scalar(scalar: Any) -> Any:
    if not scalar.is_valid:
        return None
    if is_a(scalar, "pyarrow", "DictionaryScalar"):
        return _from_arrow_scalar(scalar.value)
    if is_a(scalar, "pyarrow", "FloatScalar", "HalfFloatScalar"):
        return _as_printed(np.dtype(f"f{scalar.type.bit_width // 8}").type(scalar.as_py()))
    if is_a(scalar, "pyarrow", "TimestampScalar") and scalar.type.unit == "ns":
        return str(np.datetime64(scalar.value, "ns")) + ("Z" if scalar.type.tz else "")
    if is_a(scalar, "pyarrow", "ListScalar") and not is_a(scalar, "pyarrow", "MapScalar"):
        return _from_arrow(scalar.values)
    if isinstance(scalar, Mapping) and not is_a(scalar, "pyarrow", "MapScalar"):
        return dict(scalar)
    value = scalar.as_py()
    return value.isoformat() if isinstance(value, datetime.date) else value


def _from_polars(column: Any) -> list[Any]:
    polars, dtype = sys.modules["polars"], column.dtype
    cells: Any
    if dtype == polars.Struct:
        cells = records_of(column.struct.unnest())
    elif dtype.is_nested():
        cells = list(column)  # Each cell is a column again.
    elif dtype.is_float() and dtype != polars.Float64:
        cells = column.to_numpy()
    elif dtype == polars.Datetime and dtype.time_unit == "ns":
        cells = [str(time) + ("Z" if dtype.time_zone else "") for time in column.to_numpy()]
    else:
        return list(column.to_list())
    return [None if is_null else c for c, is_null in zip(cells, column.is_null(), strict=True)]


def from_array(given: Any) -> Any:
    """Return the items of an array or column, which may need converting in turn; else `given`."""
    if isinstance(given, np.ndarray):
        return _from_numpy(given)
    if is_a(given, "torch", "Tensor"):
        values, bits = from_torch(given)
        return _from_numpy(np.asarray(widen(values, bits)) if bits else values)
    if is_a(given, "pandas", "Series", "Index") and not is_a(given, "pandas", "MultiIndex"):
        return _from_pandas(given)
    if is_a(given, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas(sys.modules["pandas"].Series(given))
    if is_a(given, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(given)
    if is_a(given, "polars", "Series"):
        return _from_polars(given)
    return given.tolist() if hasattr(given, "tolist") else given


def records_of(table: Any) -> list[dict[Any, Any]] | None:
    """Return a dict for each row, or None for what is no table."""
    if (columns := columns_of(table)) is None:
        return None
    records: list[dict[Any, Any]] = [{} for _ in range(len(table))]
    for name, count in Counter(name for name, _ in columns).items():
        if count > 1:
            raise InvalidError(f'the attributes have {count} columns named "{name}"; rename them')
    for name, column in columns:
        for record, cell in zip(records, from_array(column), strict=True):
            record[name] = cell
    return records


def to_builtin(value: Any) -> Any:
    """Stand in for a value that msgpack does not know."""
    if isinstance(value, np.floating):
        return _as_printed(value)
    if isinstance(value, np.datetime64):
        return _datetime64_text(value)
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NaT or value is pandas.NA):
        return None
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, uuid.UUID):
        return str(value)
    if isinstance(value, decimal.Decimal):
        return _from_decimal(value)
    if isinstance(value, np.timedelta64 | datetime.timedelta):
        raise InvalidError(f"the duration {value} cannot be sent; give a number, as of seconds")
    if is_a(value, "pyarrow", "Scalar"):
        return _from_arrow_scalar(value)
    if value is np.ma.masked:
        return None
    if (items := from_array(value)) is not value:
        return items
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set | range):
        return list(value)
    if isinstance(value, int):
        raise InvalidError(f"{value} does not fit in 64 bits")
    raise InvalidError(
        f"a {type(value).__name__} cannot be sent; convert it to what JSON can hold, as with "
        "float() or str()"
    )


def _refused_key(value: Any, convert: Callable[[Any], Any]) -> str | None:
    """Return the innermost key above the first value that `convert` refuses."""
    if isinstance(value, Mapping):
        items = list(value.items())
    else:
        items = [(None, item) for item in value] if isinstance(value, list | tuple) else []
    for key, item in items:
        try:
            msgpack.packb(item, default=convert)
        except InvalidError:
            return _refused_key(item, convert) or (None if str(key).startswith("$") else key)
    return None


def pack_json(value: Any, convert: Callable[[Any], Any] = to_builtin) -> bytes:
    try:
        packed: bytes = msgpack.packb(value, default=convert)
    except InvalidError as error:
        if (key := _refused_key(value, convert)) is None:
            raise
        raise InvalidError(f'in "{key}", {error}') from None
    except (ValueError, OverflowError, TypeError) as error:
        raise InvalidError(f"the request cannot be sent: {error}") from None
    return packed


def unpack_json(packed: bytes) -> Any:
    """The daemon takes a key that is no string for a broken frame, and ends the connection.

    Unpacking finds one at any depth, and far sooner than a walk in Python would.
    """
    try:
        return msgpack.unpackb(packed, strict_map_key=True)
    except ValueError as error:
        raise InvalidError(f"attributes and filters must have strings as keys: {error}") from None


def to_json(value: Any) -> Any:
    """Return a copy that holds only dicts, lists, strings, numbers, booleans and None."""
    return unpack_json(pack_json(value))
