"""How FAISS's labels and akin's ids correspond.

A flat index labels its rows by position. An id map takes the caller's labels, which may repeat,
while a collection's ids may not.
"""

import secrets
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._tensors import Array
from ..blocking import Client
from ._errors import UnknownLabelError

Filter = dict[str, Any]

IDS_AT_ONCE = 250_000  # A request holds about a million values, and may name each id twice.
LABEL_KEY = "faiss_label"
_LEAST_ID = -(1 << 63)
_SPARE_IDS = 1 << 62  # This many spare ids start at the least id.


def in_runs(ids: Array) -> Iterator[Array]:
    return iter(np.split(ids, range(IDS_AT_ONCE, len(ids), IDS_AT_ONCE)))


def places_in(known: Array, wanted: Array, order: Array | None = None) -> Array:
    """Return where each wanted value last stands, or -1. `order` is a stable argsort of `known`."""
    if not len(known):
        return np.full(len(wanted), -1)
    order = np.argsort(known, kind="stable") if order is None else order
    places = order[np.searchsorted(known, wanted, "right", order) - 1]
    return np.where(known[places] == wanted, places, -1)


class Labels:
    """Labels that are the ids themselves."""

    def from_ids(self, ids: Array) -> Array | None:
        """Return None if another client has just changed one of those rows."""
        return ids

    def to_ids(self, labels: Array) -> Array:
        """Return the id of one row for each label."""
        return labels

    def all_ids(self, labels: Array) -> Array:
        """Return the ids of all rows that have one of the labels."""
        return labels

    def among(self, labels: Array) -> Filter:
        return {"id": {"$in": self.all_ids(labels)}}

    def between(self, start: int, stop: int) -> Filter:
        return {"id": {"$gte": start, "$lt": stop}}


class Positions(Labels):
    """Labels that count the rows in the order of insertion, so a removal renumbers later ones."""

    def __init__(self, ids: Array) -> None:
        self._ids = ids
        self.ids_ascend = bool((ids[1:] > ids[:-1]).all())
        self.are_the_ids = np.array_equal(ids, np.arange(len(ids)))
        self._order = np.argsort(ids, kind="stable")

    def from_ids(self, ids: Array) -> Array | None:
        positions = places_in(self._ids, ids, self._order)
        return positions if (positions >= 0).all() else None

    def to_ids(self, labels: Array) -> Array:
        if len(unknown := labels[~self._are_known(labels)]):
            raise UnknownLabelError(f"there is no row {unknown[0]} among {len(self._ids)}")
        return np.take(self._ids, labels)

    def all_ids(self, labels: Array) -> Array:
        return np.take(self._ids, labels[self._are_known(labels)])

    def between(self, start: int, stop: int) -> Filter:
        ids = self._ids[max(start, 0) : max(stop, 0)]
        if len(ids) and self.ids_ascend:
            return {"id": {"$gte": ids[0], "$lte": ids[-1]}}
        return {"id": {"$in": ids}}

    def _are_known(self, labels: Array) -> Array:
        return (labels >= 0) & (labels < len(self._ids))


class GivenLabels(Labels):
    """The caller's labels. Each is its row's id, so that akin's other clients see it as that.

    If a row has that id already, the new one gets a spare id, and its label as an attribute.
    """

    def __init__(self, client: Client, name: str) -> None:
        self._client, self._name = client, name

    def for_new_rows(self, labels: Array) -> tuple[Array, list[Any] | None]:
        """Return their ids and their attributes."""
        is_repeat = np.ones(len(labels), bool)
        is_repeat[np.unique(labels, return_index=True)[1]] = False
        taken = [self._export(only=run, attributes=False).ids for run in in_runs(labels)]
        is_repeat |= np.isin(labels, np.concatenate(taken))
        if not (repeats := int(is_repeat.sum())):
            return labels, None
        ids = labels.copy()
        ids[is_repeat] = _LEAST_ID + secrets.randbelow(_SPARE_IDS - repeats) + np.arange(repeats)
        pairs = zip(labels.tolist(), is_repeat.tolist(), strict=True)
        return ids, [{LABEL_KEY: label} if repeated else None for label, repeated in pairs]

    def from_ids(self, ids: Array) -> Array | None:
        may_be_spare = ids < _LEAST_ID + _SPARE_IDS
        if not may_be_spare.any():
            return ids
        asked = ids[may_be_spare]
        found, labels = self._labelled([{"only": run} for run in in_runs(np.unique(asked))])
        if ((places := places_in(found, asked)) < 0).any():
            return None
        ids = ids.copy()
        ids[may_be_spare] = labels[places]
        return ids

    def to_ids(self, labels: Array) -> Array:
        """As in FAISS, a repeated label stands for the last of its rows."""
        if not self._has_repeats():
            return labels
        ids, found = self._rows_among(labels)
        if len(unknown := labels[(places := places_in(found, labels)) < 0]):
            raise UnknownLabelError(f"there is no row with the label {unknown[0]}")
        return np.take(ids, places)

    def all_ids(self, labels: Array) -> Array:
        return self._rows_among(labels)[0] if self._has_repeats() else labels

    def among(self, labels: Array) -> Filter:
        return self._where({"$in": labels})

    def between(self, start: int, stop: int) -> Filter:
        return self._where({"$gte": start, "$lt": stop})

    def _where(self, condition: Filter) -> Filter:
        if not self._has_repeats():
            return {"id": condition}
        return {"$or": [{"id": condition, LABEL_KEY: {"$exists": False}}, {LABEL_KEY: condition}]}

    def _has_repeats(self) -> bool:
        """The daemon keeps this filter's result, so asking again is cheap."""
        return self._client.count(self._name, where={LABEL_KEY: {"$exists": True}}) > 0

    def _rows_among(self, labels: Array) -> tuple[Array, Array]:
        return self._labelled([{"where": self.among(run)} for run in in_runs(np.unique(labels))])

    def _labelled(self, filters: list[Filter]) -> tuple[Array, Array]:
        """Return the ids and the labels of the rows that pass each filter."""
        parts = [self._export(attributes=[LABEL_KEY], **each) for each in filters]
        labels = [
            attributes.get(LABEL_KEY, id)
            for part in parts
            for id, attributes in zip(part.ids.tolist(), part.attributes, strict=True)
        ]
        return np.concatenate([part.ids for part in parts]), np.array(labels, np.int64)

    def _export(self, **options: Any) -> Any:
        return self._client.export(self._name, vectors=False, **options)
