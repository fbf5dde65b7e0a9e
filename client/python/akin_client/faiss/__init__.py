"""FAISS's flat indexes, on akin: `import akin_client.faiss as faiss`.

The names of classes, methods and arguments are FAISS's own, and whatever else FAISS has is refused
by its name. An index keeps no state but its collection, so processes can share one.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np

from .._inputs import Vectors, in_order, tensor_of
from .._temporary import TemporaryName
from .._tensors import Array, widen
from ..blocking import Client, connect, start
from ..errors import ExistsError, NotFoundError, UnavailableError
from ..results import Results, Rows
from ._distances import ROOT_ERROR, query_numbers, squared_distances
from ._errors import ShapeError, UnknownLabelError, UsageError, missing
from ._labels import IDS_AT_ONCE, GivenLabels, Labels, Positions, in_runs, places_in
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
    filter_of,
    label_array_of,
    listed_labels,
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

AnyIndex = TypeVar("AnyIndex", bound="Index")

METRIC_INNER_PRODUCT, METRIC_L2 = 0, 1
_METRICS = {METRIC_INNER_PRODUCT: "dot", METRIC_L2: "l2"}
_FARTHEST = float(np.finfo(np.float32).max)
_MOST_K = 100_000
_IDS = Labels()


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


@functools.cache
def _default_client() -> Client:
    """A script that was written for FAISS knows of no daemon, so it gets one if none is running."""
    try:
        return connect()
    except UnavailableError:
        if os.environ.get("AKIN_SOCKET") or os.path.exists(Client().socket):
            raise
    return start()


def _filled(out: Array | None, values: Array) -> Array:
    """FAISS lets the caller give the array for a result."""
    if out is None:
        return values
    if out.shape != values.shape:
        raise ShapeError(f"the array for the result has the shape {out.shape}, not {values.shape}")
    out[...] = values
    return out


class Index:
    """What IndexFlat and IndexIDMap have in common.

    As in FAISS, setting an unknown attribute such as `nprobe` is an error, and no silent no-op.
    """

    __slots__ = ("__weakref__", "_d", "_metric", "client", "is_trained", "name", "verbose")

    def __init__(self, d: int, metric: int, client: Client, name: str) -> None:
        self._d, self._metric = d, metric
        self.client, self.name = client, name
        self.is_trained, self.verbose = True, False

    @property
    def d(self) -> int:
        return self._d

    @property
    def metric_type(self) -> int:
        return self._metric

    @property
    def ntotal(self) -> int:
        return self.client.info(self.name).rows

    def train(self, x: Vectors) -> None:
        """A flat index learns nothing."""

    def add(self, x: Vectors) -> None:
        raise UsageError("add does not make sense with an IndexIDMap; use add_with_ids")

    def add_with_ids(self, x: Vectors, ids: Iterable[int]) -> None:
        raise UsageError("add_with_ids is not implemented for a flat index; use an IndexIDMap")

    def reset(self) -> None:
        self.client.delete(self.name, where={})

    def search(
        self,
        x: Vectors,
        k: int,
        *,
        params: SearchParameters | None = None,
        D: Array | None = None,
        I: Array | None = None,  # noqa: E741
    ) -> tuple[Array, Array]:
        """Return distances and labels as [queries, k]. L2 distances are squared.

        A missing hit has the label -1, and the worst distance that float32 holds.
        """
        distances, labels, _ = self._nearest(x, k, params)
        return _filled(D, distances), _filled(I, labels)

    def range_search(
        self, x: Vectors, thresh: float, *, params: SearchParameters | None = None
    ) -> tuple[Array, Array, Array]:
        """Return lims, distances and labels of all that is strictly nearer than `thresh`.

        Those of query i lie from lims[i] to lims[i + 1], in the order in which they were added.
        """
        is_l2 = self.metric_type == METRIC_L2
        radius = np.float32(np.clip(float(thresh), -_FARTHEST, _FARTHEST))
        edge = np.sqrt(max(float(radius), 0)) * (1 + ROOT_ERROR) if is_l2 else radius
        results, distances, labels = self._find(x, params, threshold=float(edge))
        owners = query_numbers(results)
        hits = np.flatnonzero(distances < radius if is_l2 else distances > radius)
        hits = hits[np.lexsort([self._insertion_order(results.ids, labels)[hits], owners[hits]])]
        lims = np.searchsorted(owners[hits], np.arange(len(results) + 1)).astype(np.uint64)
        return lims, distances[hits], labels[hits]

    def assign(self, x: Vectors, k: int, labels: Array | None = None) -> Array:
        return self.search(x, k, I=labels)[1]

    def search_and_reconstruct(
        self,
        x: Vectors,
        k: int,
        *,
        params: SearchParameters | None = None,
        D: Array | None = None,
        I: Array | None = None,  # noqa: E741
        R: Array | None = None,
    ) -> tuple[Array, Array, Array]:
        """Also return the hits' vectors as [queries, k, d], with NaN for a missing one."""
        distances, labels, ids = self._nearest(x, k, params)
        vectors = np.full((*labels.shape, self.d), np.nan, np.float32)
        vectors[np.abs(distances) != _FARTHEST] = self._vectors(ids)
        return _filled(D, distances), _filled(I, labels), _filled(R, vectors)

    def reconstruct(self, key: int, x: Array | None = None) -> Array:
        return _filled(x, self.reconstruct_batch([key])[0])

    def reconstruct_n(self, n0: int = 0, ni: int = -1, x: Array | None = None) -> Array:
        return self.reconstruct_batch(np.arange(n0, self.ntotal if ni == -1 else n0 + ni), x)

    def reconstruct_batch(self, key: Iterable[int], x: Array | None = None) -> Array:
        return _filled(x, self._vectors(self._labels().to_ids(label_array_of(key, "keys"))))

    def remove_ids(self, x: IDSelector | Iterable[int]) -> int:
        """Return how many rows went."""
        selector = IDSelectorBatch(x) if isinstance(x, Iterable | int | np.integer) else x
        labels = self._labels()
        if (listed := listed_labels(selector)) is not None:  # A list of ids may have any length.
            return self.client.delete(self.name, labels.all_ids(listed)).deleted
        return self.client.delete(self.name, where=filter_of(selector, labels)).deleted

    def merge_from(self, otherIndex: Index, add_id: int = 0) -> None:
        """Move the other index's rows to the end of this one, with `add_id` added to own labels."""
        other, has_labels = otherIndex, isinstance(self, IndexIDMap)
        form = self.d, self.metric_type, has_labels
        if form != (other.d, other.metric_type, isinstance(other, IndexIDMap)):
            raise UsageError("only indexes of the same kind, dimension and metric can be merged")
        if other.name == self.name:
            raise UsageError(f'both indexes are the collection "{self.name}"')
        if add_id and not has_labels:
            raise UsageError("a flat index has no labels of its own, so add_id must be 0")
        ids, rows = other._rows()
        rows.ids += add_id
        self._add_rows(rows)
        other.client.delete(other.name, ids)  # Rows that were added meanwhile stay.

    def _labels(self) -> Labels:
        raise NotImplementedError

    def _forget_labels(self) -> None:
        pass

    def _add_rows(self, rows: Rows) -> None:
        self.add(rows.vectors)

    def _insertion_order(self, ids: Array, labels: Array) -> Array:
        """Return numbers by which those rows sort as they were added."""
        return labels

    def _rows(self, vectors: bool = True) -> tuple[Array, Rows]:
        """Return all rows' ids, and the rows with labels in their place."""
        while True:
            rows = self.client.export(self.name, vectors=vectors, attributes=False)
            if (labels := self._labels().from_ids(rows.ids)) is not None:
                return rows.ids, Rows(labels.copy(), rows.vectors, None)
            self._forget_labels()

    def _checked(self, x: Vectors, what: str) -> Array:
        tensor = tensor_of(x, what)
        if len(tensor) and tensor.dim != self.d:
            raise ShapeError(f"the {what} have {tensor.dim} dimensions, but the index has {self.d}")
        return widen(tensor.values, tensor.type).reshape(len(tensor), self.d)

    def _vectors(self, ids: Array) -> Array:
        try:
            parts = [self.client.get(self.name, run, attributes=False) for run in in_runs(ids)]
        except NotFoundError as error:
            raise UnknownLabelError(str(error)) from None
        return np.concatenate([part.vectors for part in parts], dtype=np.float32)

    def _nearest(
        self, x: Vectors, k: int, params: SearchParameters | None
    ) -> tuple[Array, Array, Array]:
        """Return distances and labels as `search` does, and the hits' ids."""
        if k < 1:
            raise ShapeError(f"k is {k}, but must be at least 1")
        most = k if k <= _MOST_K else min(k, self.ntotal or 1)
        results, distances, labels = self._find(x, params, k=most)
        ids, is_l2 = results.ids, self.metric_type == METRIC_L2
        if is_l2:  # Two squares may differ where their rounded roots do not.
            order = np.lexsort([distances, query_numbers(results)])
            distances, labels, ids = distances[order], labels[order], ids[order]
        is_hit = np.arange(k) < results.counts[:, None]
        all_distances = np.full(is_hit.shape, _FARTHEST if is_l2 else -_FARTHEST, np.float32)
        all_labels = np.full(is_hit.shape, -1, np.int64)
        all_distances[is_hit], all_labels[is_hit] = distances, labels
        return all_distances, all_labels, ids

    def _find(
        self, x: Vectors, params: SearchParameters | None, **reach: Any
    ) -> tuple[Results, Array, Array]:
        """Return the hits, and their distances and labels."""
        queries = self._checked(x, "queries")
        while True:
            where = filter_of(params.sel, self._labels()) if params and params.sel else None
            results = self.client.search(self.name, queries, where=where, **reach)
            if (labels := self._labels().from_ids(results.ids)) is not None:
                break
            self._forget_labels()
        if self.metric_type != METRIC_L2:
            return results, results.scores, labels
        # The daemon rounds the queries in the same way.
        rounded = queries.astype(np.float32, copy=False)
        return results, squared_distances(self.client, self.name, rounded, results), labels

    if not TYPE_CHECKING:  # A type checker would take any name for a known one.

        def __getattr__(self, name: str) -> NoReturn:
            raise missing(f"{type(self).__name__}.{name}")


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


_ID_MAPS = {"IDMap": IndexIDMap, "IDMap2": IndexIDMap2}


def index_factory(d: int, description: str, metric: int = METRIC_L2) -> Index:
    """Make "Flat", with "IDMap" or "IDMap2" before or after it."""
    match description.replace(" ", "").split(","):
        case ["Flat"]:
            return IndexFlat(d, metric)
        case [kind, "Flat"] | ["Flat", kind] if kind in _ID_MAPS:
            return _ID_MAPS[kind](IndexFlat(d, metric))
    raise UsageError(f'akin has no index "{description}"; use "Flat" or "IDMap,Flat"')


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


if not TYPE_CHECKING:

    def __getattr__(name: str) -> NoReturn:
        raise missing(name)
