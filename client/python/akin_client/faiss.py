"""FAISS's flat indexes, on akin: `import akin_client.faiss as faiss`.

The names of classes, methods and arguments are FAISS's own. An index keeps no state but its
collection, so processes can share one.
"""

from __future__ import annotations

import contextlib
import functools
import os
import uuid
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._inputs import Vectors, id_array_of
from ._tensors import Array
from .blocking import Client, connect, start
from .errors import AkinError, InvalidError, NotFoundError, UnavailableError
from .results import Results

__all__ = [
    "METRIC_INNER_PRODUCT",
    "METRIC_L2",
    "IDSelectorArray",
    "IDSelectorBatch",
    "IDSelectorNot",
    "IDSelectorRange",
    "Index",
    "IndexFlat",
    "IndexFlatIP",
    "IndexFlatL2",
    "IndexIDMap",
    "IndexIDMap2",
    "SearchParameters",
    "index_factory",
    "normalize_L2",
    "omp_set_num_threads",
]

METRIC_INNER_PRODUCT, METRIC_L2 = 0, 1
_METRICS = {METRIC_INNER_PRODUCT: "dot", METRIC_L2: "l2"}
_FARTHEST = np.finfo(np.float32).max
_MOST_K = 100_000
_IDS_AT_ONCE = 500_000  # A request holds about a million values.


def normalize_L2(x: Array) -> None:
    """Scale each row to length 1, in place. Rows of zeros stay."""
    lengths = np.sqrt(np.einsum("ij,ij->i", x, x, dtype=np.float64))[:, None]
    np.divide(x, lengths, out=x, where=lengths > 0)


def omp_set_num_threads(num_threads: int) -> None:
    """Do nothing: this process scans no rows, and the daemon has its own `cpu.threads`."""


class IDSelectorBatch:
    def __init__(self, ids: Iterable[int]) -> None:
        self.ids = id_array_of(ids, "ids")


IDSelectorArray = IDSelectorBatch


@dataclass
class IDSelectorRange:
    """From `imin` up to, but without, `imax`."""

    imin: int
    imax: int


@dataclass
class IDSelectorNot:
    sel: Selector


Selector = IDSelectorBatch | IDSelectorRange | IDSelectorNot


@dataclass
class SearchParameters:
    sel: Selector | None = None


@functools.cache
def _default_client() -> Client:
    """A script that was written for FAISS knows of no daemon, so it gets one if none is running."""
    try:
        return connect()
    except UnavailableError:
        if os.environ.get("AKIN_SOCKET") or os.path.exists(Client().socket):
            raise
    return start()


def _drop(socket: str, name: str, owner: int) -> None:
    if os.getpid() == owner:
        with contextlib.suppress(AkinError):  # An ephemeral collection ends with its daemon.
            Client(socket).drop(name)


class _Labels:
    """How FAISS's labels and akin's ids correspond. Here they are the same."""

    def to_ids(self, labels: Array) -> Array:
        return labels

    def from_ids(self, ids: Array) -> Array | None:
        """Return None if another client has just removed one of them."""
        return ids

    def known(self, labels: Array) -> Array:
        """Those that `to_ids` can take."""
        return labels

    def bound(self, label: int) -> int:
        """The id that parts the rows below this label from the others."""
        return int(label)


_SAME = _Labels()


class _Positions(_Labels):
    """Labels are positions among ascending ids, so a removal renumbers the rows after it."""

    def __init__(self, ids: Array) -> None:
        self._ids = np.sort(ids)

    def to_ids(self, labels: Array) -> Array:
        if len(unknown := np.setdiff1d(labels, self.known(labels))):
            raise NotFoundError(f"there is no row {unknown[0]} among {len(self._ids)}")
        return np.take(self._ids, labels)

    def from_ids(self, ids: Array) -> Array | None:
        positions = np.searchsorted(self._ids, ids)
        return positions if (np.searchsorted(self._ids, ids, "right") > positions).all() else None

    def known(self, labels: Array) -> Array:
        return np.compress((labels >= 0) & (labels < len(self._ids)), labels)

    def bound(self, label: int) -> int:
        return int(self._ids[max(label, 0)]) if label < len(self._ids) else 2**63 - 1


