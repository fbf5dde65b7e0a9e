"""One answer from those of the shards."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import fields
from datetime import date
from typing import Any

import numpy as np

from .._tensors import Array
from ..results import Pairs, Results, Rows, Written, _joined

# The times of docs/filters.md. datetime cannot read them: it lacks nanoseconds and leap seconds.
_CLOCK = r"([01]\d|2[0-4])(?::?([0-5]\d)(?::?([0-5]\d|60)(?:[.,](\d+))?)?)?"
_TIME = re.compile(
    rf"(?!\d{{8}}\Z)(\d{{4}})(-?)(\d\d)\2(\d\d)"
    rf"(?:(?:[Tt]| (?=..:)){_CLOCK}(?: ?(?:UTC|[Zz]|([-+]){_CLOCK}))?)?",
    re.ASCII,
)


def take(values: Any, rows: Array) -> Any:
    """Those rows of an array, a tensor or a list, or of each in a dict."""
    if isinstance(values, dict):
        return {name: take(each, rows) for name, each in values.items()}
    if isinstance(values, list):
        return [values[row] for row in rows.tolist()]
    return None if values is None else values[rows]


def _seconds(hours: str, minutes: str, seconds: str) -> int:
    return 3600 * int(hours) + 60 * int(minutes) + int(seconds)


def _instant(text: str) -> Hashable:
    """The seconds and nanoseconds of an ISO 8601 time, or else the text itself."""
    if not (time := _TIME.fullmatch(text)):
        return text
    parts = time.groups("0")
    try:
        days = date(int(parts[0]), int(parts[2]), int(parts[3])).toordinal()
    except ValueError:
        return text
    east = _seconds(*parts[9:12]) * (-1 if parts[8] == "-" else 1)
    return 86400 * days + _seconds(*parts[4:7]) - east, parts[7][:9].ljust(9, "0")


def _identity(value: Any) -> Hashable:
    """Equal for the values that akin takes for one group: 1 and 1.0, but not true."""
    if isinstance(value, dict):
        return "object", tuple((key, _identity(each)) for key, each in value.items())
    if isinstance(value, list):
        return "list", tuple(map(_identity, value))
    return isinstance(value, bool), _instant(value) if isinstance(value, str) else value


def best(parts: Sequence[Results], k: int | None, lowest_first: bool) -> Results:
    """Each of the best k is among the best k of its own shard; with groups too."""
    query_count = len(parts[0])
    queries = np.concatenate([np.repeat(np.arange(query_count), part.counts) for part in parts])
    scores = _joined(parts, "scores")
    order = np.lexsort([scores if lowest_first else -scores, queries])

    if (groups := _joined(parts, "groups")) is not None:
        leaders: dict[Hashable, int] = {}
        for hit in order.tolist():
            leaders.setdefault((queries[hit], _identity(groups[hit])), hit)
        order = np.array(list(leaders.values()), np.int64)
    if k is not None:
        sorted_queries = queries[order]
        order = order[np.arange(len(order)) - np.searchsorted(sorted_queries, sorted_queries) < k]

    members = ("ids", "scores", "attributes", "groups", "field_scores")
    counts = np.bincount(queries[order], minlength=query_count)
    return Results(counts, **{name: take(_joined(parts, name), order) for name in members})


def rows_in_order(parts: Sequence[Rows], places: Sequence[Array]) -> Rows:
    """`places` has, for each part, where its rows belong."""
    order = np.argsort(np.concatenate(places))
    return Rows(*(take(_joined(parts, field.name), order) for field in fields(Rows)))


def lesser_first(pairs: Pairs) -> Pairs:
    return Pairs(np.minimum(pairs.a, pairs.b), np.maximum(pairs.a, pairs.b), pairs.scores)


def drop_list(pairs: Pairs) -> Pairs:
    """Go through the ids in rising order. Each row that stays drops its remaining partners.

    The shards' own drop lists would not do: a row that stays in one may have a copy in another.
    """
    ids, numbers = np.unique(np.concatenate([pairs.a, pairs.b]), return_inverse=True)
    lesser, greater = numbers[: len(pairs)], numbers[len(pairs) :]
    order = np.argsort(lesser)
    starts = np.searchsorted(lesser, np.arange(len(ids) + 1), sorter=order)
    dropped_by = np.full(len(ids), -1)  # The number of a pair.
    for row in np.flatnonzero(np.diff(starts)).tolist():
        if dropped_by[row] < 0:
            own = order[starts[row] : starts[row + 1]]
            own = own[dropped_by[greater[own]] < 0]
            dropped_by[greater[own]] = own
    chosen = dropped_by[dropped_by >= 0]
    return Pairs(pairs.a[chosen], pairs.b[chosen], pairs.scores[chosen])


def total(parts: Sequence[Written]) -> Written:
    counts = ("added", "replaced", "updated", "deleted", "rows")
    return Written(first_id=0, **{n: sum(getattr(part, n) for part in parts) for n in counts})
