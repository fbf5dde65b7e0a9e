"""The kinds of index, flat ones and id maps around those, and how they are copied."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._inputs import Vectors, in_order
from .._temporary import TemporaryName
from .._tensors import Array
from ..blocking import Client, connect, start
from ..errors import ExistsError, UnavailableError
from ..results import Rows
from ._errors import ShapeError, UnknownLabelError, UsageError, missing
from ._index import METRIC_INNER_PRODUCT, METRIC_L2, Index
from ._labels import IDS_AT_ONCE, GivenLabels, Labels, Positions, places_in
from ._selectors import label_array_of

_METRICS = {METRIC_INNER_PRODUCT: "dot", METRIC_L2: "l2"}
_IDS = Labels()


@functools.cache
def _default_client() -> Client:
    """A script that was written for FAISS knows of no daemon, so it gets one if none is running."""
    try:
        return connect()
    except UnavailableError:
        if os.environ.get("AKIN_SOCKET") or os.path.exists(Client().socket):
            raise
    return start()


class IndexFlat(Index):
    """Rows are labelled 0, 1, 2, ... in the order in which they were added.

    With a `name`, they are those of that collection, which is made if it is missing and outlasts
    this object. `type` is how they are stored. `client` is by default that of the running daemon;
    an index without a name gets a private one if there is none.
    """

    __slots__ = ("_has_id_map", "_known", "_temporary")

    def __init__(
        self,
        d: int,
        metric: int = METRIC_L2,
        *,
        name: str | None = None,
        type: str | None = None,
        client: Client | None = None,
    ) -> None:
        if metric not in _METRICS:
            raise UsageError(
                f"the metric {metric} is not implemented; use METRIC_L2 or METRIC_INNER_PRODUCT"
            )
        client = client or (_default_client() if name is None else connect())
        self._temporary: TemporaryName | None = None
        if name is None:
            self._temporary = TemporaryName(client.socket, "faiss")
            name = self._temporary.name
        super().__init__(int(d), metric, client, name)
        self._has_id_map = False
        self._known: tuple[tuple[int, int], Labels] | None = None
        form: dict[str, Any] = {"dim": self.d, "metric": _METRICS[metric], "type": type}
        with client.write(name, ephemeral=True if self._temporary else None, **form):
            pass
        if not self._temporary and client.info(name).ids == "string":
            raise UsageError(f'"{name}" has string ids, but FAISS\'s labels are integers')

    def add(self, x: Vectors) -> None:
        """Add rows, whose labels follow on from `ntotal`."""
        written = self.client.add(self.name, self._checked(x, "vectors"), create=False)
        before, after = written.first_id, written.first_id + written.added
        is_first = written.rows == written.added
        if written.rows == after and (is_first or self._known == ((before, before), _IDS)):
            self._known = (after, after), _IDS

    def _labels(self) -> Labels:
        """Finding the positions takes all the ids, so they are kept while they cannot change.

        Where the daemon numbers the rows, any change shows in `rows` or `next_id`. Rows that come
        with their own ids can leave both as they were.
        """
        about = self.client.info(self.name)
        state, known = (about.rows, about.next_id), self._known
        if known and known[0] == state:
            return known[1]
        positions = Positions(self.client.export(self.name, vectors=False, attributes=False).ids)
        labels = _IDS if positions.are_the_ids else positions
        if self._temporary or positions.ids_ascend and not self._has_id_map:
            self._known = state, labels
        return labels

    def _forget_labels(self) -> None:
        self._known = None

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        """A copy of a named index has the same collection, and of another one its own rows."""
        return _restored, _parts(self, has_own_rows=bool(self._temporary))


class IndexFlatL2(IndexFlat):
    __slots__ = ()

    def __init__(self, d: int, **options: Any) -> None:
        super().__init__(d, METRIC_L2, **options)


class IndexFlatIP(IndexFlat):
    __slots__ = ()

    def __init__(self, d: int, **options: Any) -> None:
        super().__init__(d, METRIC_INNER_PRODUCT, **options)


class IndexIDMap(Index):
    """Rows have the caller's labels, which may repeat. `index` has the same rows by position."""

    __slots__ = ("index", "own_fields")
    _has_own_labels = True

    def __init__(self, index: IndexFlat) -> None:
        if not isinstance(index, IndexFlat):
            raise missing(f"an id map around an {type(index).__name__}")
        if index._temporary and index.ntotal:
            raise UsageError("the index must be empty")
        super().__init__(index.d, index.metric_type, index.client, index.name)
        self.index, self.own_fields = index, False
        index._has_id_map = True
        index._forget_labels()

    @property
    def id_map(self) -> _LabelVector:
        return _LabelVector(self)

    def add_with_ids(self, x: Vectors, ids: Iterable[int]) -> None:
        vectors, labels = self._checked(x, "vectors"), label_array_of(in_order(ids), "ids")
        if len(labels) != len(vectors):
            raise ShapeError(f"there are {len(vectors)} vectors, but {len(labels)} ids")
        while True:
            ids, attributes = self._labels().for_new_rows(labels)
            # If another writer has taken one of these ids meanwhile, the next try sees its row.
            with contextlib.suppress(ExistsError):
                self.client.add(self.name, vectors, ids, attributes, create=False, insert_only=True)
                return self.index._forget_labels()

    def _labels(self) -> GivenLabels:
        return GivenLabels(self.client, self.name)

    def _add_rows(self, rows: Rows) -> None:
        self.add_with_ids(rows.vectors, rows.ids)

    def _insertion_order(self, ids: Array, labels: Array) -> Array:
        only = distinct if len(distinct := np.unique(ids)) <= IDS_AT_ONCE else None
        rows = self.client.export(self.name, only=only, vectors=False, attributes=False)
        return places_in(rows.ids, ids)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return _restored, _parts(self, has_own_rows=bool(self.index._temporary))


