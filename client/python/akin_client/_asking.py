"""Putting a question to the daemon, for its whole answer or for its parts as they come.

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
from .errors import LOSSES, AkinError

P = ParamSpec("P")
Part = TypeVar("Part")
Whole = TypeVar("Whole")

Operation = Callable[Concatenate[Link, P], Coroutine[Any, Any, Whole]]
Streaming = Callable[Concatenate[Link, P], AsyncGenerator[Part, None]]


@dataclass(slots=True)
class Question(Generic[Part, Whole]):
    """A request that changes nothing, and how to read its answer."""

    request: Message
    read: Callable[[Message, mmap | None], Part | None]  # None for a part that holds no results.
    join: Callable[[list[Part]], Whole]
    tensors: Sequence[Tensor] = ()
    reply_bytes: int = 0


def message(op: str, **keys: Any) -> Message:
    """Keys that are None are left out, since an older daemon would refuse even those."""
    request = {"op": op}
    for key, value in keys.items():
        if value is not None:
            request[key] = value
    return request


async def _begin(link: Link, question: Question[Any, Any]) -> tuple[Connection, int, Message]:
    """Return the first part of the answer. If the daemon is lost before that, ask once more.

    A chain is sent only once, since a module in it may be what brought the GPU down.
    """
    pool, timeout = link
    size = question.reply_bytes
    for tensor in question.tensors:
        size += tensor.values.nbytes
    has_chain = "chain" in question.request
    idle = None if has_chain else pool.take_idle(timeout)
    connection = idle or await pool.take(timeout, patient=True)
    for is_last_try in (has_chain, True):
        try:
            if size > INLINE_BYTES:
                await connection.share(question.request, question.tensors, question.reply_bytes)
            id = await connection.send(question.request)
            return connection, id, await connection.receive(id)
        except LOSSES:
            connection.close()
            if is_last_try:
                raise
        except BaseException:
            pool.give_back(connection)
            raise
        connection = await pool.take(timeout, patient=True)
    raise AssertionError("the last try raises")


def whole(pose: Callable[P, Question[Any, Whole]]) -> Operation[P, Whole]:
    async def operation(link: Link, /, *args: P.args, **kwargs: P.kwargs) -> Whole:
        question = pose(*args, **kwargs)
        connection, id, reply = await _begin(link, question)
        try:
            parts = []
            while True:
                if (part := question.read(reply, connection.reply_memory)) is not None:
                    parts.append(part)
                if not reply.get("more"):
                    return question.join(parts)
                reply = await connection.receive(id)
        finally:
            link.pool.give_back(connection)

    return _described_as(pose, operation)


def streamed(pose: Callable[P, Question[Part, Any]]) -> Streaming[P, Part]:
    async def stream(link: Link, question: Question[Part, Any]) -> AsyncGenerator[Part, None]:
        connection, id, reply = await _begin(link, question)
        try:
            while True:
                if (part := question.read(reply, connection.reply_memory)) is not None:
                    yield part
                if not reply.get("more"):
                    return
                reply = await connection.receive(id)
        except GeneratorExit:
            await _cancel(connection, id)
            raise
        finally:
            link.pool.give_back(connection)

    def operation(link: Link, /, *args: P.args, **kwargs: P.kwargs) -> AsyncGenerator[Part, None]:
        return stream(link, pose(*args, **kwargs))

    return _described_as(pose, operation)


async def _cancel(connection: Connection, id: int) -> None:
    """Unlike closing the connection, this keeps its buffers."""
    try:
        if id in connection.pending:
            await connection.send({"op": "cancel", "request": id})
            await connection.settle()
    except AkinError:
        connection.close()


def _described_as(pose: Callable[..., Any], operation: Whole) -> Whole:
    """Let help() show the question's words and parameters, after that for the link."""
    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    signature = inspect.Signature([first, *inspect.signature(pose).parameters.values()])
    functools.update_wrapper(operation, pose)  # type: ignore[arg-type]
    vars(operation)["__signature__"] = signature
    return operation
