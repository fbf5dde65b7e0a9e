"""The requests that change something. They are never repeated.

Each coroutine here is a method of both clients, or of their open writes.
"""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from . import _changes as changes
from ._changes import ChainAddition, Change
from ._connection import Connection, Message
from ._execute import message
from ._filters import filter_to_json
from ._inputs import Attributes, Ids, Vectors, Where, tensor_of
from ._pool import Link
from ._tensors import Tensor
from .errors import AkinError, InvalidError, NotFoundError
from .kernels import Form, Tuning
from .results import Collection, Field, Written, _known

Fields = Sequence[Field] | Mapping[str, int]

_PARTS_IN_FLIGHT = 2  # Copying one part overlaps the daemon's work on the other.


def form_of(
    dim: int | None,
    fields: Fields | None,
    metric: str | None,
    type: str | None,
    ephemeral: bool | None,
    host_rows: bool,
) -> Message:
    if isinstance(fields, Mapping):
        fields = [Field(name, dim) for name, dim in fields.items()]
    listed = None if fields is None else [asdict(field) for field in fields]
    form = {"dim": dim, "fields": listed, "metric": metric, "type": type, "ephemeral": ephemeral}
    form["host_rows"] = host_rows or None
    return {key: value for key, value in form.items() if value is not None}


async def _ask(link: Link, request: Message, tensors: Sequence[Tensor] = ()) -> Message:
    connection = await link.pool.take(link.timeout)
    try:
        await connection.share(request, tensors)
        return await connection.ask(request, changes=True)
    finally:
        link.pool.give_back(connection)


async def create(
    link: Link,
    name: str,
    dim: int | None = None,
    *,
    metric: str | None = None,
    type: str | None = None,
    fields: Fields | None = None,
    ephemeral: bool = False,
    host_rows: bool = False,
) -> Collection:
    """Make a collection, by default for cosine and f32. `fields` takes the place of `dim`.

    An `ephemeral` one is never stored. With `host_rows`, only its codes lie on the GPU.
    """
    form = form_of(dim, fields, metric, type, ephemeral, host_rows)
    return Collection._of(await _ask(link, message("create", name=name, **form)))


async def drop(link: Link, name: str, *, missing_ok: bool = False) -> None:
    """Remove a collection and its file."""
    try:
        await _ask(link, message("drop", name=name))
    except NotFoundError:
        if not missing_ok:
            raise


async def rename(
    link: Link, name: str, to: str, *, replace: bool = False, swap: bool = False
) -> None:
    """Give a collection another name, in one durable step.

    With `replace`, a collection of that name is dropped. With `swap`, it takes the old name.
    """
    await _ask(link, message("rename", name=name, to=to, replace=replace, swap=swap))


async def accept_loss(link: Link, name: str) -> int:
    """Serve a collection again without the commits that it has lost, and return their number."""
    return int((await _ask(link, message("accept_loss", name=name)))["lost_commits"])


async def add_model(link: Link, model: str, gate: Vectors, experts: Iterable[Vectors]) -> None:
    """Store a fusion model. `gate` is [experts, out], and each expert [its columns, out]."""
    tensors = [tensor_of(gate, "gate's weights"), *(tensor_of(e, "experts") for e in experts)]
    request = message("add_model", model=model, gate=tensors[0], experts=tensors[1:])
    await _ask(link, request, tensors)


async def drop_model(link: Link, model: str) -> None:
    """Remove a fusion model."""
    await _ask(link, message("drop_model", model=model))


async def tune(link: Link, kernel: str) -> Tuning:
    """Time the launch sizes of a kernel that is `tunable`, and keep the best."""
    return Tuning._of(await _ask(link, message("tune", kernel=kernel)))


async def add(
    link: Link,
    name: str,
    vectors: Vectors,
    ids: Ids | None = None,
    attributes: Attributes = None,
    *,
    metric: str | None = None,
    type: str | None = None,
    ephemeral: bool | None = None,
    host_rows: bool = False,
    create: bool = True,
    replace_where: Where | None = None,
    present: Mapping[str, Any] | None = None,
    model: str | None = None,
    field: str | None = None,
    insert_only: bool = False,
) -> Written:
    """Add rows, or replace those with the same ids: all of them or none.

    A missing collection is made, for the vectors' own type unless `type` is given. One that exists
    must agree with the options of `create`, as far as they are given. Rows that match
    `replace_where` are deleted in the same write. With a `model`, `vectors` are its inputs. They
    may also be a `Chain` that makes them. Either fills one `field`, if there are several.

    A row that has a field is not replaced by vectors that leave that field out. With `insert_only`
    no row is replaced, and an id that is taken raises `ExistsError`.
    """
    rounds = type is not None
    change = changes.addition(vectors, ids, attributes, present, model, field, insert_only, rounds)
    form = form_of(None, None, metric, type, ephemeral, host_rows)
    return await _write_alone(link, name, change, filter_to_json(replace_where), form, create)


