"""What calls return. Ids are arrays of int64, or of strings as objects; scores are float32."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import chain
from typing import Any, NamedTuple, TypeVar, overload

import numpy as np

from ._tensors import Array

T = TypeVar("T")
Counts = list[tuple[Any, int]]  # Values of an attribute, each with its number of rows.


def _known(kind: type[T], reply: Mapping[str, Any]) -> T:
    """Build `kind` from the keys that it knows, since a newer daemon may send more."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: reply[name] for name in names if name in reply})


def _joined(parts: Sequence[Any], name: str) -> Any:
    """Concatenate that member of every part."""
    return _concatenate([getattr(part, name) for part in parts])


def _concatenate(pieces: list[Any]) -> Any:
    first = pieces[0]
    if first is None:
        return None
    if isinstance(first, dict):
        return {key: _concatenate([piece[key] for piece in pieces]) for key in first}
    return list(chain(*pieces)) if isinstance(first, list) else np.concatenate(pieces)


def _join_members(parts: Sequence[T]) -> T:
    """Join `Rows` or `Pairs`, all of whose members have an item for each."""
    return type(parts[0])(*(_joined(parts, name) for name in vars(parts[0])))


def _cut(values: Any, rows: slice) -> Any:
    if values is None:
        return None
    return {k: each[rows] for k, each in values.items()} if type(values) is dict else values[rows]


@dataclass(frozen=True)
class Field:
    """One of a row's several vectors. What is None follows the collection."""

    name: str
    dim: int
    metric: str | None = None
    type: str | None = None


@dataclass(frozen=True)
class Attribute:
    """How many rows have a path, a value of each type there, and a list with each type in it."""

    rows: int
    types: dict[str, int]
    elements: dict[str, int]


@dataclass(frozen=True)
class Collection:
    name: str
    rows: int
    dim: int
    metric: str
    type: str
    ephemeral: bool
    ids: str  # "integer", "string" or "undecided"
    next_id: int
    segments: int
    bytes: int
    fields: tuple[Field, ...] = ()
    host_rows: bool = False
    host_bytes: int = 0
    attributes: dict[str, Attribute] | None = None  # By path, if `info` was asked for them.
    more_attributes: bool = False  # Whether some were left out.

    @staticmethod
    def _of(reply: Mapping[str, Any]) -> Collection:
        own = tuple(_known(Field, field) for field in reply.get("fields", ()))
        listed = reply.get("attributes")
        found = None if listed is None else {a["path"]: _known(Attribute, a) for a in listed}
        return _known(Collection, {**reply, "fields": own, "attributes": found})


@dataclass(frozen=True)
class Model:
    name: str
    dims: list[int]
    out: int
    bytes: int


@dataclass(frozen=True)
class Written:
    """What a write did. Rows that came without ids have `first_id`, `first_id + 1`, ..."""

    added: int
    replaced: int
    updated: int
    deleted: int
    rows: int  # The collection's number of rows after the write.
    first_id: int


class Hit(NamedTuple):
    id: Any  # An int or a str, as the collection has them.
    score: float
    attributes: dict[str, Any] | None


@dataclass(slots=True, eq=False)
class Hits:
    """One query's hits, best first. Those members that were not asked for are None."""

    ids: Array
    scores: Array
    attributes: list[dict[str, Any]] | None = None
    groups: list[Any] | None = None
    field_scores: Array | None = None
    vectors: Any = None  # This and `present` are as in `Rows`.
    present: dict[str, Array] | None = None

    def __len__(self) -> int:
        return len(self.scores)

    @overload
    def __getitem__(self, rank: int) -> Hit: ...
    @overload
    def __getitem__(self, rank: slice) -> Hits: ...
    def __getitem__(self, rank: int | slice) -> Hit | Hits:
        if isinstance(rank, slice):
            return Hits(*(_cut(getattr(self, member.name), rank) for member in fields(self)))
        rank = operator.index(rank)
        attributes = None if self.attributes is None else self.attributes[rank]
        return Hit(self.ids.item(rank), self.scores.item(rank), attributes)

    def __iter__(self) -> Iterator[Hit]:
        return (self[rank] for rank in range(len(self)))


_OF_EACH_HIT = tuple(member.name for member in fields(Hits))
_hits_of = operator.attrgetter(*_OF_EACH_HIT)


