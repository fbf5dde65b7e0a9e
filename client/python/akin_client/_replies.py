"""Reads the parts of answers."""

from collections.abc import Callable, Sequence
from mmap import mmap
from typing import Any, TypeVar

import numpy as np

from ._connection import Message
from ._execute import Remembering
from ._inputs import plain_ids
from ._tensors import Array, decode
from .results import Counts, Matrix, Pairs, Recall, Results, Rows

T = TypeVar("T")


def unless_alone(join: Callable[[Sequence[T]], T]) -> Callable[[list[T]], T]:
    """Most answers have one part, which needs no copy."""
    return lambda parts: parts[0] if len(parts) == 1 else join(parts)


def ids_in(value: list[str] | Message, shared: mmap | None) -> Array:
    if isinstance(value, list):
        return np.fromiter(value, object, len(value))
    return decode(value, shared)


def results_in(part: Message, shared: mmap | None) -> Results:
    results = Results(
        decode(part["counts"], shared),
        ids_in(part["ids"], shared),
        decode(part["scores"], shared),
        part.get("attributes"),
        part.get("groups"),
        decode(part["field_scores"], shared) if "field_scores" in part else None,
        ids_in(part["query_ids"], shared) if "query_ids" in part else None,
        part["first"],
    )
    if "vectors" in part or "fields" in part:
        results.vectors, results.present = vectors_in(part, shared)
    return results


def results_reader(request: Message) -> Callable[[Message, mmap | None], Results]:
    """The daemon tells which ids it has skipped by their places in the request."""
    if "skip_unknown" not in request:
        return results_in

    def read(part: Message, shared: mmap | None) -> Results:
        results = results_in(part, shared)
        skipped = [request["ids"][place] for place in decode(part["skipped"], shared)]
        results.skipped = plain_ids(skipped, "ids")
        return results

    return read


def vectors_in(part: Message, shared: mmap | None) -> tuple[Any, dict[str, Array] | None]:
    """Return the stored vectors, if any, and with fields also which rows have each."""
    if "fields" not in part:
        return decode(part["vectors"], shared) if "vectors" in part else None, None
    fields = part["fields"].items()
    return (
        {name: decode(tensor, shared) for name, tensor in fields},
        {name: np.frombuffer(tensor["present"], np.uint8) != 0 for name, tensor in fields},
    )


def rows_in(part: Message, shared: mmap | None) -> Rows:
    vectors, present = vectors_in(part, shared)
    ids = ids_in(part["ids"], shared)
    return Rows(ids, vectors, part.get("attributes"), present, part.get("order_values"))


def counts_in(part: Message, _: mmap | None) -> Counts:
    return list(zip(part["values"], part["counts"], strict=True))


def pairs_in(part: Message, shared: mmap | None) -> Pairs:
    a, b = ids_in(part["a"], shared), ids_in(part["b"], shared)
    return Pairs(a, b, decode(part["scores"], shared))


def members_in(part: Message, shared: mmap | None) -> tuple[Array, Array]:
    return ids_in(part["ids"], shared), decode(part["clusters"], shared)


def join_clusters(parts: list[tuple[Array, Array]]) -> list[Array]:
    ids, numbers = (np.concatenate(column) for column in zip(*parts, strict=True))
    return np.split(ids, np.flatnonzero(np.diff(numbers)) + 1) if len(ids) else []


def values_in(part: Message, shared: mmap | None) -> Message:
    return part | {"values": decode(part["values"], shared)}


def join_values(parts: list[Message]) -> Array:
    values: Array = unless_alone(np.concatenate)([part["values"] for part in parts])
    return values.reshape(parts[0]["shape"])


class MatrixReader(Remembering):
    """Gives each piece of a matrix the ids of its columns, which come before all pieces."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._ids: list[Array] = []

    def forget(self) -> None:
        self._ids = []

    def __call__(self, part: Message, shared: mmap | None) -> Matrix | None:
        if "column_ids" in part:
            self._ids.append(ids_in(part["column_ids"], shared))
            return None
        if len(self._ids) != 1:
            self._ids = [np.concatenate(self._ids) if self._ids else np.empty(0, np.int64)]
        scores, column = decode(part[self._key], shared), part["first_column"]
        return Matrix(scores, self._ids[0][column:][: scores.shape[1]], part["first"], column)


class HopfieldReader(Remembering):
    """A Hopfield answer mixes three kinds of part."""

    def __init__(self) -> None:
        self._attention = MatrixReader("attention")

    def forget(self) -> None:
        self._attention.forget()

    def __call__(self, part: Message, shared: mmap | None) -> Recall | Results | Matrix | None:
        if "vectors" not in part:
            return results_in(part, shared) if "counts" in part else self._attention(part, shared)
        vectors = decode(part["vectors"], shared)
        steps, settled = (np.full(len(vectors), part[key]) for key in ("steps", "settled"))
        return Recall(vectors, steps, settled)


def join_hopfield(parts: list[Any]) -> Recall:
    runs, top, attention = ([p for p in parts if type(p) is k] for k in (Recall, Results, Matrix))
    return Recall(
        np.concatenate([run.vectors for run in runs]),
        np.concatenate([run.steps for run in runs]),
        np.concatenate([run.settled for run in runs]),
        Results._join(top) if top else None,
        Matrix._join(attention) if attention else None,
    )
