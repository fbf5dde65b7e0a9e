"""Changes to rows, and how a large one is cut into requests."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ._attributes import pack_json, to_json, unpack_json
from ._chain import Chain, Program
from ._connection import Message
from ._filters import filter_to_json
from ._frames import check_same_order
from ._inputs import (
    Attributes,
    FieldTensors,
    Ids,
    Vectors,
    Where,
    attributes_of,
    check_no_ids_are_lost,
    in_order,
    list_of,
    model_inputs_of,
    patches_of,
    tensors_in,
    vectors_of,
)
from ._tensors import Tensor
from .errors import InvalidError

_PART_BYTES = 16 << 20
# A value takes at least a byte, so this also keeps a part within the million values allowed.
_LABEL_BYTES = 1_000_000
_FIRST_PART_ROWS = 4096


@dataclass
class Change:
    op: str  # The request's name when the change is a write of its own.
    rows: int
    labels: dict[str, list[Any]] = field(default_factory=dict)  # An item for each row.
    vectors: Tensor | FieldTensors | list[Tensor] | None = None
    options: Message = field(default_factory=dict)

    def __post_init__(self) -> None:
        for key, items in self.labels.items():
            if len(items) != self.rows:
                raise InvalidError(f"there are {self.rows} rows, but {key} has {len(items)} items")

    @property
    def tensors(self) -> list[Tensor]:
        return [] if self.vectors is None else tensors_in(self.vectors)

    def keys(self) -> Message:
        keys = self.labels | self.options
        if isinstance(self.vectors, Tensor):
            return keys | {"vectors": self.vectors}
        if self.vectors is not None:
            return keys | {"fields" if isinstance(self.vectors, dict) else "inputs": self.vectors}
        return keys

    def cut(self, start: int, stop: int) -> "Change":
        own = slice(start, stop)
        vectors = self.vectors
        if isinstance(vectors, dict):
            vectors = {name: tensor[own] for name, tensor in vectors.items()}
        elif isinstance(vectors, list):
            vectors = [tensor[own] for tensor in vectors]
        elif vectors is not None:
            vectors = vectors[own]
        labels = {key: items[own] for key, items in self.labels.items()}
        return Change(self.op, stop - start, labels, vectors, self.options)

    def parts(self, frame_bytes: int) -> Iterator["Change"]:
        """Yield at least one part. Each fits in a frame, even if it gets no shared buffer."""
        row_bytes = sum(tensor[:1].nbytes + 1 for tensor in self.tensors) or 1
        most_rows = max(min(_PART_BYTES, frame_bytes // 2) // row_bytes, 1)
        label_room = min(_LABEL_BYTES, frame_bytes // 4)
        start = 0
        rows = min(most_rows, _FIRST_PART_ROWS) if self.labels else most_rows
        while True:
            part = self.cut(start, min(start + rows, self.rows))
            packed = pack_json(part.labels)
            label_bytes = len(packed)
            if self.labels:
                rows = min(max(int(0.9 * part.rows * label_room / label_bytes), 1), most_rows)
            if label_bytes <= label_room or part.rows <= 1:
                part.labels = unpack_json(packed)
                yield part
                start += part.rows
                if start == self.rows:
                    return


class ChainAddition(Change):
    """Rows that a chain makes. Only the daemon knows their number, and they cannot be cut."""

    def __init__(self, program: Program, options: Message) -> None:
        self.program = program
        super().__init__("add", -1, options=options)

    @property
    def tensors(self) -> list[Tensor]:
        return self.program.tensors

    def keys(self) -> Message:
        return self.options | self.program.keys()

    def parts(self, frame_bytes: int) -> Iterator[Change]:
        yield self


def _labels(ids: Ids | None, attributes: Attributes) -> dict[str, list[Any]]:
    labels = {} if ids is None else {"ids": list_of(ids, "ids")}
    return labels if attributes is None else labels | {"attributes": attributes_of(attributes)}


def addition(
    vectors: Vectors,
    ids: Ids | None,
    attributes: Attributes,
    present: Mapping[str, Any] | None,
    model: str | None = None,
    field: str | None = None,
    insert_only: bool = False,
    may_round: bool = False,
) -> Change:
    check_same_order(vectors, ids, attributes)
    if ids is None:
        check_no_ids_are_lost(vectors, attributes)
    labels = _labels(None if ids is None else in_order(ids), attributes)
    options: Message = {"model": model, "field": field, "insert_only": insert_only or None}
    options = {key: value for key, value in options.items() if value is not None}
    if isinstance(vectors, Chain):
        if model is not None or present:
            raise InvalidError("neither model nor present goes with a chain")
        return ChainAddition(vectors._program(), to_json(labels) | options)
    if model is None and field is not None:
        raise InvalidError(
            "field goes with a model or a chain; give other vectors as a dict by field"
        )
    if model is not None and present:
        raise InvalidError("present does not go with a model")
    if model is not None:
        inputs = model_inputs_of(vectors)
        return Change("add", len(inputs[0]), labels, inputs, options)
    given = vectors_of(vectors, present, "vectors", may_round)
    return Change("add", len(tensors_in(given)[0]), labels, given, options)


def alteration(
    ids: Ids | None,
    attributes: Attributes,
    replace: bool,
    where: Where | None = None,
    values: Mapping[str, Any] | None = None,
    vectors: Vectors | None = None,
    present: Mapping[str, Any] | None = None,
) -> Change:
    given = [part is not None for part in (ids, attributes, where, values, vectors, present)]
    if given == [False, False, True, True, False, False]:
        options = {"where": to_json(where), "set": to_json(values), "replace": replace}
        return Change("update", 0, options=options)
    if given[:5] == [True, False, False, False, True] and not replace:
        if isinstance(vectors, Chain):
            raise InvalidError("an update takes no chain: run it first")
        change = addition(vectors, ids, None, present)
        change.op = "update"
        return change
    if vectors is not None and (attributes is not None or values is not None):
        raise InvalidError(
            "an update changes either attributes or vectors; to change both at once, make two "
            "updates in one `with akin.write(name)` block"
        )
    if ids is None or given[1:] != [True, False, False, False, False]:
        raise InvalidError(
            "update needs ids and attributes, or where and set, or ids and vectors; "
            "replace is only for attributes"
        )
    check_same_order(None, ids, attributes)
    labels = {"ids": list_of(in_order(ids), "ids"), "attributes": patches_of(attributes, replace)}
    return Change("update", len(labels["ids"]), labels, options={"replace": replace})


def deletion(ids: Ids | None, where: Where | None) -> Change:
    if (ids is None) == (where is None):
        raise InvalidError("delete needs either ids or where; where={} deletes every row")
    if ids is None:
        return Change("delete", 0, options={"where": filter_to_json(where)})
    labels = _labels(ids, None)
    return Change("delete", len(labels["ids"]), labels)
