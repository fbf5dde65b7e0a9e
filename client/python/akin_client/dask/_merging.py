"""One answer from those of the shards."""

import itertools
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import fields
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from .._tensors import Array
from ..results import (
    _OF_EACH_HIT,
    Attribute,
    Collection,
    Counts,
    Pairs,
    Results,
    Rows,
    Written,
    _join_members,
    _joined,
)

# The times of docs/filters.md. datetime cannot read them: it lacks nanoseconds and leap seconds.
_CLOCK = r"([01]\d|2[0-4])(?::?([0-5]\d)(?::?([0-5]\d|60)(?:[.,](\d+))?)?)?"
_TIME = re.compile(
    rf"(?!\d{{8}}\Z)(\d{{4}})(-?)(\d\d)\2(\d\d)"
    rf"(?:(?:[Tt]| (?=..:)){_CLOCK}(?: ?(?:UTC|[Zz]|([-+]){_CLOCK}))?)?",
    re.ASCII,
)


class Wanted(NamedTuple):
    """Of each query's hits, or of its groups, those from `offset` up to `end`."""

    offset: int
    end: int | None
    group_by: str | None
    per_group: int


def take(values: Any, rows: Array) -> Any:
    """Those rows of an array, a tensor or a list, or of each in a dict."""
    if isinstance(values, dict):
        return {name: take(each, rows) for name, each in values.items()}
    if isinstance(values, list):
        return [values[row] for row in rows.tolist()]
    return None if values is None else values[rows]


def _seconds(hours: str, minutes: str, seconds: str) -> int:
    return 3600 * int(hours) + 60 * int(minutes) + int(seconds)


def _instant(text: str) -> tuple[int, str] | None:
    """The seconds and nanoseconds of an ISO 8601 time."""
    if not (time := _TIME.fullmatch(text)):
        return None
    parts = time.groups("0")
    try:
        days = date(int(parts[0]), int(parts[2]), int(parts[3])).toordinal()
    except ValueError:
        return None
    east = _seconds(*parts[9:12]) * (-1 if parts[8] == "-" else 1)
    return 86400 * days + _seconds(*parts[4:7]) - east, parts[7][:9].ljust(9, "0")


def _key(value: Any, path: str | None = None) -> tuple[Any, ...]:
    """Keys are equal and ordered as akin's values are: 1 equals 1.0, but not true."""
    if isinstance(value, dict):
        return 6, len(value), tuple((name, _key(each)) for name, each in value.items())
    if isinstance(value, list):
        return 5, len(value), tuple(map(_key, value))
    if isinstance(value, str):
        return (3, time) if path != "id" and (time := _instant(value)) else (4, value)
    return (0,) if value is None else (1 if isinstance(value, bool) else 2, value)


def counts(parts: Sequence[Counts], by: str, limit: int | None) -> Counts:
    totals: dict[Any, tuple[Any, int]] = {}
    for value, count in itertools.chain(*parts):
        written, before = totals.get(key := _key(value, by), (value, 0))
        totals[key] = written, before + count
    return [totals[key] for key in sorted(totals, key=lambda key: (-totals[key][1], key))[:limit]]


def page(parts: Sequence[Rows], order_by: str | None, descending: bool, places: slice) -> Rows:
    """Return those places of all the rows. Of equal ones, those of the lower shard come first."""
    rows = _join_members(parts)
    order = list(range(len(rows)))
    if (values := rows.order_values) is not None:
        order.sort(key=lambda row: _key(values[row], order_by), reverse=descending)
        order.sort(key=lambda row: values[row] is None)
    return _rows_at(rows, np.array(order[places], np.int64))


def _rows_at(rows: Rows, places: Array) -> Rows:
    return Rows(*(take(getattr(rows, field.name), places) for field in fields(Rows)))


def best(
    parts: Sequence[Results], lowest_first: bool, wanted: Wanted, leaders: Results | None = None
) -> Results:
    """Return the wanted hits of all the parts. `leaders` has the groups, if those are known."""
    query_count = len(parts[0])
    queries = np.concatenate([np.repeat(np.arange(query_count), part.counts) for part in parts])
    scores = _joined(parts, "scores")
    order = np.lexsort([scores if lowest_first else -scores, queries])

    if (values := _joined(parts, "groups")) is not None:
        groups: list[dict[Hashable, list[int]]] = [{} for _ in range(query_count)]
        for hit in order.tolist():
            groups[queries[hit]].setdefault(_key(values[hit], wanted.group_by), []).append(hit)
        if leaders is None:
            kept = [hits for own in groups for hits in [*own.values()][wanted.offset : wanted.end]]
        else:
            kept = [
                own.get(_key(value, wanted.group_by), [])
                for own, known in zip(groups, leaders, strict=True)
                for value in known.groups or []
            ]
        order = np.array([hit for hits in kept for hit in hits[: wanted.per_group]], np.int64)
    elif wanted.end is not None:
        places = np.arange(len(order)) - np.searchsorted(queries[order], queries[order])
        order = order[(wanted.offset <= places) & (places < wanted.end)]

    counts = np.bincount(queries[order], minlength=query_count)
    return Results(counts, **{name: take(_joined(parts, name), order) for name in _OF_EACH_HIT})


def most_groups(parts: Sequence[Results], group_by: str) -> int:
    """Return the most groups that any part has for one query."""
    lists = (hits.groups or [] for part in parts for hits in part)
    return max((len({_key(value, group_by) for value in values}) for values in lists), default=0)


def rows_in_order(parts: Sequence[Rows], ids: list[Any]) -> Rows:
    """Return the rows of those of `ids` that the parts have."""
    rows = _join_members(parts)
    places = {id: place for place, id in enumerate(rows.ids.tolist())}
    rows.skipped = None
    return _rows_at(rows, np.array([places[id] for id in ids if id in places], np.int64))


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


def attributes_of(parts: Sequence[Collection]) -> dict[str, Attribute]:
    """Add up what the shards have counted of each attribute."""
    sums: dict[str, Attribute] = {}
    for part in parts:
        for path, more in (part.attributes or {}).items():
            known = sums.get(path, Attribute(0, {}, {}))
            sums[path] = Attribute(
                known.rows + more.rows,
                dict(Counter(known.types) + Counter(more.types)),
                dict(Counter(known.elements) + Counter(more.elements)),
            )
    return dict(sorted(sums.items()))
