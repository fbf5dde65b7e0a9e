"""The blocking client."""

from __future__ import annotations

import functools
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Mapping
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import _reads as reads
from . import _writes as writes
from ._base import RECONNECT_SECONDS, BaseClient, Path
from ._execute import Operation, Streaming, streamed, whole
from ._pool import Link
from ._waiting import Blocking, finish
from .daemon import Daemon
from .results import Written

P = ParamSpec("P")
T = TypeVar("T")


def _method(operation: Operation[P, T]) -> Callable[Concatenate[Client, P], T]:
    @functools.wraps(operation)
    def method(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return finish(operation(self._link, *args, **kwargs))

    return method


def _iterate(parts: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while True:
            yield finish(parts.asend(None))
    except StopAsyncIteration:
        pass
    finally:
        finish(parts.aclose())


def _iterator(
    operation: Streaming[P, T],
) -> Callable[Concatenate[Client, P], Generator[T, None, None]]:
    @functools.wraps(operation)
    def method(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        return _iterate(operation(self._link, *args, **kwargs))

    return method


def _change(
    operation: Callable[Concatenate[writes.Transaction, P], Coroutine[Any, Any, None]],
) -> Callable[Concatenate[Write, P], None]:
    @functools.wraps(operation)
    def method(self: Write, /, *args: P.args, **kwargs: P.kwargs) -> None:
        finish(operation(self._transaction, *args, **kwargs))

    return method


def _opener(
    operation: Callable[Concatenate[Link, P], writes.Transaction],
) -> Callable[Concatenate[Client, P], Write]:
    @functools.wraps(operation)
    def method(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> Write:
        return Write(operation(self._link, *args, **kwargs))

    return method


class Write:
    """Changes that take effect together when the `with` block ends, or on an exception never."""

    def __init__(self, transaction: writes.Transaction) -> None:
        self._transaction = transaction

    add = _change(writes.Transaction.add)
    update = _change(writes.Transaction.update)
    delete = _change(writes.Transaction.delete)

    @property
    def result(self) -> Written | None:
        """What the write did, once it is committed."""
        return self._transaction.result

    def __enter__(self) -> Write:
        finish(self._transaction.begin())
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        finish(self._transaction.end(error))


class Client(BaseClient):
    """A client of akind. Threads may share it, and it survives a fork and pickling."""

    _waiter = Blocking()
    _daemon: Daemon | None = None

    hello = _method(whole(reads.hello))
    status = _method(whole(reads.status))
    metrics = _method(whole(reads.metrics))
    info = _method(whole(reads.info))
    collections = _method(whole(reads.collections))
    models = _method(whole(reads.models))
    count = _method(whole(reads.count))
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

    iter_export = _iterator(streamed(reads.export))
    iter_search = _iterator(streamed(reads.search))
    iter_graph = _iterator(streamed(reads.graph))
    iter_dedupe = _iterator(streamed(reads.dedupe))
    iter_drop_list = _iterator(streamed(reads.drop_list))
    iter_matrix = _iterator(streamed(reads.matrix))

    create = _method(writes.create)
    drop = _method(writes.drop)
    accept_loss = _method(writes.accept_loss)
    add = _method(writes.add)
    update = _method(writes.update)
    delete = _method(writes.delete)
    add_model = _method(writes.add_model)
    drop_model = _method(writes.drop_model)
    tune = _method(writes.tune)
    write = _opener(writes.write)

    def close(self) -> None:
        """Close its connections, and stop the daemon if `start` made one for it."""
        super().close()
        if self._daemon:
            self._daemon.stop()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def connect(
    socket: Path | None = None,
    *,
    timeout: float | None = None,
    reconnect: float = RECONNECT_SECONDS,
) -> Client:
    """Connect to akind: at `socket`, else $AKIN_SOCKET, else the user's, else the system's."""
    client = Client(socket, timeout=timeout, reconnect=reconnect)
    client.hello()
    return client


def start(
    data_dir: Path | None = None,
    *,
    backend: str = "auto",
    settings: Mapping[str, object] | None = None,
    akind: Path | None = None,
    timeout: float | None = None,
) -> Client:
    """Start a private daemon, which ends with the client or with this process. See `Daemon`."""
    daemon = Daemon(data_dir, backend=backend, settings=settings, akind=akind)
    client = connect(daemon.socket, timeout=timeout, reconnect=0)
    client._daemon = daemon
    return client
