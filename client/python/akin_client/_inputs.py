"""Converts what callers pass into the forms that requests need."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np

from ._attributes import from_array, records_of, to_builtin, to_json
from ._frames import check_dimensions, check_index, check_named_vector, check_no_gaps
from ._libraries import BIT_TYPES, columns_of, from_torch, is_a
from ._tensors import DTYPES, Array, Tensor
from .errors import InvalidError

Id: TypeAlias = int | str | UUID | Decimal
Ids: TypeAlias = Id | Iterable[Any]
Where: TypeAlias = Mapping[str, Any]
Vectors: TypeAlias = Any  # Lists, or an array of NumPy, PyTorch, Arrow, pandas and the like.
Attributes: TypeAlias = Any  # A map or None for each row, or a table.
FieldTensors: TypeAlias = dict[str, Tensor]

# By NumPy's kind and size. Integers go as a type that holds all that the daemon accepts of them.
_TYPES = {
    ("f", 2): "f16",
    ("f", 4): "f32",
    ("i", 1): "i8",
    ("u", 1): "u8",
    ("b", 1): "u8",
    ("i", 2): "f32",
    ("u", 2): "f32",
}
# A kernel's types, and for NumPy's other sizes the widest of their kind.
_KERNEL_TYPES = {
    (dtype.kind, dtype.itemsize): name
    for name, dtype in DTYPES.items()
    if name not in ("bf16", "f8")
}
_WIDEST_TYPES = {"f": "f64", "i": "i64", "u": "i64", "c": "c128"}
_LIST_TYPES = {"b": "bool", "c": "c64"}
_CONVERTED_IDS = (UUID, Decimal)
_FLOAT32 = np.dtype(np.float32)
_EXACT_IN_FLOAT32 = 1 << 24  # Float32 holds every integer up to this one.


def _from_arrow(column: Any, what: str) -> Array:
    if hasattr(column, "chunks"):
        column = column.combine_chunks()
    column = getattr(column, "storage", column)  # That of a tensor column is a list column.
    if column.null_count:
        row = np.argmax(column.is_null().to_numpy(zero_copy_only=False))
        raise InvalidError(f"in the {what}, row {row} is null")
    if not hasattr(column, "value_lengths"):
        return np.asarray(column)
    lengths = column.value_lengths().to_numpy()
    _check_lengths(lengths, what)
    values = column.flatten().to_numpy(zero_copy_only=False)  # A null is NaN, and so is refused.
    dim = lengths[0] if len(lengths) else getattr(column.type, "list_size", 0)
    return np.reshape(values, (len(column), dim, *values.shape[1:]))


def _check_lengths(lengths: Array, what: str) -> None:
    odd = np.flatnonzero(lengths != lengths[:1])
    if len(odd):
        raise InvalidError(
            f"in the {what}, row {odd[0]} has {lengths[odd[0]]} values, but row 0 has {lengths[0]}"
        )


def _from_table(table: Any, columns: list[tuple[Any, Any]], what: str) -> Array:
    """Read a table that has one column of lists, or a column for each dimension."""
    arrays = [_as_array(column, what) for _, column in columns]
    for (name, _), array in zip(columns, arrays, strict=True):
        if array.ndim > 1:
            if len(arrays) == 1:
                return array
            raise InvalidError(
                f'the {what} have a column of lists, "{name}", beside others; give it alone, and '
                "the others as ids= or attributes="
            )
    check_dimensions([name for name, _ in columns], [array.dtype.kind for array in arrays], what)
    if is_a(table, "pandas", "DataFrame") and all(isinstance(t, np.dtype) for t in table.dtypes):
        return _as_array(table, what)  # This mostly needs no copy.
    return np.array(arrays).T


def _as_array(column: Any, what: str) -> Array:
    if is_a(column, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(column, what)
    values = np.asarray(column)
    if values.dtype == object and values.ndim:  # A pandas column of lists is such an array.
        return _from_rows(values.tolist(), what)
    return values


def _from_rows(rows: list[Any], what: str) -> Array:
    if rows:
        check_named_vector(rows[0], what)
    if rows and is_a(rows[0], "torch", "Tensor"):
        rows = [from_torch(row.float() if row.is_floating_point() else row)[0] for row in rows]
    try:
        return np.asarray(rows)
    except InvalidError:  # A chain among the values raised this.
        raise
    except ValueError as error:
        _check_lengths(np.array([len(row) if hasattr(row, "__len__") else 0 for row in rows]), what)
        raise InvalidError(f"the {what} are not rows of numbers: {error}") from None


def _to_numpy(given: Any, what: str) -> tuple[Array, str | None]:
    """Return the array, and the protocol's type if the array holds only its bits."""
    if type(given) is np.ndarray and given.dtype.kind in "fiu" and given.dtype.isbuiltin != 2:
        return given, None
    if is_a(given, "torch", "Tensor"):
        return from_torch(given)
    if is_a(given, "numpy.ma", "MaskedArray") and given.mask.any():
        raise InvalidError(f"the {what} have masked values; fill those in, or leave their rows out")
    if isinstance(given, list | tuple) or hasattr(given, "__next__"):
        values = _as_array(_from_rows(list(given), what), what)
    elif (columns := columns_of(given)) is not None:
        values = _from_table(given, columns, what)
    else:
        values = _as_array(given, what)
    if values.ndim == 1:
        check_named_vector(given, what)
    if values.dtype.isbuiltin == 2 and (bits := BIT_TYPES.get(values.dtype.name)):
        return values.view(bits[1]), bits[0]
    return values, None