@dataclass(slots=True, eq=False)
class Results:
    """The `Hits` of each query. Its own members hold them all, one query after another.

    As a part of a stream it begins with query number `first`, which may be the last of the part
    before.
    """

    counts: Array
    ids: Array
    scores: Array
    attributes: list[dict[str, Any]] | None = None
    groups: list[Any] | None = None
    field_scores: Array | None = None
    query_ids: Array | None = None  # The queries' own ids, in a graph.
    first: int = 0
    vectors: Any = None
    present: dict[str, Array] | None = None
    skipped: list[Any] | None = None  # With `skip_unknown`, the ids that name no row.
    _offsets: list[int] | None = None

    def __repr__(self) -> str:
        return f"Results({list(self)})" if len(self) <= 3 else f"<Results of {len(self)} queries>"

    def __len__(self) -> int:
        return len(self.counts)

    @overload
    def __getitem__(self, query: int) -> Hits: ...
    @overload
    def __getitem__(self, query: slice) -> list[Hits]: ...
    def __getitem__(self, query: int | slice) -> Hits | list[Hits]:
        count = len(self.counts)
        if isinstance(query, slice):
            return [self[each] for each in range(count)[query]]
        if not -count <= operator.index(query) < count:
            raise IndexError(f"there is no query {query} among {count}")
        if count == 1:
            return Hits(*_hits_of(self))
        if self._offsets is None:
            self._offsets = [0, *np.cumsum(self.counts).tolist()]
        own = slice(self._offsets[query % count], self._offsets[query % count + 1])
        return Hits(*[_cut(each, own) for each in _hits_of(self)])

    def __iter__(self) -> Iterator[Hits]:
        return (self[query] for query in range(len(self.counts)))

    def padded(self, k: int | None = None) -> tuple[Array, Array]:
        """Return ids and scores as [queries, k]. A missing hit is -1, or None, and NaN."""
        width = int(self.counts.max(initial=0))
        k = width if k is None else k
        filled = np.arange(max(k, width)) < self.counts[:, None]
        ids = np.full(filled.shape, None if self.ids.dtype == object else -1, self.ids.dtype)
        scores = np.full(filled.shape, np.nan, np.float32)
        ids[filled], scores[filled] = self.ids, self.scores
        return ids[:, :k], scores[:, :k]

    @staticmethod
    def _join(parts: Sequence[Results]) -> Results:
        counts = np.zeros(max(part.first + len(part) for part in parts), np.int64)
        named = parts[0].query_ids
        query_ids = None if named is None else np.empty(len(counts), named.dtype)
        for part in parts:
            own = slice(part.first, part.first + len(part))
            counts[own] += part.counts
            if query_ids is not None:
                query_ids[own] = part.query_ids
        members = (*_OF_EACH_HIT, "skipped")
        return Results(counts, query_ids=query_ids, **{m: _joined(parts, m) for m in members})


@dataclass(eq=False)
class Rows:
    """Stored rows. With fields, `vectors` and `present` are dicts by their names."""

    ids: Array
    vectors: Any
    attributes: list[dict[str, Any]] | None
    present: dict[str, Array] | None = None
    order_values: list[Any] | None = None  # With `order_by`, each row's value, or None.
    skipped: list[Any] | None = None  # With `skip_unknown`, the ids that name no row.

    def __len__(self) -> int:
        return len(self.ids)

    def _asked_for(self, ids: list[Any]) -> Rows:
        found = set(self.ids.tolist())
        self.skipped = [id for id in ids if id not in found]
        return self


@dataclass(eq=False)
class Pairs:
    """Pairs of rows. Iterating gives (a, b, score)."""

    a: Array
    b: Array
    scores: Array
    field_scores: Array | None = None

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[tuple[Any, Any, float]]:
        return zip(self.a.tolist(), self.b.tolist(), self.scores.tolist(), strict=True)


@dataclass(eq=False)
class Matrix:
    """A row for each query and a column for each of `ids`.

    As a part of a stream it begins at query number `first` and column number `first_column`.
    """

    scores: Array
    ids: Array
    first: int = 0
    first_column: int = 0

    @staticmethod
    def _join(parts: Sequence[Matrix]) -> Matrix:
        last = parts[-1]
        shape = (last.first + len(last.scores), last.first_column + last.scores.shape[1])
        scores = np.concatenate([part.scores.ravel() for part in parts]).reshape(shape)
        return Matrix(scores, _joined([part for part in parts if part.first == 0], "ids"))


@dataclass(eq=False)
class Recall:
    """Queries after Hopfield updates, with each one's `steps` and whether it `settled`."""

    vectors: Array
    steps: Array
    settled: Array
    top: Results | None = None  # The greatest weights of the last step.
    attention: Matrix | None = None  # All weights of the last step.
