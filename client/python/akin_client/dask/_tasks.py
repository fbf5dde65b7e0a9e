"""What runs on the workers."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from .. import aio
from .._changes import Change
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
from ..results import Collection, Pairs, Results, Rows, Written
from ._placement import MissingShardError, Shard, Site

_SURVEY_SECONDS = 30.0
_ROWS_AT_ONCE = 10_000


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
    """The daemon counts only its own rows. "The row 7" names an id, as may quoted text."""
    found = re.match(r'(?:field "[^"]*")?[^"]*?(?<!the )\brow (\d+)', message)
    if not found or int(found[1]) >= len(rows):
        return message
    return f"{message[: found.start(1)]}{rows[int(found[1])]}{message[found.end(1) :]}"


def _rehearse(akin: Client, shard: Shard, changes: Sequence[Change]) -> None:
    """Raise what the commit of these changes would raise, and change nothing.

    The daemon compares an update, or rows that leave out a field, with the stored rows only at the
    commit. So this commits a write that has the changes, and after them one that always fails.
    """
    last = changes[-1]
    ids = last.labels.get("ids", ["0" if shard.about.ids == "string" else 0])
    if last.op == "update":
        if last.rows:
            akin.get(shard.name, ids, vectors=False, attributes=False)
    elif not 0 < len(last.tensors) < len(shard.about.fields):
        return
    with contextlib.suppress(NotFoundError), akin.write(shard.name) as write:
        for change in changes:
            write._apply(change)
        write.delete(ids[:1])
        write.update(ids[:1], {})


def stage(shard: Shard, changes: Sequence[Change], rows: Array) -> Write:
    """Return an open write. If Dask releases it, its connection closes, which aborts it.

    `rows` are the places of the shard's rows among the caller's.
    """
    with _reaching(shard) as akin, contextlib.ExitStack() as on_failure:
        write = on_failure.enter_context(akin.write(shard.name))
        try:
            if changes:
                _rehearse(akin, shard, changes)
            for change in changes:
                write._apply(change)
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


def block(shard: Shard, start: int, stop: int, ids: Array) -> Rows:
    """Return the vectors of those rows, less any that have been deleted since."""
    with _reaching(shard) as akin:
        return akin.export(shard.name, only=ids[start:stop], attributes=False)


def pairs_with(shard: Shard, options: dict[str, Any], rows: Rows) -> Pairs:
    """Find the pairs between another shard's rows and this one's."""
    present = rows.present
    with _reaching(shard) as akin:
        found = akin.search(
            shard.name, rows.vectors, present=present, field_scores=bool(present), **options
        )
        queries = np.repeat(np.arange(len(rows)), found.counts)
        kept: Array | slice = slice(None)
        if present:
            kept = _have_matching_fields(akin, shard, options["weights"], present, queries, found)
    return Pairs(rows.ids[queries[kept]], found.ids[kept], found.scores[kept])


def _have_matching_fields(
    akin: Client,
    shard: Shard,
    weights: Mapping[str, float] | None,
    present: dict[str, Array],
    queries: Array,
    found: Results,
) -> Array:
    """A pair must share a field and have the same l2 fields. A search asks less of a hit."""
    assert found.field_scores is not None
    fields = shard.about.fields
    have_weight = np.array([(weights or {}).get(field.name, 1) > 0 for field in fields])
    are_matching = np.asarray(~np.isnan(found.field_scores[:, have_weight]).all(axis=1))
    for field in compress(fields, have_weight):
        if field.metric == "l2":
            doubtful = np.flatnonzero(are_matching & ~present[field.name][queries])
            ids, places = np.unique(found.ids[doubtful], return_inverse=True)
            has_field = [np.empty(0, bool)]
            for start in range(0, len(ids), _ROWS_AT_ONCE):
                hits = akin.get(shard.name, ids[start : start + _ROWS_AT_ONCE], attributes=False)
                assert hits.present is not None
                has_field.append(hits.present[field.name])
            are_matching[doubtful] = ~np.concatenate(has_field)[places]
    return are_matching