async def update(
    link: Link,
    name: str,
    ids: Ids | None = None,
    attributes: Attributes = None,
    *,
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
    vectors: Vectors | None = None,
    present: Mapping[str, Any] | None = None,
    replace: bool = False,
) -> Written:
    """Set the attributes given, and remove those given as None; with `replace`, all others too.

    Give `ids` and their `attributes`, or a filter `where` and what to `set` in all rows that pass.
    Or give `ids` and new `vectors`, perhaps for only some fields: the rows then keep all else.
    """
    change = changes.alteration(ids, attributes, replace, where, set, vectors, present)
    return await _write_alone(link, name, change)


async def delete(
    link: Link, name: str, ids: Ids | None = None, *, where: Where | None = None
) -> Written:
    """Delete rows by their ids, of which unknown ones are ignored, or by a filter."""
    return await _write_alone(link, name, changes.deletion(ids, where))


def _stored_type(given: Tensor | Form) -> str:
    return given.type if given.type in ("f16", "bf16", "f8", "i8", "u8") else "f32"


def _width(dim: int, field: str | None) -> Message:
    return {"fields": [{"name": field, "dim": dim}]} if field else {"dim": dim}


async def _form_for_chain(connection: Connection, change: ChainAddition) -> Message:
    request = message("run", dry=True, **change.program.keys())
    await connection.share(request, change.tensors)
    result = Form._of(await connection.ask(request))
    if len(result.shape) not in (1, 2):
        raise InvalidError(
            f"the chain must give one vector or a matrix, but its shape is {result.shape}"
        )
    return _width(result.shape[-1], change.options.get("field")) | {"type": _stored_type(result)}


async def _form_for(connection: Connection, change: Change, wishes: Message) -> Message:
    """Describe the collection that these vectors call for."""
    if isinstance(change, ChainAddition):
        return await _form_for_chain(connection, change) | wishes
    vectors = change.vectors
    if isinstance(vectors, Tensor):
        return {"dim": vectors.dim, "type": _stored_type(vectors)} | wishes
    if isinstance(vectors, dict):
        fields = [
            {"name": name, "dim": tensor.dim, "type": wishes.get("type", _stored_type(tensor))}
            for name, tensor in vectors.items()
        ]
        return {"fields": fields} | wishes
    model, field = change.options["model"], change.options.get("field")
    for known in (await connection.ask({"op": "list_models"}))["models"]:
        if known["name"] == model:
            return _width(known["out"], field) | wishes
    raise NotFoundError(f'no model named "{model}"')


async def _write_alone(
    link: Link,
    name: str,
    change: Change,
    replace_where: Where | None = None,
    wishes: Message | None = None,
    creates: bool = False,
) -> Written:
    connection = await link.pool.take(link.timeout)
    try:
        form = wishes or None
        if creates or wishes or change.tensors and not change.rows:
            try:
                found = await connection.ask(message("info", name=name))
            except NotFoundError:
                if not creates:
                    raise
                form = await _form_for(connection, change, wishes or {})
            else:
                _give_width(change, found["dim"])
        target = message("begin", name=name, create=form, replace_where=replace_where)
        first = next(change.parts(connection.frame_bytes))
        if first.rows == change.rows:
            request = target | first.keys() | {"op": change.op}
            await connection.share(request, first.tensors)
            return _known(Written, await connection.ask(request, changes=True))
    finally:
        link.pool.give_back(connection)
    async with AsyncWrite(link, target) as write:
        await write._apply(change)
    assert write.result is not None
    return write.result


def _give_width(change: Change, dim: int) -> None:
    """An empty list has no width of its own."""
    if isinstance(change.vectors, Tensor) and change.vectors.values.shape == (0, 0):
        change.vectors.values = change.vectors.values.reshape(0, dim)


async def _send_parts(connection: Connection, number: int, change: Change) -> None:
    in_flight: deque[int] = deque()
    for count, part in enumerate(change.parts(connection.frame_bytes)):
        if len(in_flight) == _PARTS_IN_FLIGHT:
            await connection.receive(in_flight.popleft())
        request = {"op": "append" if part.op == "add" else part.op, "write": number} | part.keys()
        await connection.share(request, part.tensors, slot=count % _PARTS_IN_FLIGHT)
        in_flight.append(await connection.send(request))
    for id in in_flight:
        await connection.receive(id)


