"""What runs on the workers."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from .. import aio
from .._inputs import encode
from .._tensors import Array
from ..blocking import Client, Write
from ..errors import (
    AkinError,
    DamagedError,
    InvalidError,
    LimitError,
    NotFoundError,
    UnavailableError,
)
from ..results import Collection, Pairs, Rows, Written
from ._placement import MissingShardError, Shard, Site

Change = tuple[str, dict[str, Any]]  # A method of `Write`, and its arguments.

_SURVEY_SECONDS = 30.0
_MOST_KEYS, _MOST_BYTES = 1024, 1 << 20  # Of a row's attributes.


@dataclass
class Report:
    socket: str
    identity: object  # The same for all workers that share the daemon, from any container.
    collections: list[Collection]
    unserved: dict[str, str]


async def report(socket_of: Callable[[Any], str] | None, dask_worker: Any) -> Report:
    """This runs in the worker's event loop, so it needs no free thread."""
    socket = socket_of(dask_worker.name) if socket_of else None
    async with aio.AsyncClient(socket, timeout=_SURVEY_SECONDS) as akin:
        status, collections = await akin.status(), await akin.collections()
    file, boot = os.stat(akin.socket), Path("/proc/sys/kernel/random/boot_id").read_text()
    unserved = {each["name"]: each["message"] for each in status["unserved"]}
    return Report(akin.socket, (boot, file.st_dev, file.st_ino), collections, unserved)


@functools.lru_cache(maxsize=64)
def client_of(site: Site) -> Client:
    return Client(site.socket, timeout=site.timeout, reconnect=site.reconnect)


@contextlib.contextmanager
def _reaching(shard: Shard) -> Iterator[Client]:
    """Tell a shard that has gone from a request that is wrong."""
    akin = client_of(shard.site)
    try:
        yield akin
    except (NotFoundError, UnavailableError, DamagedError) as error:
        if isinstance(error, NotFoundError) and shard.name in [c.name for c in akin.collections()]:
            raise
        lost = f"lost {shard.name} at {shard.site}: {error}"
        raise MissingShardError(lost, retryable=True) from None


def call(shard: Shard, method: str, options: dict[str, Any]) -> Any:
    with _reaching(shard) as akin:
        return getattr(akin, method)(shard.name, **options)


def create(site: Site, name: str, options: dict[str, Any]) -> Exception | None:
    """Return a failure, so that the caller waits for all shards before it removes them."""
    try:
        client_of(site).create(name, **options)
    except (AkinError, TypeError) as error:
        return error
    return None


def _renumbered(message: str, rows: Array) -> str:
    """The daemon counts only its own rows. What follows a quote may be the caller's text."""
    found = re.match(r'(?:field "[^"]*")?[^"]*?\brow (\d+)', message)
    if not found or int(found[1]) >= len(rows):
        return message
    return f"{message[: found.start(1)]}{rows[int(found[1])]}{message[found.end(1) :]}"


def _rehearse_update(akin: Client, name: str, ids: Array, attributes: Any, replace: bool) -> None:
    """The daemon looks for the ids, and merges the attributes, only at the commit."""
    stored = akin.get(name, ids, vectors=False, attributes=not replace)
    if stored.attributes is None:
        return
    merged: dict[Any, dict[str, Any]] = {}  # An id may come twice.
    patches = msgpack.unpackb(msgpack.packb(attributes, default=encode))
    for row, (id, old) in enumerate(zip(ids.tolist(), stored.attributes, strict=True)):
        patch = patches[row] or {}
        merged[id] = new = {k: v for k, v in merged.get(id, old or {}).items() if k not in patch}
        new |= {key: value for key, value in patch.items() if value is not None}
        # The daemon gives a merged map a head of three bytes, where one may do.
        size = len(msgpack.packb(new)) + (2 if len(new) < 16 else 0)
        if len(new) > _MOST_KEYS or size > _MOST_BYTES:
            raise LimitError(
                f"the attributes of row {row} would have {len(new)} keys in {size} bytes, but may "
                f"have at most {_MOST_KEYS} keys in {_MOST_BYTES}"
            )


def stage(shard: Shard, changes: Sequence[Change], rows: Array) -> Write:
    """Return an open write. If Dask releases it, its connection closes, which aborts it.

    `rows` are the places of the shard's rows among the caller's.
    """
    with _reaching(shard) as akin, contextlib.ExitStack() as on_failure:
        write = on_failure.enter_context(akin.write(shard.name))
        try:
            for method, options in changes:
                getattr(write, method)(**options)
                if method == "update":
                    _rehearse_update(akin, shard.name, **options)
        except (InvalidError, LimitError) as error:
            message = f"{shard.name} refuses: {_renumbered(str(error), rows)}"
            raise type(error)(message, retryable=error.retryable) from None
        on_failure.pop_all()
        return write


def confirm(write: Write) -> None:
    """An open write cannot leave its worker, so the caller waits for this instead."""


def commit(shard: Shard, write: Write) -> Written | None:
    with _reaching(shard):
        write.__exit__(None, None, None)
        return write.result


def list_ids(shard: Shard, options: dict[str, Any]) -> Array:
    with _reaching(shard) as akin:
        return akin.export(shard.name, vectors=False, attributes=False, **options).ids


def length(ids: Array) -> int:
    return len(ids)


def block(shard: Shard, start: int, stop: int, ids: Array) -> Rows:
    """Return the vectors of those rows, less any that have been deleted since."""
    with _reaching(shard) as akin:
        return akin.export(shard.name, only=ids[start:stop], attributes=False)


def pairs_with(shard: Shard, options: dict[str, Any], rows: Rows) -> Pairs:
    """Find the pairs between another shard's rows and this one's."""
    with _reaching(shard) as akin:
        found = akin.search(shard.name, rows.vectors, present=rows.present, **options)
    own: Array = np.repeat(rows.ids, found.counts)
    return Pairs(own, found.ids, found.scores)
