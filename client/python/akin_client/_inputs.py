"""What callers pass, in the forms that requests need.

PyTorch, Arrow and the like are never imported here: whoever holds their objects has done that.
"""

import datetime
import sys
from collections.abc import Iterable, Mapping, Set
from typing import Any, TypeAlias

import numpy as np

from ._tensors import DTYPES, Array, Tensor
from .errors import InvalidError

Id: TypeAlias = int | str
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
_FLOAT32 = np.dtype(np.float32)
_BIT_TYPES = {"bfloat16": ("bf16", "uint16"), "float8_e4m3fn": ("f8", "uint8")}


def _is_a(value: object, module: str, *classes: str) -> bool:
    loaded = sys.modules.get(module)
    return bool(loaded) and any(isinstance(value, getattr(loaded, name, ())) for name in classes)


def _from_torch(tensor: Any) -> tuple[Array, str | None]:
    torch = sys.modules["torch"]
    tensor = tensor.detach().cpu()
    if tensor.is_sparse:
        tensor = tensor.to_dense()
    if bits := _BIT_TYPES.get(str(tensor.dtype).removeprefix("torch.")):
        same_size = torch.int16 if tensor.element_size() == 2 else torch.uint8
        return tensor.view(same_size).numpy().view(bits[1]), bits[0]
    return tensor.numpy(force=True), None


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


def _check_columns(names: Iterable[Any], what: str) -> None:
    """Ids that are numbers would pass for one more dimension. So would an index from a CSV file."""
    for name in names:
        if isinstance(name, str) and name.lower() in ("id", "ids", "_id", "unnamed: 0"):
            raise InvalidError(f'the {what} have a column "{name}"; give only those of the values')


def _from_rows(rows: list[Any], what: str) -> Array:
    if rows and _is_a(rows[0], "torch", "Tensor"):
        rows = [row.detach().cpu().float() if row.is_floating_point() else row for row in rows]
    try:
        return np.asarray(rows)
    except InvalidError:  # From a chain among them.
        raise
    except ValueError as error:
        _check_lengths(np.array([len(row) if hasattr(row, "__len__") else 0 for row in rows]), what)
        raise InvalidError(f"the {what} are not rows of numbers: {error}") from None


def _to_numpy(given: Any, what: str) -> tuple[Array, str | None]:
    """Also return the protocol's type, if the array holds only its bits."""
    if type(given) is np.ndarray and given.dtype.kind in "fiu" and given.dtype.isbuiltin != 2:
        return given, None
    if _is_a(given, "torch", "Tensor"):
        return _from_torch(given)
    if _is_a(given, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(given, what), None
    if _is_a(given, "numpy.ma", "MaskedArray") and given.mask.any():
        raise InvalidError(f"the {what} have masked values; fill those in, or leave their rows out")
    if _is_a(given, "pandas", "DataFrame") or _is_a(given, "polars", "DataFrame"):
        _check_columns(given.columns, what)
    is_listed = isinstance(given, list | tuple) or hasattr(given, "__next__")
    values = _from_rows(list(given), what) if is_listed else np.asarray(given)
    if values.dtype == object and values.ndim:  # As a pandas column of lists is.
        values = _from_rows(values.tolist(), what)
    if values.dtype.isbuiltin == 2 and (bits := _BIT_TYPES.get(values.dtype.name)):
        return values.view(bits[1]), bits[0]
    return values, None


def tensor_of(given: Vectors, what: str) -> Tensor:
    """One vector counts as one row."""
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
    return Tensor(values, bits or _TYPES.get((dtype.kind, dtype.itemsize), "f64"))


def kernel_type_of(dtype: np.dtype[Any]) -> str:
    if dtype.name in _BIT_TYPES:
        return _BIT_TYPES[dtype.name][0]
    if type := _KERNEL_TYPES.get((dtype.kind, dtype.itemsize)):
        return type
    raise InvalidError(f"akin has no type like {dtype.name}")


def kernel_input_of(given: Any, what: str) -> Tensor:
    """It keeps its shape, and its type if akin has that."""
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
        return Tensor(values, _LIST_TYPES.get(kind, "f32"))
    if (kind, size) == ("u", 8) and values.max(initial=0) >= np.uint64(1 << 63):
        raise InvalidError(f"among the {what}, {values.max()} does not fit in 64 signed bits")
    return Tensor(values, _KERNEL_TYPES.get((kind, size)) or _WIDEST_TYPES[kind])


def vectors_of(
    given: Vectors, present: Mapping[str, Any] | None, what: str
) -> Tensor | FieldTensors:
    """A map stands for fields, and `present` then says which rows have each."""
    if type(given) is np.ndarray or not isinstance(given, Mapping):
        if present:
            raise InvalidError(f"present is for fields, so the {what} must be a dict of those")
        return tensor_of(given, what)
    fields = {name: tensor_of(values, f'{what} of "{name}"') for name, values in given.items()}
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
    for method in ("to_pylist", "tolist"):
        if hasattr(given, method):
            given = getattr(given, method)()
            break
    if isinstance(given, int | str):
        return [given]
    if isinstance(given, bytes) or not isinstance(given, Iterable):
        raise InvalidError(f"{what} must be integers or strings, not {type(given).__name__}")
    return given if isinstance(given, list) else list(given)


def in_order(ids: Ids) -> Ids:
    """For ids that go with rows, one by one."""
    if isinstance(ids, set | frozenset) and len(ids) > 1:
        raise InvalidError("ids must be in the order of their rows, but a set has no order")
    return ids


def id_array_of(given: Ids, what: str) -> Array:
    """Return int64, or else strings as objects."""
    if isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind == "i":
        return given.astype(np.int64, copy=False)
    ids = list_of(given, what)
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
    if _is_a(given, "pandas", "DataFrame"):
        return list(given.astype(object).where(given.notna(), None).to_dict("records"))
    if _is_a(given, "polars", "DataFrame"):
        return list(given.to_dicts())
    if isinstance(given, str) or not (isinstance(given, Iterable) or hasattr(given, "to_pylist")):
        raise InvalidError(f"attributes must be a dict for each row, not {type(given).__name__}")
    return list_of(given, "attributes")


def encode(value: Any) -> Any:
    """Stand in for a value that msgpack does not know."""
    if type(value) is Tensor:
        return value.encode()
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else str(value)
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NaT or value is pandas.NA):
        return None
    if isinstance(value, datetime.date):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set | range):
        return list(value)
    if isinstance(value, int):
        raise InvalidError(f"{value} does not fit in 64 bits")
    raise InvalidError(f"a {type(value).__name__} cannot be sent; use what JSON can hold")
