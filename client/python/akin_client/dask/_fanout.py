"""Tasks that are tied to workers."""

from __future__ import annotations

import functools
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import Any

from ._placement import MissingShardError, Site

_CHECK_SECONDS = 0.5
_MOST_GRAPH_BYTES = 1 << 20  # The scheduler keeps a task's arguments, so more is scattered.


def _run(job: Callable[..., Any], *inputs: Any) -> Any:
    return job(*inputs)


class Fanout:
    """The tasks of one call. Leaving its `with` block gives up those that are unfinished."""

    def __init__(self, dask: Any) -> None:
        self._dask = dask
        self._workers: set[str] = set()
        self._futures: set[Any] = set()
        self._gatherer = ThreadPoolExecutor(1)

    def submit(
        self,
        site: Site,
        task: Callable[..., Any],
        *arguments: Any,
        after: Any = None,
        size: int = 0,
    ) -> Any:
        """Run a task there. `after` is a future, whose result becomes its last argument."""
        self._workers.add(site.worker)
        # Dask would search bare arguments for keys and tasks, and so change users' attributes.
        job: Any = functools.partial(task, *arguments)
        if size > _MOST_GRAPH_BYTES:
            try:
                (job,) = self._dask.scatter([job], workers=[site.worker], hash=False)
            except (OSError, KeyError):
                raise _lost(site.worker) from None
        inputs = () if after is None else (after,)
        key = f"akin_{task.__name__}-{uuid.uuid4().hex}"
        future = self._dask.submit(_run, job, *inputs, key=key, workers=[site.worker])
        self._futures.add(future)
        return future

    def results(self, futures: Sequence[Any]) -> list[Any]:
        """Dask would wait for ever for a task whose worker has gone, so this looks out for that."""
        gathered = self._gatherer.submit(self._dask.gather, futures)
        while not wait([gathered], _CHECK_SECONDS).done:
            self._check_workers()
        try:
            results = list(gathered.result())
        except CancelledError:  # As when scattered data has gone with its worker.
            self._check_workers()
            raise
        self.release(futures)
        return results

    def release(self, futures: Sequence[Any]) -> None:
        for future in futures:
            self._futures.discard(future)
            future.release()

    def _check_workers(self) -> None:
        if gone := self._workers - set(self._dask.nthreads()):
            raise _lost(min(gone)) from None

    def __enter__(self) -> Fanout:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        if kind and self._futures:
            self._dask.cancel(list(self._futures))
        self.release(list(self._futures))
        self._gatherer.shutdown(wait=False)


def _lost(worker: str) -> MissingShardError:
    return MissingShardError(f"lost the worker {worker}, and with it a shard", retryable=True)
