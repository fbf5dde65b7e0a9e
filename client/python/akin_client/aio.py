"""The client for asyncio. It has the blocking client's methods, as coroutines."""

from __future__ import annotations

import asyncio
import functools
import select
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import _backups as backups
from . import _reads as reads
from . import _writes as writes
from ._base import RECONNECT_SECONDS, BaseClient, Path
from ._execute import Operation, streamed, whole
from ._pool import Link
from ._waiting import Waiter, Watch
from ._writes import AsyncWrite

__all__ = ["AsyncClient", "AsyncWrite", "connect"]

P = ParamSpec("P")
T = TypeVar("T")

# Each call takes a connection. Streams and open writes do not count, or calls made inside them
# could wait for ever.
_MOST_CALLS_AT_ONCE = 128


class _Suspending(Waiter):
    blocks = False

    async def ready(self, watch: Watch, seconds: float | None) -> bool:
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[bool] = loop.create_future()

        def wake(is_ready: bool) -> None:
            if not outcome.done():
                outcome.set_result(is_ready)

        descriptor, reads = watch.descriptor, watch.event == select.POLLIN
        (loop.add_reader if reads else loop.add_writer)(descriptor, wake, True)
        timer = loop.call_later(seconds, wake, False) if seconds else None
        try:
            return await outcome
        finally:
            (loop.remove_reader if reads else loop.remove_writer)(descriptor)
            if timer:
                timer.cancel()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


def _method(
    operation: Operation[P, T],
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]]:
    @functools.wraps(operation)
    async def method(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        async with self._turns():
            return await operation(self._link, *args, **kwargs)

    return method


def _plain(
    operation: Callable[Concatenate[Link, P], T],
) -> Callable[Concatenate[AsyncClient, P], T]:
    @functools.wraps(operation)
    def method(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return operation(self._link, *args, **kwargs)

    return method


class AsyncClient(BaseClient):
    """A client of akind. Tasks may share it, and cancelling one stops the daemon's work for it."""

    _waiter = _Suspending()

    hello = _method(whole(reads.hello))
    status = _method(whole(reads.status))
    metrics = _method(whole(reads.metrics))
    info = _method(whole(reads.info))
    collections = _method(whole(reads.collections))
    models = _method(whole(reads.models))
    count = _method(whole(reads.count))
    count_by = _method(whole(reads.count_by))
    get = _method(whole(reads.get))
    export = _method(whole(reads.export))
    search = _method(whole(reads.search))
    graph = _method(whole(reads.graph))
    dedupe = _method(whole(reads.dedupe))
    drop_list = _method(whole(reads.drop_list))
    clusters = _method(whole(reads.clusters))
    pairs = _method(whole(reads.pairs))
    matrix = _method(whole(reads.matrix))
    hopfield = _method(whole(reads.hopfield))
    fuse = _method(whole(reads.fuse))
    kernels = _method(whole(reads.kernels))
    run = _method(whole(reads.run))
    backup = _method(backups.backup)
    backup_all = _method(backups.backup_all)
    restore = _method(backups.restore)

    iter_export = _plain(streamed(reads.export))
    iter_search = _plain(streamed(reads.search))
    iter_graph = _plain(streamed(reads.graph))
    iter_dedupe = _plain(streamed(reads.dedupe))
    iter_drop_list = _plain(streamed(reads.drop_list))
    iter_matrix = _plain(streamed(reads.matrix))

    create = _method(writes.create)
    drop = _method(writes.drop)
    rename = _method(writes.rename)
    accept_loss = _method(writes.accept_loss)
    add = _method(writes.add)
    update = _method(writes.update)
    delete = _method(writes.delete)
    add_model = _method(writes.add_model)
    drop_model = _method(writes.drop_model)
    tune = _method(writes.tune)
    write = _plain(writes.write)

    def _turns(self) -> asyncio.Semaphore:
        """A semaphore belongs to one event loop, and a client may outlive several."""
        loop, known = asyncio.get_running_loop(), self._link.pool.turns_by_loop
        if loop not in known:
            for old in list(known):
                if old.is_closed():
                    known.pop(old, None)
            known[loop] = asyncio.Semaphore(_MOST_CALLS_AT_ONCE)
        turns: asyncio.Semaphore = known[loop]
        return turns

    async def __aenter__(self) -> AsyncClient:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()


async def connect(
    socket: Path | None = None,
    *,
    timeout: float | None = None,
    reconnect: float = RECONNECT_SECONDS,
) -> AsyncClient:
    """Connect to akind: at `socket`, else $AKIN_SOCKET, else the user's, else the system's."""
    client = AsyncClient(socket, timeout=timeout, reconnect=reconnect)
    await client.hello()
    return client