async def _abort(connection: Connection, number: int, cause: BaseException | None) -> None:
    """Wait for the daemon, so that a name which the write reserved is free on return.

    An interruption must not wait, and may have left half a frame. Closing aborts as well.
    """
    is_aborted = False
    try:
        if cause is None or isinstance(cause, AkinError) or not connection.pending:
            await connection.send({"op": "abort", "write": number})
            await connection.settle()
            is_aborted = True
    except AkinError:
        pass
    finally:
        if not is_aborted:
            connection.close()


class AsyncWrite:
    """Changes that take effect together when `async with` ends, or on an exception never."""

    def __init__(self, link: Link, request: Message) -> None:
        self.result: Written | None = None  # What the write did, once it is committed.
        self._link = link
        self._request = request
        self._connection: Connection | None = None  # It is held until the write ends.
        self._number = 0
        self._failure: BaseException | None = None
        self._turn = [True]  # Taken while a change is being sent.

    async def __aenter__(self) -> "AsyncWrite":
        if self._number:
            raise InvalidError("a write can be entered only once")
        connection = await self._link.pool.take(self._link.timeout)
        try:
            self._number = (await connection.ask(self._request))["write"]
        except BaseException:
            self._link.pool.give_back(connection)
            raise
        self._connection = connection
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """Commit, unless the caller or any change has failed."""
        connection, self._connection = self._connection, None
        assert connection is not None
        if not self._turn:
            connection.close()
            raise InvalidError("the write was left while one of its changes was under way")
        try:
            if error is None and self._failure is None:
                commit = {"op": "commit", "write": self._number}
                self.result = _known(Written, await connection.ask(commit, changes=True))
                return
            await _abort(connection, self._number, self._failure or error)
            if error is None:
                raise self._refusal()
        except BaseException as failure:
            # The commit may not have been sent, and then the write is still open.
            if not isinstance(failure, AkinError):
                connection.close()
            raise
        finally:
            self._link.pool.give_back(connection)

    def _refusal(self) -> AkinError:
        return InvalidError(f"the write stores nothing, since a change failed: {self._failure!r}")

    async def _apply(self, change: Change | Callable[[], Change]) -> None:
        """A change that is made here fails the write even by a mistake in its arguments."""
        if self._connection is None:
            raise InvalidError("this write is not open; use it in a with statement")
        if self._failure:
            raise self._refusal()
        try:
            if not self._turn:
                raise InvalidError("a write takes one change at a time")
            turn = self._turn.pop()
            try:
                change = change() if callable(change) else change
                if change.rows or change.op == "delete" or "where" in change.options:
                    await _send_parts(self._connection, self._number, change)
            finally:
                self._turn.append(turn)
        except BaseException as error:
            self._failure = error
            raise

    async def add(
        self,
        vectors: Vectors,
        ids: Ids | None = None,
        attributes: Attributes = None,
        *,
        present: Mapping[str, Any] | None = None,
        model: str | None = None,
        field: str | None = None,
        insert_only: bool = False,
    ) -> None:
        """Add rows, or replace those with the same ids."""
        has_type = "type" in self._request.get("create", ())
        arguments = vectors, ids, attributes, present, model, field, insert_only, has_type
        await self._apply(lambda: changes.addition(*arguments))

    async def update(
        self,
        ids: Ids | None = None,
        attributes: Attributes = None,
        *,
        where: Where | None = None,
        set: Mapping[str, Any] | None = None,
        vectors: Vectors | None = None,
        present: Mapping[str, Any] | None = None,
        replace: bool = False,
    ) -> None:
        """Change rows' attributes, by their ids or by a filter, or change their vectors."""
        arguments = ids, attributes, replace, where, set, vectors, present
        await self._apply(lambda: changes.alteration(*arguments))

    async def delete(self, ids: Ids | None = None, *, where: Where | None = None) -> None:
        """Delete rows by their ids, or by a filter."""
        await self._apply(lambda: changes.deletion(ids, where))


def write(
    link: Link,
    name: str,
    *,
    dim: int | None = None,
    fields: Fields | None = None,
    metric: str | None = None,
    type: str | None = None,
    ephemeral: bool | None = None,
    host_rows: bool = False,
) -> AsyncWrite:
    """Open a write of many changes, which take effect together when its `with` block ends.

    Given `dim` or `fields`, it makes the collection if that is missing.
    """
    form = form_of(dim, fields, metric, type, ephemeral, host_rows)
    return AsyncWrite(link, message("begin", name=name, create=form or None))