class Index:
    """What IndexFlat and IndexIDMap have in common."""

    is_trained = True
    d: int
    metric_type: int
    client: Client
    name: str

    @property
    def ntotal(self) -> int:
        return self.client.info(self.name).rows

    def train(self, x: Vectors) -> None:
        """A flat index learns nothing."""

    def reset(self) -> None:
        self.client.delete(self.name, where={})

    def search(
        self, x: Vectors, k: int, *, params: SearchParameters | None = None
    ) -> tuple[Array, Array]:
        """Return distances and labels as [queries, k]. L2 distances are squared.

        A missing hit has the label -1, and the worst distance that float32 holds.
        """
        results = self._find(x, params, k=k if k <= _MOST_K else min(k, self.ntotal or 1))
        labels, scores = results.padded(k)
        distances = self._distances(scores)
        distances[np.isnan(scores)] = _FARTHEST if self.metric_type == METRIC_L2 else -_FARTHEST
        return distances, labels

    def range_search(
        self, x: Vectors, thresh: float, *, params: SearchParameters | None = None
    ) -> tuple[Array, Array, Array]:
        """Return lims, distances and labels of all that is strictly nearer than `thresh`.

        Those of query i lie from lims[i] to lims[i + 1], best first.
        """
        is_l2 = self.metric_type == METRIC_L2
        edge = np.float32(np.clip(np.sqrt(max(thresh, 0)) if is_l2 else thresh, -1e38, 1e38))
        results = self._find(x, params, threshold=float(edge))
        is_inside = results.scores != edge
        ends = np.concatenate([[0], np.cumsum(results.counts)])
        lims = np.concatenate([[0], np.cumsum(is_inside)])[ends].astype(np.uint64)
        return lims, self._distances(results.scores[is_inside]), results.ids[is_inside]

    def assign(self, x: Vectors, k: int) -> Array:
        return self.search(x, k)[1]

    def search_and_reconstruct(
        self, x: Vectors, k: int, *, params: SearchParameters | None = None
    ) -> tuple[Array, Array, Array]:
        """Also return the hits' vectors as [queries, k, d], with NaN for a missing one."""
        distances, labels = self.search(x, k, params=params)
        vectors = np.full((*labels.shape, self.d), np.nan, np.float32)
        is_hit = np.abs(distances) != _FARTHEST
        vectors[is_hit] = self.reconstruct_batch(labels[is_hit])
        return distances, labels, vectors

    def reconstruct(self, key: int) -> Array:
        vector: Array = self.reconstruct_batch([key])[0]
        return vector

    def reconstruct_n(self, n0: int = 0, ni: int = -1) -> Array:
        return self.reconstruct_batch(np.arange(n0, self.ntotal if ni == -1 else n0 + ni))

    def reconstruct_batch(self, key: Iterable[int]) -> Array:
        ids = self._labels().to_ids(id_array_of(key, "keys"))
        runs = np.split(ids, range(_IDS_AT_ONCE, len(ids), _IDS_AT_ONCE))
        parts = [self.client.get(self.name, run, attributes=False).vectors for run in runs]
        return np.concatenate(parts, dtype=np.float32)

    def remove_ids(self, x: Selector | Iterable[int]) -> int:
        """Return how many rows went."""
        selector = x if isinstance(x, Selector) else IDSelectorBatch(x)
        labels = self._labels()
        if isinstance(selector, IDSelectorBatch):
            return self.client.delete(self.name, labels.to_ids(labels.known(selector.ids))).deleted
        return self.client.delete(self.name, where=_where(selector, labels)).deleted

    def _labels(self) -> _Labels:
        return _SAME

    def _find(self, x: Vectors, params: SearchParameters | None, **reach: Any) -> Results:
        """Return hits with labels for ids."""
        while True:
            where = _where(params.sel, self._labels()) if params and params.sel else None
            results = self.client.search(self.name, x, where=where, **reach)
            if (labels := self._labels().from_ids(results.ids)) is not None:
                results.ids = labels
                return results

    def _distances(self, scores: Array) -> Array:
        return np.square(scores) if self.metric_type == METRIC_L2 else scores.copy()


def _where(selector: Selector, labels: _Labels) -> dict[str, Any]:
    if isinstance(selector, IDSelectorNot):
        return {"$not": _where(selector.sel, labels)}
    if isinstance(selector, IDSelectorRange):
        return {"id": {"$gte": labels.bound(selector.imin), "$lt": labels.bound(selector.imax)}}
    return {"id": {"$in": labels.to_ids(labels.known(selector.ids))}}


