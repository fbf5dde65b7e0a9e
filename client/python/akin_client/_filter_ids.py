"""Gathers the long lists of ids in a search's filters into one tensor, `filter_ids`.

A tensor travels in shared memory and needs no parsing. Lists that are not plainly all integers or
all strings are sent as they are, so that the daemon converts or refuses them as it does short ones.
"""

import struct
from collections.abc import Iterable
from typing import Any

import numpy as np

from ._connection import Message
from ._inputs import list_of
from ._tensors import Array, JoinedIntegers, Tensor

_LEAST_IDS = 1024  # Fewer are as quick in their lists.


def _integers(lists: list[Any], count: int) -> Tensor | None:
    if (kinds := set(map(type, lists))) == {np.ndarray}:
        return JoinedIntegers(lists, count)
    arrays = [
        np.frombuffer(struct.pack(f"{len(ids)}q", *ids), np.int64) if type(ids) is list else ids
        for ids in lists
    ]
    values = np.concatenate(arrays, dtype=np.int64)
    if list in kinds and _have_booleans(lists, values):
        return None
    return Tensor(values, "i64")


def _have_booleans(lists: list[Any], values: Array) -> bool:
    """struct takes them for 0 and 1. A look at the type of every id would be slower than it is."""
    places = np.flatnonzero(values.view(np.uint64) <= 1)
    ends = np.cumsum(list(map(len, lists)))
    owners = np.searchsorted(ends, places, "right")
    ids = (lists[own][at] for own, at in zip(owners, places - ends[owners], strict=True))
    return not all(type(id) is int or isinstance(id, np.integer) for id in ids)


def _strings(lists: list[Any], count: int) -> Tensor | None:
    pieces = ["\0".join(ids).encode() for ids in lists]
    values = np.frombuffer(b"\0".join([*pieces, b""]), np.uint8)
    return Tensor(values, "u8") if len(values) - np.count_nonzero(values) == count else None


def _joined(lists: list[Any], count: int) -> Tensor | None:
    if count < _LEAST_IDS:
        return None
    lists = list(filter(len, lists))
    try:
        return (_strings if isinstance(lists[0][0], str) else _integers)(lists, count)
    except (TypeError, ValueError, struct.error):
        return None


class IdLists:
    """Replaces the ids in these filters by their counts in `tensor`, or without that by lists."""

    def __init__(self, filters: Iterable[Message | None]) -> None:
        self._owners: list[Message] = []
        self._keys: list[str] = []
        self._lists: list[Any] = []
        array = np.ndarray
        for own in filter(None, filters):
            for key in ("only", "exclude"):
                if key in own and (ids := own[key]) is not None:
                    is_array = type(ids) is array and ids.ndim == 1 and ids.dtype.kind == "i"
                    self._lists.append(ids if is_array else list_of(ids, key))
                    self._owners.append(own)
                    self._keys.append(key)
        counts = list(map(len, self._lists))
        self.tensor = _joined(self._lists, sum(counts))
        self._put(self._lists if self.tensor is None else counts)

    def put_back(self) -> None:
        """The lists come back, and not what was given, which may have been an iterator."""
        self._put(self._lists)

    def _put(self, values: Iterable[Any]) -> None:
        for own, key, value in zip(self._owners, self._keys, values, strict=True):
            own[key] = value
