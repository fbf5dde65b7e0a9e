"""FAISS's flat indexes, on akin: `import akin_client.faiss as faiss`.

The names of classes, methods and arguments are FAISS's own, and whatever else FAISS has is refused
by its name. An index keeps no state but its collection, so processes can share one.
"""

from typing import TYPE_CHECKING, NoReturn, TypeVar

import numpy as np

from .._tensors import Array
from ._errors import UsageError, missing
from ._flat import (
    IndexFlat,
    IndexFlatIP,
    IndexFlatL2,
    IndexIDMap,
    IndexIDMap2,
    _LabelVector,
    _restored,  # noqa: F401 (Stored pickles name it as a member of this package.)
    clone_index,
)
from ._index import METRIC_INNER_PRODUCT, METRIC_L2, Index
from ._selectors import (
    IDSelector,
    IDSelectorAll,
    IDSelectorAnd,
    IDSelectorArray,
    IDSelectorBatch,
    IDSelectorBitmap,
    IDSelectorNot,
    IDSelectorOr,
    IDSelectorRange,
    IDSelectorXOr,
    SearchParameters,
)

__all__ = [
    "METRIC_INNER_PRODUCT",
    "METRIC_L2",
    "IDSelector",
    "IDSelectorAll",
    "IDSelectorAnd",
    "IDSelectorArray",
    "IDSelectorBatch",
    "IDSelectorBitmap",
    "IDSelectorNot",
    "IDSelectorOr",
    "IDSelectorRange",
    "IDSelectorXOr",
    "Index",
    "IndexFlat",
    "IndexFlatIP",
    "IndexFlatL2",
    "IndexIDMap",
    "IndexIDMap2",
    "SearchParameters",
    "clone_index",
    "downcast_index",
    "index_factory",
    "normalize_L2",
    "omp_get_max_threads",
    "omp_set_num_threads",
    "vector_to_array",
]

AnyIndex = TypeVar("AnyIndex", bound=Index)
_ID_MAPS = {"IDMap": IndexIDMap, "IDMap2": IndexIDMap2}


def normalize_L2(x: Array) -> None:
    """Scale each row to length 1, in place. Rows of zeros stay."""
    lengths = np.sqrt(np.einsum("ij,ij->i", x, x, dtype=np.float64))[:, None]
    np.divide(x, lengths, out=x, where=lengths > 0)


def omp_set_num_threads(num_threads: int) -> None:
    """Do nothing: this process scans no rows, and the daemon has its own `cpu.threads`."""


def omp_get_max_threads() -> int:
    return 1


def vector_to_array(vector: _LabelVector) -> Array:
    """Return the labels of an `id_map`."""
    if not isinstance(vector, _LabelVector):
        raise missing(f"vector_to_array of a {type(vector).__name__}")
    return vector.index._rows(vectors=False)[1].ids


def downcast_index(index: AnyIndex) -> AnyIndex:
    return index


def index_factory(d: int, description: str, metric: int = METRIC_L2) -> Index:
    """Make "Flat", with "IDMap" or "IDMap2" before or after it."""
    match description.replace(" ", "").split(","):
        case ["Flat"]:
            return IndexFlat(d, metric)
        case [kind, "Flat"] | ["Flat", kind] if kind in _ID_MAPS:
            return _ID_MAPS[kind](IndexFlat(d, metric))
    raise UsageError(f'akin has no index "{description}"; use "Flat" or "IDMap,Flat"')


if not TYPE_CHECKING:

    def __getattr__(name: str) -> NoReturn:
        raise missing(name)
