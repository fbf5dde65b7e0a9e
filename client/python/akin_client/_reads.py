"""The requests that change nothing. Each function here is a method of both clients."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from mmap import mmap
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from . import _replies as replies
from ._chain import Chain
from ._connection import MOST_REPLY_BYTES, PROTOCOL, Message
from ._execute import ReadRequest, is_too_large, message
from ._filters import filter_to_json
from ._inputs import (
    Ids,
    Vectors,
    Where,
    id_array_of,
    list_of,
    model_inputs_of,
    plain_ids,
    tensor_of,
    tensors_in,
    vectors_of,
)
from ._search import Search, copy_of_filter
from ._tensors import Array, Tensor, decode
from .errors import AkinError, InvalidError
from .kernels import Form, Kernels, Profile
from .results import (
    Collection,
    Counts,
    Matrix,
    Model,
    Pairs,
    Recall,
    Results,
    Rows,
    _concatenate,
    _join_members,
    _known,
)

T = TypeVar("T")
Pick = bool | Sequence[str]  # All attributes, none, or those keys and paths.
Weights = Mapping[str, float]

_HIT_BYTES = 12
DEFAULT_K = 10
_WHOLE = (int, np.integer)

_join_results = replies.unless_alone(Results._join)
_join: Callable[[list[Any]], Any] = replies.unless_alone(_join_members)


def _plain(request: Message, read: Callable[[Message], T]) -> ReadRequest[T, T]:
    return ReadRequest(request, lambda reply, _: read(reply), lambda parts: parts[0])


def _without_id(reply: Message) -> dict[str, Any]:
    return {key: value for key, value in reply.items() if key != "id"}


def _filtered(
    request: Message, where: Where | None, only: Ids | None, exclude: Ids | None
) -> Message:
    if where is not None:
        request["where"] = filter_to_json(where)
    if only is not None:
        request["only"] = list_of(only, "only")
    if exclude is not None:
        request["exclude"] = list_of(exclude, "exclude")
    return request


def _pick(attributes: Pick) -> Pick:
    return [attributes] if isinstance(attributes, str) else attributes


def hello() -> ReadRequest[Any, dict[str, Any]]:
    """Return the daemon's version, back end, requests and limits."""
    return _plain(message("hello", protocol=PROTOCOL), _without_id)


def status() -> ReadRequest[Any, dict[str, Any]]:
    """Return the daemon's status, as `akin status --json` prints it."""
    return _plain(message("status"), _without_id)


def metrics() -> ReadRequest[Any, str]:
    """Return the daemon's metrics in Prometheus's text format."""
    return _plain(message("metrics"), lambda reply: str(reply["text"]))


def info(name: str, *, attributes: bool = False) -> ReadRequest[Any, Collection]:
    """Describe a collection. With `attributes`, read every row to list those and their types."""
    return _plain(message("info", name=name, attributes=attributes or None), Collection._of)


def collections() -> ReadRequest[Any, list[Collection]]:
    """Describe every collection, sorted by name."""
    return _plain(message("list"), lambda reply: list(map(Collection._of, reply["collections"])))


def models() -> ReadRequest[Any, list[Model]]:
    """Describe every fusion model."""
    return _plain(message("list_models"), lambda reply: [_known(Model, m) for m in reply["models"]])


def count(
    name: str, *, where: Where | None = None, only: Ids | None = None, exclude: Ids | None = None
) -> ReadRequest[Any, int]:
    """Count the rows that pass the filter."""
    request = _filtered(message("count", name=name), where, only, exclude)
    return _plain(request, lambda reply: int(reply["count"]))


def count_by(
    name: str,
    by: str,
    *,
    where: Where | None = None,
    only: Ids | None = None,
    exclude: Ids | None = None,
    limit: int | None = None,
) -> ReadRequest[Counts, Counts]:
    """Return each value of the attribute `by` with its number of rows, the most frequent first.

    A row counts for each element of a list, and not at all if it lacks the attribute.
    """
    request = _filtered(message("count_by", name=name, by=by, limit=limit), where, only, exclude)
    return ReadRequest(request, replies.counts_in, _concatenate)