def _check_exact(values: Array, what: str, remedy: str) -> None:
    """Floats are approximate already, but an integer that float32 would change may be an id."""
    if values.dtype.kind not in "iu" or values.dtype.itemsize < 4:
        return
    if max(int(values.max(initial=0)), -int(values.min(initial=0))) <= _EXACT_IN_FLOAT32:
        return
    # Float64 holds all that the daemon accepts, and the cast back to an integer could overflow.
    is_changed = values.astype(np.float32) != values.astype(np.float64)
    if is_changed.any():
        place = np.unravel_index(np.argmax(is_changed), values.shape)
        at = f" at row {place[0]}, column {place[1]}" if values.ndim == 2 else ""
        raise InvalidError(
            f"the {what} have the integer {values[place]}{at}, which f32 cannot hold exactly; "
            + remedy
        )


def tensor_of(given: Vectors, what: str, may_round: bool = False) -> Tensor:
    """Convert vectors to a matrix, where one vector counts as one row."""
    if type(given) is np.ndarray and given.dtype is _FLOAT32 and given.size:
        if given.ndim == 1:
            return Tensor(given[None], "f32")
        if given.ndim == 2:
            return Tensor(given, "f32")
    values, bits = _to_numpy(given, what)
    dtype = values.dtype
    if dtype.kind not in "fiub":
        raise InvalidError(
            f"the {what} must be real numbers, but this {type(given).__name__} holds {dtype.name}"
        )
    if values.ndim == 1:
        values = values[None] if len(values) else values.reshape(0, 0)
    elif values.ndim != 2:
        raise InvalidError(
            f"the {what} must be one vector or rows of them, but their shape is {values.shape}"
        )
    if not may_round:
        _check_exact(values, what, "to accept rounding, give floats, or give add a type=")
    return Tensor(values, bits or _TYPES.get((dtype.kind, dtype.itemsize), "f64"))


def kernel_type_of(dtype: np.dtype[Any]) -> str:
    if dtype.name in BIT_TYPES:
        return BIT_TYPES[dtype.name][0]
    if type := _KERNEL_TYPES.get((dtype.kind, dtype.itemsize)):
        return type
    raise InvalidError(f"akin has no type like {dtype.name}")


def kernel_input_of(given: Any, what: str) -> Tensor:
    """Convert a kernel's input, which keeps its shape, and its type if akin has that."""
    if type(given) in (bool, int, float, complex):
        # As f32 it would spoil an f64 result, and as f64 it would widen an f32 one.
        raise InvalidError(
            f"among the {what}, {given} has no type; give it as a parameter such as other={given}, "
            "or as a NumPy scalar"
        )
    values, bits = _to_numpy(given, what)
    kind, size = values.dtype.kind, values.dtype.itemsize
    if bits:
        return Tensor(values, bits)
    if kind not in "fiubc":
        raise InvalidError(
            f"the {what} must be numbers, but this {type(given).__name__} holds {values.dtype.name}"
        )
    if isinstance(given, list | tuple):
        _check_exact(values, what, "give floats, or a NumPy array of integers")
        return Tensor(values, _LIST_TYPES.get(kind, "f32"))
    if (kind, size) == ("u", 8) and values.max(initial=0) >= np.uint64(1 << 63):
        raise InvalidError(f"among the {what}, {values.max()} does not fit in 64 signed bits")
    return Tensor(values, _KERNEL_TYPES.get((kind, size)) or _WIDEST_TYPES[kind])


