"""The blocking client."""

from __future__ import annotations

import functools
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Mapping
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import _backups as backups
from . import _reads as reads
from . import _writes as writes
from ._base import RECONNECT_SECONDS, BaseClient, Path
from ._execute import streamed, whole
from ._pool import Link
from ._waiting import Waiter, finish
from .daemon import Daemon
from .results import Written

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")


def _method(
    operation: Callable[Concatenate[Link, P], R], adapt: Callable[[R], T]
) -> Callable[Concatenate[Client, P], T]:
    @functools.wraps(operation)
    def method(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return adapt(operation(self._link, *args, **kwargs))

    return method


def _iterate(parts: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while True:
            yield finish(parts.asend(None))
    except StopAsyncIteration:
        pass
    finally:
        finish(parts.aclose())


def _change(
    operation: Callable[Concatenate[writes.AsyncWrite, P], Coroutine[Any, Any, None]],
) -> Callable[Concatenate[Write, P], None]:
    @functools.wraps(operation)
    def method(self: Write, /, *args: P.args, **kwargs: P.kwargs) -> None:
        finish(operation(self._transaction, *args, **kwargs))

    return method


class Write:
    """Changes that take effect together when the `with` block ends, or on an exception never."""

    def __init__(self, transaction: writes.AsyncWrite) -> None:
        self._transaction = transaction

    add = _change(writes.AsyncWrite.add)
    update = _change(writes.AsyncWrite.update)
    delete = _change(writes.AsyncWrite.delete)
    _apply = _change(writes.AsyncWrite._apply)

    @property
    def result(self) -> Written | None:
        """What the write did, once it is committed."""
        return self._transaction.result

    def __enter__(self) -> Write:
        finish(self._transaction.__aenter__())
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        finish(self._transaction.__aexit__(kind, error, trace))


class Client(BaseClient):
    """A client of akind. Threads may share it, and it survives a fork and pickling."""

    _waiter = Waiter()
    _daemon: Daemon | None = None

    hello = _method(whole(reads.hello), finish)
    status = _method(whole(reads.status), finish)
    metrics = _method(whole(reads.metrics), finish)
    info = _method(whole(reads.info), finish)
    collections = _method(whole(reads.collections), finish)
    models = _method(whole(reads.models), finish)
    count = _method(whole(reads.count), finish)
    count_by = _method(whole(reads.count_by), finish)
    get = _method(whole(reads.get), finish)
    export = _method(whole(reads.export), finish)
    search = _method(whole(reads.search), finish)
    graph = _method(whole(reads.graph), finish)
    dedupe = _method(whole(reads.dedupe), finish)
    drop_list = _method(whole(reads.drop_list), finish)
    clusters = _method(whole(reads.clusters), finish)
    pairs = _method(whole(reads.pairs), finish)
    matrix = _method(whole(reads.matrix), finish)
    hopfield = _method(whole(reads.hopfield), finish)
    fuse = _method(whole(reads.fuse), finish)
    kernels = _method(whole(reads.kernels), finish)
    run = _method(whole(reads.run), finish)
    backup = _method(backups.backup, finish)
    backup_all = _method(backups.backup_all, finish)
    restore = _method(backups.restore, finish)

    iter_export = _method(streamed(reads.export), _iterate)
    iter_search = _method(streamed(reads.search), _iterate)
    iter_graph = _method(streamed(reads.graph), _iterate)
    iter_dedupe = _method(streamed(reads.dedupe), _iterate)
    iter_drop_list = _method(streamed(reads.drop_list), _iterate)
    iter_matrix = _method(streamed(reads.matrix), _iterate)

    create = _method(writes.create, finish)
    drop = _method(writes.drop, finish)
    rename = _method(writes.rename, finish)
    accept_loss = _method(writes.accept_loss, finish)
    add = _method(writes.add, finish)
    update = _method(writes.update, finish)
    delete = _method(writes.delete, finish)
    add_model = _method(writes.add_model, finish)
    drop_model = _method(writes.drop_model, finish)
    tune = _method(writes.tune, finish)
    write = _method(writes.write, Write)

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