class _Get(ReadRequest[Rows, Rows]):
    """One that is too large is halved, as a search is."""

    def instead(self, error: AkinError) -> list[ReadRequest[Rows, Rows]]:
        ids = self.request["ids"]
        if len(ids) < 2 or not is_too_large(error):
            raise error
        halves = ids[: len(ids) // 2], ids[len(ids) // 2 :]
        return [_Get(self.request | {"ids": half}, self.read, self.join) for half in halves]


def get(
    name: str,
    ids: Ids,
    *,
    vectors: bool = True,
    attributes: Pick = True,
    skip_unknown: bool = False,
) -> ReadRequest[Rows, Rows]:
    """Return rows in the order of `ids`.

    An unknown id is an error. With `skip_unknown` it is left out, and listed in `skipped`.
    """
    request = message("get", name=name, vectors=vectors, attributes=_pick(attributes))
    if not skip_unknown:
        return _Get(request | {"ids": list_of(ids, "ids")}, replies.rows_in, _join)
    request["ids"] = listed = plain_ids(ids, "ids")
    request["skip_unknown"] = True
    return _Get(request, replies.rows_in, lambda parts: _join(parts)._asked_for(listed))


def export(
    name: str,
    *,
    where: Where | None = None,
    only: Ids | None = None,
    exclude: Ids | None = None,
    order_by: str | None = None,
    descending: bool = False,
    offset: int | None = None,
    limit: int | None = None,
    vectors: bool = True,
    attributes: Pick = True,
) -> ReadRequest[Rows, Rows]:
    """Return the rows that pass the filter: up to `limit` of them, after the first `offset`.

    They are in the order of the attribute `order_by`, and then of insertion.
    """
    request = message(
        "export",
        name=name,
        order_by=order_by,
        descending=descending or None,
        offset=offset,
        limit=limit,
        vectors=vectors,
        attributes=_pick(attributes),
    )
    return ReadRequest(_filtered(request, where, only, exclude), replies.rows_in, _join)


def query_filter(given: Mapping[str, Any] | None) -> Message | None:
    own = copy_of_filter(given)
    return own and _filtered(own, own.get("where"), own.get("only"), own.get("exclude"))


def search(
    name: str,
    queries: Vectors = None,
    k: int | None = None,
    *,
    ids: Ids | None = None,
    threshold: float | None = None,
    where: Where | None = None,
    only: Ids | None = None,
    exclude: Ids | None = None,
    filters: Iterable[Mapping[str, Any] | None] | None = None,
    group_by: str | None = None,
    per_group: int | None = None,
    offset: int | None = None,
    attributes: Pick = False,
    vectors: bool = False,
    weights: Weights | None = None,
    present: Mapping[str, Any] | None = None,
    field: str | None = None,
    field_scores: bool = False,
    skip_unknown: bool = False,
) -> ReadRequest[Results, Results]:
    """Find each query's best k rows: 10 by default, or with a `threshold` all that reach it.

    `queries` is one vector, rows of them, a dict of those by field, or a `Chain` that makes them,
    for one `field` if there are several. With `ids` in its place, stored rows are the queries, each
    left out of its own hits. `filters` has for each query None, or a dict with a further `where`,
    `only` or `exclude`. With `skip_unknown`, an unknown id has no hits, and is listed in `skipped`.

    With `group_by`, k and `offset` count groups, each of which has up to `per_group` hits.
    """
    if (queries is None) == (ids is None):
        raise InvalidError("search needs either queries or ids")
    request: Message = {"op": "search", "name": name}
    if k is not None:
        request["k"] = k
    if threshold is not None:
        request["threshold"] = threshold
    if group_by is not None:
        request["group_by"] = group_by
    if per_group is not None:
        request["per_group"] = per_group
    if offset is not None:
        request["offset"] = offset
    if vectors:
        request["vectors"] = True
    if skip_unknown:
        request["skip_unknown"] = True
    if attributes is not False:
        request["attributes"] = _pick(attributes)
    if weights is not None:
        request["weights"] = weights
    if field_scores:
        request["field_scores"] = True
    if field is not None:
        if not isinstance(queries, Chain):
            raise InvalidError("field goes with a chain; give other queries as a dict by field")
        request["field"] = field
    if where is not None:
        request["where"] = filter_to_json(where)
    if only is not None:
        request["only"] = only
    if exclude is not None:
        request["exclude"] = exclude

    if ids is not None:
        request["ids"] = list_of(ids, "ids")
        tensors, rows = [], len(request["ids"])
    elif type(queries) is np.ndarray and not present:
        request["queries"] = tensor = tensor_of(queries, "queries")
        tensors, rows = [tensor], len(tensor.values)
    elif isinstance(queries, Chain):
        if present:
            raise InvalidError("present does not go with a chain")
        program = queries._program()
        request |= program.keys()
        tensors = program.tensors
        # A guess, which only sizes the reply's buffer.
        rows = len(tensors[0]) if tensors and tensors[0].values.ndim > 1 else 1
    else:
        given = vectors_of(queries, present, "queries")
        request["queries" if type(given) is Tensor else "fields"] = given
        tensors = tensors_in(given)
        rows = len(tensors[0])
    hits = DEFAULT_K if k is None or not isinstance(k, _WHOLE) or k < 1 else int(k)
    room = rows * (hits + 1) * _HIT_BYTES
    call = Search(request, replies.results_reader(request), _join_results, tensors, room)
    if not (filters is only is exclude is None):
        call.encode_filters(None if filters is None else list(filters))
    return call


def graph(
    name: str,
    k: int | None = None,
    *,
    threshold: float | None = None,
    where: Where | None = None,
    only: Ids | None = None,
    exclude: Ids | None = None,
    group_by: str | None = None,
    per_group: int | None = None,
    offset: int | None = None,
    attributes: Pick = False,
    vectors: bool = False,
    weights: Weights | None = None,
    field_scores: bool = False,
) -> ReadRequest[Results, Results]:
    """Search for each row that passes the filter among the others. `query_ids` names those rows."""
    request = message("graph", name=name, k=k, threshold=threshold, group_by=group_by)
    request |= {"per_group": per_group, "offset": offset, "vectors": vectors}
    request |= {"attributes": _pick(attributes), "weights": weights, "field_scores": field_scores}
    return ReadRequest(_filtered(request, where, only, exclude), replies.results_in, _join_results)


def dedupe(
    name: str,
    threshold: float,
    *,
    where: Where | None = None,
    only: Ids | None = None,
    exclude: Ids | None = None,
    weights: Weights | None = None,
) -> ReadRequest[Pairs, Pairs]:
    """Find every pair of rows that reaches the threshold, once, with the earlier row in `a`."""
    request = message("dedupe", name=name, threshold=threshold, weights=weights)
    return ReadRequest(_filtered(request, where, only, exclude), replies.pairs_in, _join)


def drop_list(
    name: str,
    threshold: float,
    *,
    where: Where | None = None,
    only: Ids | None = None,
    exclude: Ids | None = None,
    weights: Weights | None = None,
) -> ReadRequest[Pairs, Pairs]:
    """Find the rows to delete, in `b`, each with the earliest copy of it that stays, in `a`.

    In the order of insertion, a row is listed if it reaches the threshold with one that stays.
    """
    call = dedupe(name, threshold, where=where, only=only, exclude=exclude, weights=weights)
    call.request["drop_list"] = True
    return call


def clusters(
    name: str,
    threshold: float,
    *,
    where: Where | None = None,
    only: Ids | None = None,
    exclude: Ids | None = None,
    weights: Weights | None = None,
) -> ReadRequest[Any, list[Array]]:
    """Return the ids of each group that dedupe's pairs connect, with its earliest row first.

    A group may be a chain of rows whose ends are far apart, so `drop_list` says which to delete.
    """
    request = dedupe(
        name, threshold, where=where, only=only, exclude=exclude, weights=weights
    ).request
    return ReadRequest(request | {"clusters": True}, replies.members_in, replies.join_clusters)


def pairs(
    name: str,
    a: Ids,
    b: Ids,
    *,
    metric: str | None = None,
    weights: Weights | None = None,
    field_scores: bool = False,
) -> ReadRequest[Any, Pairs]:
    """Score row a[i] against row b[i], for each i."""
    left, right = id_array_of(a, "a"), id_array_of(b, "b")
    if len(left) != len(right):
        raise InvalidError(f"a has {len(left)} ids and b has {len(right)}; they must match")
    both = np.stack([left, right], axis=1)
    tensors = [Tensor(both, "i64")] if both.dtype != object and len(both) else []
    request = message("pairs", name=name, metric=metric, weights=weights, field_scores=field_scores)
    request["pairs"] = tensors[0] if tensors else both.ravel().tolist()

    def read(part: Message, shared: mmap | None) -> Pairs:
        scores = decode(part["scores"], shared)
        own = slice(part["first"], part["first"] + len(scores))
        of_fields = decode(part["field_scores"], shared) if field_scores else None
        return Pairs(left[own], right[own], scores, of_fields)

    return ReadRequest(request, read, _join, tensors, 4 * len(both))


def matrix(
    name: str,
    queries: Vectors,
    *,
    metric: str | None = None,
    field: str | None = None,
    where: Where | None = None,
    only: Ids | None = None,
    exclude: Ids | None = None,
) -> ReadRequest[Matrix, Matrix]:
    """Score each query against each row that passes the filter, to within 1e-3."""
    tensor = tensor_of(queries, "queries")
    request = message("matrix", name=name, queries=tensor, metric=metric, field=field)
    request = _filtered(request | {"column_ids": True}, where, only, exclude)
    read, join = replies.MatrixReader("scores"), replies.unless_alone(Matrix._join)
    return ReadRequest(request, read, join, [tensor], MOST_REPLY_BYTES)


def hopfield(
    name: str,
    queries: Vectors,
    beta: float,
    *,
    steps: int | None = None,
    tolerance: float | None = None,
    top: int | None = None,
    attention: bool = False,
    field: str | None = None,
    where: Where | None = None,
    only: Ids | None = None,
    exclude: Ids | None = None,
) -> ReadRequest[Any, Recall]:
    """Replace each query q by softmax(beta q Pᵀ) P, where P is the rows that pass the filter.

    `top` asks for so many of the last step's greatest weights, and `attention` for all of them.
    """
    if attention and top is not None:
        raise InvalidError("hopfield takes either top or attention")
    tensor = tensor_of(queries, "queries")
    request = message("hopfield", name=name, queries=tensor, beta=beta, field=field)
    request |= {"steps": steps, "tolerance": tolerance, "attention": True if attention else top}
    _filtered(request, where, only, exclude)
    room = 4 * tensor.values.size
    return ReadRequest(request, replies.HopfieldReader(), replies.join_hopfield, [tensor], room)


def fuse(model: str, inputs: Vectors) -> ReadRequest[Any, Array]:
    """Mix embeddings: a list with an array for each expert, or one array of all their columns."""
    tensors = model_inputs_of(inputs)
    request = message("fuse", model=model, inputs=tensors)
    room = 4 * sum(tensor.values.size for tensor in tensors)  # Outputs are seldom wider.
    join = replies.unless_alone(Matrix._join)
    read = replies.MatrixReader("vectors")
    return ReadRequest(request, read, lambda parts: join(parts).scores, tensors, room)


def kernels() -> ReadRequest[Any, Kernels]:
    """Describe every kernel, by its name. The result also has `libraries` and `warnings`."""
    return _plain(message("kernels"), Kernels._of)


def run(
    kernel: str | Chain,
    /,
    *inputs: Any,
    dry: bool = False,
    profile: int | None = None,
    **params: Any,
) -> ReadRequest[Any, Any]:
    """Run a kernel on these inputs and parameters, or run a `Chain`, and return an array.

    With `dry`, nothing runs, and the result is its `Form`. With `profile`, each step runs so many
    times more, and the result is a `Profile`.
    """
    if isinstance(kernel, Chain) and (inputs or params):
        raise InvalidError("a chain has its own inputs and parameters, so run takes no more")
    if dry and profile is not None:
        raise InvalidError("run takes either dry or profile")
    chain = kernel if isinstance(kernel, Chain) else Chain(kernel, *inputs, **params)
    program = chain._program()
    request = message("run", dry=True if dry else None, profile=profile, **program.keys())
    if dry:
        return ReadRequest(request, lambda part, _: Form._of(part), itemgetter(0), program.tensors)

    def join(parts: list[Message]) -> Array | Profile:
        result = replies.join_values(parts)
        if profile is None:
            return result
        return Profile(result, [step["kernel"] for step in program.steps], parts[-1]["seconds"])

    # Enough for the fft of real numbers. A larger result comes through the socket.
    room = 2 * max((tensor.nbytes for tensor in program.tensors), default=0)
    return ReadRequest(request, replies.values_in, join, program.tensors, room)
