"""FAISS's selectors, each of which becomes a filter for the daemon."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .._inputs import Ids, id_array_of
from .._tensors import Array
from ._errors import UsageError, missing
from ._labels import Filter, Labels


def label_array_of(given: Ids, what: str) -> Array:
    labels = id_array_of(given, what)
    if labels.dtype == object:
        raise UsageError(f"{what} must be integers")
    return labels


class IDSelector:
    pass


class IDSelectorAll(IDSelector):
    pass


class IDSelectorBatch(IDSelector):
    def __init__(self, ids: Iterable[int]) -> None:
        self.ids = label_array_of(ids, "ids").copy()


IDSelectorArray = IDSelectorBatch


class IDSelectorBitmap(IDSelector):
    """Bit i % 8 of byte i // 8 selects label i. As in FAISS, it sees later changes to the bytes."""

    def __init__(self, bitmap: Array) -> None:
        if getattr(bitmap, "dtype", None) != np.uint8:
            raise UsageError('a bitmap is an array of uint8, from packbits(bitorder="little")')
        self.bitmap = bitmap


@dataclass
class IDSelectorRange(IDSelector):
    """From `imin` up to, but without, `imax`."""

    imin: int
    imax: int
    assume_sorted: bool = False  # A hint, which changes no result.


@dataclass
class IDSelectorNot(IDSelector):
    sel: IDSelector


@dataclass
class _Pair(IDSelector):
    lhs: IDSelector
    rhs: IDSelector


class IDSelectorAnd(_Pair):
    pass


class IDSelectorOr(_Pair):
    pass


class IDSelectorXOr(_Pair):
    pass


@dataclass(slots=True)
class SearchParameters:
    sel: IDSelector | None = None


def listed_labels(selector: IDSelector) -> Array | None:
    """Return None for a selector that is no list."""
    if isinstance(selector, IDSelectorBitmap):
        return np.flatnonzero(np.unpackbits(selector.bitmap, bitorder="little"))
    return selector.ids if isinstance(selector, IDSelectorBatch) else None


def filter_of(selector: IDSelector, labels: Labels) -> Filter:
    if (listed := listed_labels(selector)) is not None:
        return labels.among(listed)
    match selector:
        case IDSelectorAll():
            return {}
        case IDSelectorRange(start, stop):
            return labels.between(int(start), int(stop))
        case IDSelectorNot(inner):
            return {"$not": filter_of(inner, labels)}
        case _Pair(lhs, rhs):
            both = [filter_of(lhs, labels), filter_of(rhs, labels)]
            if isinstance(selector, IDSelectorXOr):
                return {"$or": both, "$not": {"$and": both}}
            return {"$and" if isinstance(selector, IDSelectorAnd) else "$or": both}
    raise missing(f"the selector {type(selector).__name__}")
