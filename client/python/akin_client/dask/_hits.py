"""The rounds in which a cluster finds a search's hits."""

from collections.abc import Callable
from typing import Any

from .._reads import DEFAULT_K
from ..errors import InvalidError
from ..results import Results
from ._arguments import at_least
from ._merging import Wanted, best, most_groups


def wanted_hits(k: int | None, options: dict[str, Any]) -> Wanted:
    offset = at_least(0, options.get("offset") or 0, "offset")
    if k is None and options.get("threshold") is None:
        k = DEFAULT_K
    if k is None and offset:
        raise InvalidError("an offset with a threshold needs a k as well")
    end = None if k is None else offset + at_least(1, k, "k")
    return Wanted(offset, end, options.get("group_by"), options.get("per_group") or 1)


def _among(values: Any, path: str, own: dict[str, Any] | None) -> dict[str, Any]:
    where = (own or {}).get("where") or {}
    return (own or {}) | {"where": {"$and": [where, {path: {"$in": values}}]}}


def best_hits(
    ask_shards: Callable[[dict[str, Any]], list[Results]],
    lowest_first: bool,
    wanted: Wanted,
    filters: list[Any] | None,
) -> Results:
    """`ask_shards` searches every shard, with some of the search's options changed."""
    # Each of the best k is among the best k of its own shard, and so is the best row of a group.
    parts = ask_shards({})
    if wanted.per_group == 1 or wanted.group_by is None or wanted.end is None:
        return best(parts, lowest_first, wanted)

    # A group's other rows may lie in shards where it is not among the best.
    leaders = best(parts, lowest_first, wanted._replace(per_group=1))
    narrowed = [
        _among(hits.groups, wanted.group_by, own)
        for hits, own in zip(leaders, filters or [None] * len(leaders), strict=True)
    ]
    # Those filters also pass rows that have such a value in a list, and so are of other groups.
    k = wanted.end - wanted.offset + 1
    while most_groups(parts := ask_shards({"k": k, "filters": narrowed}), wanted.group_by) == k:
        k *= 2
    return best(parts, lowest_first, wanted, leaders)