def vectors_of(
    given: Vectors, present: Mapping[str, Any] | None, what: str, may_round: bool = False
) -> Tensor | FieldTensors:
    """A map stands for fields, and `present` then says which rows have each."""
    if type(given) is np.ndarray or not isinstance(given, Mapping):
        if present:
            raise InvalidError(f"present is for fields, so the {what} must be a dict of those")
        return tensor_of(given, what, may_round)
    fields = {
        name: tensor_of(values, f'{what} of "{name}"', may_round) for name, values in given.items()
    }
    counts = {name: len(tensor) for name, tensor in fields.items()}
    if len(set(counts.values())) != 1:
        raise InvalidError(f"the {what} need fields with equally many rows, but have {counts}")
    for name, flags in (present or {}).items():
        if name not in fields or np.shape(flags) != (counts[name],):
            raise InvalidError(f'present["{name}"] needs a flag for each row given for that field')
        fields[name].present = np.asarray(flags, bool)
    return fields


def tensors_in(vectors: Tensor | FieldTensors | list[Tensor]) -> list[Tensor]:
    if isinstance(vectors, dict):
        return list(vectors.values())
    return vectors if isinstance(vectors, list) else [vectors]


def model_inputs_of(inputs: Iterable[Vectors]) -> list[Tensor]:
    """An array stands for all the experts' inputs, side by side."""
    each = inputs if isinstance(inputs, list | tuple) else [inputs]
    tensors = [tensor_of(values, "inputs") for values in each]
    counts = [len(tensor) for tensor in tensors]
    if len(set(counts)) != 1:
        raise InvalidError(f"the inputs must have equally many rows, but have {counts}")
    return tensors


def list_of(given: Any, what: str) -> list[Any]:
    """One id counts as a list of one, and never as its letters."""
    if type(given) is list:
        return given
    if (columns := columns_of(given)) is not None:  # Iterating would give its columns' names.
        if len(columns) != 1:
            raise InvalidError(f"{what} must be one column, but this table has {len(columns)}")
        given = columns[0][1]
    given = from_array(given)
    if isinstance(given, Mapping):  # Iterating would give its keys.
        raise InvalidError(
            f"{what} must be integers or strings, not a dict; give a filter as where= (in "
            "LangChain, filter=), or the dict's keys as a list"
        )
    if isinstance(given, Id):
        return [given]
    if isinstance(given, bytes) or not isinstance(given, Iterable):
        raise InvalidError(f"{what} must be integers or strings, not {type(given).__name__}")
    return given if isinstance(given, list) else list(given)


def plain_ids(given: Ids, what: str) -> list[Any]:
    """Return ids as the daemon has them. Those that are only sent are converted on their way."""
    return [to_builtin(id) if isinstance(id, _CONVERTED_IDS) else id for id in list_of(given, what)]


def in_order(ids: Ids) -> Ids:
    """Return ids that must match rows one by one, and so must have an order."""
    if isinstance(ids, set | frozenset) and len(ids) > 1:
        raise InvalidError("ids must be in the order of their rows, but a set has no order")
    return ids


def check_no_ids_are_lost(vectors: Vectors, attributes: Attributes) -> None:
    """Check rows that come without ids for ids that would be dropped."""
    for each in vectors.values() if isinstance(vectors, Mapping) else [vectors]:
        check_index(each, "vectors")
    check_index(attributes, "attributes")


def id_array_of(given: Ids, what: str) -> Array:
    """Return int64, or else strings as objects."""
    if isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind == "i":
        return given.astype(np.int64, copy=False)
    ids = plain_ids(given, what)
    kinds = set(map(type, ids))
    if ids and all(issubclass(kind, str) for kind in kinds):
        return np.array(ids, object)
    if not all(issubclass(kind, int | np.integer) and kind is not bool for kind in kinds):
        found = " and ".join(sorted(kind.__name__ for kind in kinds))
        raise InvalidError(f"{what} must be all integers or all strings, not {found}")
    try:
        return np.array(list(map(int, ids)), np.int64)
    except OverflowError:
        raise InvalidError(f"{what} must fit in 64 signed bits; use strings for such ids") from None


def attributes_of(given: Attributes) -> list[Any]:
    """One map counts as that of one row."""
    if isinstance(given, Mapping):
        return [given]
    if (records := records_of(given)) is not None:
        return records
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InvalidError(f"attributes must be a dict for each row, not {type(given).__name__}")
    return list_of(given, "attributes")


def patches_of(given: Attributes, replace: bool) -> list[Any]:
    patches = attributes_of(given)
    if not replace and columns_of(given) is not None:
        patches = to_json(patches)  # Each library has its own value for a gap.
        check_no_gaps(patches)
    return patches


def encode(value: Any) -> Any:
    """Stand in for a request's value that msgpack does not know.

    Attributes and filters have been converted by then. A threshold or a parameter keeps its value
    to the bit.
    """
    if isinstance(value, Tensor):
        return value.encode()
    return value.tolist() if hasattr(value, "tolist") else to_builtin(value)