class IndexFlat(Index):
    """Rows are labelled 0, 1, 2, ... in the order in which they were added.

    With a `name`, they are those of that collection, which is made if it is missing and outlasts
    this object. `type` is how they are stored. `client` is by default that of the running daemon;
    an index without a name gets a private one if there is none.
    """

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
            raise InvalidError(f"metric is {metric}, but must be METRIC_L2 or METRIC_INNER_PRODUCT")
        self.d, self.metric_type = int(d), metric
        self.client = client or (_default_client() if name is None else connect())
        self.name = f"faiss-{uuid.uuid4().hex}" if name is None else name
        self._is_named = name is not None
        self._known: tuple[tuple[int, int], _Labels] | None = None
        form: dict[str, Any] = {"dim": self.d, "metric": _METRICS[metric], "type": type}
        with self.client.write(self.name, ephemeral=None if self._is_named else True, **form):
            pass
        if not self._is_named:
            weakref.finalize(self, _drop, self.client.socket, self.name, os.getpid())
        elif self.client.info(self.name).ids == "string":
            raise InvalidError(f'"{name}" has string ids, but FAISS\'s labels are integers')

    def add(self, x: Vectors) -> None:
        self.client.add(self.name, x, create=False)

    def _labels(self) -> _Labels:
        """Rows come only with new ids, so these two numbers change whenever the positions do."""
        about = self.client.info(self.name)
        state = about.rows, about.next_id
        known = self._known
        if known is None or known[0] != state:
            if about.rows == about.next_id:
                known = state, _SAME
            else:
                rows = self.client.export(self.name, vectors=False, attributes=False)
                known = state, _Positions(rows.ids)
            self._known = known
        return known[1]

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        """A copy of a named index has the same collection, and of another one its own rows."""
        return _reduced(self, self)


class IndexFlatL2(IndexFlat):
    def __init__(self, d: int, **options: Any) -> None:
        super().__init__(d, METRIC_L2, **options)


class IndexFlatIP(IndexFlat):
    def __init__(self, d: int, **options: Any) -> None:
        super().__init__(d, METRIC_INNER_PRODUCT, **options)


class IndexIDMap(Index):
    """Rows have the caller's labels. Unlike in FAISS, a label given again replaces its row."""

    def __init__(self, index: IndexFlat) -> None:
        if not index._is_named and index.ntotal:
            raise InvalidError("the index must be empty")
        self.index = index
        self.d, self.metric_type = index.d, index.metric_type
        self.client, self.name = index.client, index.name

    def add_with_ids(self, x: Vectors, ids: Iterable[int]) -> None:
        labels = id_array_of(ids, "ids")
        if labels.dtype == object:
            raise InvalidError("ids must be integers")
        self.client.add(self.name, x, labels, create=False)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return _reduced(self, self.index)


IndexIDMap2 = IndexIDMap


def index_factory(d: int, description: str, metric: int = METRIC_L2) -> Index:
    """Make "Flat", "IDMap,Flat" or "IDMap2,Flat"."""
    parts = description.replace(" ", "").split(",")
    if parts not in (["Flat"], ["IDMap", "Flat"], ["IDMap2", "Flat"]):
        raise InvalidError(f'akin has no index "{description}"; use "Flat" or "IDMap,Flat"')
    flat = IndexFlat(d, metric)
    return IndexIDMap(flat) if len(parts) > 1 else flat


def _reduced(index: Index, flat: IndexFlat) -> tuple[Any, ...]:
    rows = None if flat._is_named else flat.client.export(flat.name, attributes=False)
    options = {"name": flat.name, "client": flat.client} if flat._is_named else {}
    options["type"] = flat.client.info(flat.name).type
    return _restored, (type(flat), flat.d, flat.metric_type, options, rows, index is not flat)


def _restored(
    kind: type[IndexFlat], d: int, metric: int, options: Any, rows: Any, has_labels: bool
) -> Index:
    flat = kind.__new__(kind)
    IndexFlat.__init__(flat, d, metric, **options)
    index = IndexIDMap(flat) if has_labels else flat
    if rows is not None:
        flat.client.add(flat.name, rows.vectors, rows.ids if has_labels else None)
    return index