class IndexIDMap2(IndexIDMap):
    __slots__ = ()


class _LabelVector:
    """An id map's labels in the order of their rows, with the methods of FAISS's C++ vector."""

    def __init__(self, index: IndexIDMap) -> None:
        self.index = index

    def size(self) -> int:
        return self.index.ntotal

    def at(self, position: int) -> int:
        if not 0 <= position < self.size():
            raise UnknownLabelError(f"there is no row {position} among {self.size()}")
        ids = self.index.index._labels().to_ids(np.array([position]))
        if (labels := self.index._labels().from_ids(ids)) is None:
            raise UnknownLabelError(f"another client has removed row {position}")
        return int(labels[0])


def clone_index(index: Index) -> Index:
    """Return an index without a name, which has its own copy of the rows."""
    return _restored(*_parts(index, has_own_rows=True, client=index.client))


def _parts(index: Any, has_own_rows: bool, **options: Any) -> tuple[Any, ...]:
    """Return the arguments of `_restored`."""
    has_labels = isinstance(index, IndexIDMap)
    flat = index.index if has_labels else index
    options["type"] = flat.client.info(flat.name).type
    if not has_own_rows:
        options |= {"name": flat.name, "client": flat.client}
    rows = index._rows()[1] if has_own_rows else None
    return type(flat), flat.d, flat.metric_type, options, rows, has_labels, type(index)


def _restored(
    kind: type[IndexFlat],
    d: int,
    metric: int,
    options: Any,
    rows: Rows | None,
    has_labels: bool,
    id_map: type[IndexIDMap] = IndexIDMap,
) -> Index:
    """Pickles hold this function's name and its arguments."""
    index: Any = kind.__new__(kind)
    IndexFlat.__init__(index, d, metric, **options)
    if has_labels:
        flat, index = index, id_map.__new__(id_map)
        IndexIDMap.__init__(index, flat)
    if rows is not None:
        index._add_rows(rows)
    restored: Index = index
    return restored
