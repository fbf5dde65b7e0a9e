"""Sends a read request, and returns its whole answer or streams its parts.

A lone search's way through here and the connection is kept short. After a wait the processor has
forgotten its branches, and each Python call takes about a microsecond.
"""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Coroutine, Sequence
from dataclasses import dataclass
from mmap import mmap
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from ._connection import INLINE_BYTES, Connection, Message
from ._pool import Link
from ._tensors import Tensor
from .errors import LOSSES, AkinError, LimitError

P = ParamSpec("P")
Part = TypeVar("Part")
Whole = TypeVar("Whole")

Operation = Callable[Concatenate[Link, P], Coroutine[Any, Any, Whole]]
Streaming = Callable[Concatenate[Link, P], AsyncGenerator[Part, None]]


class Remembering:
    """A reader of parts that keeps something from one part to the next."""

    def forget(self) -> None:
        raise NotImplementedError


@dataclass(slots=True)
class ReadRequest(Generic[Part, Whole]):
    """A request that changes nothing, and how to read its answer."""

    request: Message
    read: Callable[[Message, mmap | None], Part | None]  # None for a part that holds no results.
    join: Callable[[list[Part]], Whole]
    tensors: Sequence[Tensor] = ()
    reply_bytes: int = 0

    def instead(self, error: AkinError) -> "list[ReadRequest[Part, Whole]]":
        """Return the requests to send in place of this one, which has failed; or raise."""
        raise error


def is_too_large(error: AkinError) -> bool:
    remedies = ("send less at once", "raise limits.buffer_bytes")
    return isinstance(error, LimitError) and any(each in str(error) for each in remedies)


def message(op: str, **keys: Any) -> Message:
    """Build a request. Keys that are None are left out, so that the daemon's defaults apply."""
    request = {"op": op}
    for key, value in keys.items():
        if value is not None:
            request[key] = value
    return request


async def _begin(
    link: Link, call: ReadRequest[Part, Any], parts: list[Part] | None = None
) -> tuple[Connection, int, Message]:
    """Return the answer's first part, or read all into `parts`. If the daemon is lost, ask again.

    A chain is sent only once, since a module in it may be what brought the GPU down.
    """
    pool, timeout = link
    size = call.reply_bytes
    for tensor in call.tensors:
        size += tensor.values.nbytes
    has_chain = "chain" in call.request
    idle = None if has_chain else pool.take_idle(timeout)
    connection = idle or await pool.take(timeout, patient=True)
    for is_last_try in (has_chain, True):
        try:
            if size > INLINE_BYTES:
                await connection.share(call.request, call.tensors, call.reply_bytes)
            id = await connection.send(call.request)
            reply = await connection.receive(id)
            while parts is not None:
                if (part := call.read(reply, connection.reply_memory)) is not None:
                    parts.append(part)
                if not reply.get("more"):
                    break
                reply = await connection.receive(id)
            return connection, id, reply
        except LOSSES:
            connection.close()
            if is_last_try:
                raise
        except BaseException:
            pool.give_back(connection)
            raise
        if parts is not None:
            parts.clear()
        if isinstance(call.read, Remembering):
            call.read.forget()
        connection = await pool.take(timeout, patient=True)
    raise AssertionError("the last try raises")


def whole(build: Callable[P, ReadRequest[Any, Whole]]) -> Operation[P, Whole]:
    async def operation(link: Link, /, *args: P.args, **kwargs: P.kwargs) -> Whole:
        call = build(*args, **kwargs)
        parts: list[Any] = []
        try:
            link.pool.give_back((await _begin(link, call, parts))[0])
        except AkinError as error:
            parts = await _gather(link, call.instead(error))
        return call.join(parts)

    return _described_as(build, operation)


async def _gather(link: Link, calls: list[ReadRequest[Part, Any]]) -> list[Part]:
    gathered: list[Part] = []
    for call in calls:
        parts: list[Part] = []
        try:
            link.pool.give_back((await _begin(link, call, parts))[0])
        except AkinError as error:
            parts = await _gather(link, call.instead(error))
        gathered += parts
    return gathered


async def _stream(link: Link, calls: list[ReadRequest[Part, Any]]) -> AsyncGenerator[Part, None]:
    while calls:
        call = calls.pop(0)
        try:
            connection, id, reply = await _begin(link, call)
        except AkinError as error:
            calls[:0] = call.instead(error)
            continue
        try:
            while True:
                if (part := call.read(reply, connection.reply_memory)) is not None:
                    yield part
                if not reply.get("more"):
                    break
                reply = await connection.receive(id)
        except GeneratorExit:
            await _cancel(connection, id)
            raise
        finally:
            link.pool.give_back(connection)


def streamed(build: Callable[P, ReadRequest[Part, Any]]) -> Streaming[P, Part]:
    def operation(link: Link, /, *args: P.args, **kwargs: P.kwargs) -> AsyncGenerator[Part, None]:
        return _stream(link, [build(*args, **kwargs)])

    return _described_as(build, operation)


async def _cancel(connection: Connection, id: int) -> None:
    """Unlike closing the connection, this keeps its buffers."""
    try:
        if id in connection.pending:
            await connection.send({"op": "cancel", "request": id})
            await connection.settle()
    except AkinError:
        connection.close()


def _described_as(build: Callable[..., Any], operation: Whole) -> Whole:
    """Let help() show the builder's docstring and parameters, with `self` before them."""
    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    signature = inspect.Signature([first, *inspect.signature(build).parameters.values()])
    functools.update_wrapper(operation, build)  # type: ignore[arg-type]
    vars(operation)["__signature__"] = signature
    return operation
