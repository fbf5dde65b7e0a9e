"""Objects of PyTorch, Arrow, pandas and Polars.

Those libraries are never imported here: whoever holds their objects has done that.
"""

import sys
from typing import Any

from ._tensors import Array

# Types that NumPy lacks: the protocol's name for each, and the type that holds its bits.
BIT_TYPES = {"bfloat16": ("bf16", "uint16"), "float8_e4m3fn": ("f8", "uint8")}


def is_a(value: object, module: str, *classes: str) -> bool:
    loaded = sys.modules.get(module)
    return bool(loaded) and any(isinstance(value, getattr(loaded, name, ())) for name in classes)


def from_torch(tensor: Any) -> tuple[Array, str | None]:
    """Return the array, and the protocol's type if the array holds only its bits."""
    torch = sys.modules["torch"]
    tensor = tensor.detach().cpu()
    if tensor.is_sparse:
        tensor = tensor.to_dense()
    if bits := BIT_TYPES.get(str(tensor.dtype).removeprefix("torch.")):
        same_size = torch.int16 if tensor.element_size() == 2 else torch.uint8
        return tensor.view(same_size).numpy().view(bits[1]), bits[0]
    return tensor.numpy(force=True), None


def columns_of(table: object) -> list[tuple[Any, Any]] | None:
    """Return each column with its name, or None for what is no table."""
    given: Any = table
    if is_a(table, "pandas", "DataFrame"):
        return list(given.items())
    if is_a(table, "polars", "DataFrame"):
        return [(column.name, column) for column in given.get_columns()]
    if is_a(table, "pyarrow", "Table", "RecordBatch"):
        return list(zip(given.schema.names, given.columns, strict=True))
    return None
