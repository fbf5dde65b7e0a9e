"""A caller's arguments, in forms that can be divided among shards and sent to workers."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._filters import filter_to_json
from .._inputs import Ids, Vectors, Where, list_of, tensors_in, vectors_of
from .._tensors import Array, Tensor, widen
from ..errors import InvalidError
from ..results import Collection
from ._placement import shard_of


def plain_queries(queries: Vectors, present: Mapping[str, Any] | None) -> tuple[Any, Any, int]:
    """Return both in NumPy's arrays, since workers may lack the caller's libraries, and a size."""
    given = vectors_of(queries, present, "queries")
    size = sum(tensor.nbytes for tensor in tensors_in(given))
    if isinstance(given, Tensor):
        return widen(given.values, given.type), None, size
    values = {name: widen(each.values, each.type) for name, each in given.items()}
    flags = {name: each.present for name, each in given.items() if each.present is not None}
    return values, flags, size


def plain_filter(
    where: Where | None = None, only: Ids | None = None, exclude: Ids | None = None
) -> dict[str, Any]:
    lists = {"only": only, "exclude": exclude}
    listed = {key: list_of(ids, key) for key, ids in lists.items() if ids is not None}
    return {"where": filter_to_json(where)} | listed


def at_least(least: int, number: Any, what: str) -> int:
    """Check a number that no shard sees as it is."""
    if isinstance(number, bool) or not isinstance(number, int | np.integer) or number < least:
        raise InvalidError(f"{what} is {number!r}, but must be a whole number of at least {least}")
    return int(number)


def places_of(ids: Array, shards: int) -> list[Array]:
    """Return, for each shard, which of the ids are its own, in their order."""
    owners = shard_of(ids, shards)
    return [np.flatnonzero(owners == number) for number in range(shards)]


def id_kind(shards: Iterable[Collection]) -> str:
    return next((shard.ids for shard in shards if shard.ids != "undecided"), "undecided")


def check_id_kind(name: str, shards: Iterable[Collection], ids: Array) -> None:
    """A shard that is still empty would take either kind."""
    kind, given = id_kind(shards), "string" if ids.dtype == object else "integer"
    if len(ids) and kind not in ("undecided", given):
        raise InvalidError(f'"{name}" has {kind} ids, but these are {given}s')


def each_without_itself(ids: list[Any], filters: list[Any] | None) -> list[Any]:
    """Return filters that leave each stored row out of its own hits."""
    filters = [None] * len(ids) if filters is None else filters
    if len(filters) != len(ids):
        raise InvalidError(f"there are {len(ids)} ids, but {len(filters)} filters")
    return [
        (own or {}) | {"exclude": [*((own or {}).get("exclude") or []), id]}
        for id, own in zip(ids, filters, strict=True)
    ]
