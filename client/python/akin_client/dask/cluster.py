"""The calls of a cluster."""

from __future__ import annotations

import contextlib
import dataclasses
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from .. import _changes as changes
from .. import _reads as reads
from .._attributes import to_json
from .._base import RECONNECT_SECONDS
from .._chain import Chain
from .._changes import Change
from .._inputs import Attributes, Ids, Vectors, Where, id_array_of
from .._pool import checked_timeout
from .._reads import Weights, query_filter
from ..errors import AkinError, ExistsError, InvalidError, UnavailableError
from ..results import Collection, Counts, Pairs, Results, Rows, Written, _join_members
from . import _merging as merging
from . import _tasks as tasks
from ._arguments import (
    at_least,
    check_id_kind,
    each_without_itself,
    id_kind,
    places_of,
    plain_filter,
    plain_queries,
)
from ._dedupe import near_pairs
from ._fanout import Fanout
from ._hits import best_hits, wanted_hits
from ._placement import MissingShardError, Shard, Site, Survey, shard_name

P = ParamSpec("P")
T = TypeVar("T")
Options = dict[str, Any]


def _typed_as(
    build: Callable[P, Any],
) -> Callable[[Callable[..., T]], Callable[Concatenate[Cluster, P], T]]:
    """Have type checkers give a method that passes its options on the parameters of `build`."""
    return lambda method: method


class Cluster:
    """The daemons that the workers of a blocking `distributed.Client` reach.

    Each worker uses its usual socket, or the one that `socket` returns for its name. `timeout` and
    `reconnect` are those of the workers' clients. Threads may share a cluster.
    """

    def __init__(
        self,
        dask: Any,
        socket: Callable[[Any], str] | None = None,
        *,
        timeout: float | None = None,
        reconnect: float = RECONNECT_SECONDS,
    ) -> None:
        self._dask = dask
        self._socket = socket
        self._patience = checked_timeout(timeout), reconnect
        self._known: dict[str, list[Shard]] = {}

    def create(
        self, name: str, dim: int | None = None, *, shards: int | None = None, **options: Any
    ) -> Collection:
        """Make a collection, by default with a shard on each daemon. See `Client.create`."""
        survey = self._survey()
        if survey.faults or not survey.held:
            why = "; ".join(survey.faults) or "the cluster has no workers"
            raise UnavailableError(f"create needs every worker's daemon: {why}", retryable=True)
        if survey.found(name):
            raise ExistsError(f'the cluster has shards of "{name}" already')
        count = len(survey.held) if shards is None else shards
        if count < 1:
            raise InvalidError(f"shards is {count}, but must be at least 1")
        sites = sorted(survey.held, key=lambda site: sum(c.bytes for c in survey.held[site]))
        mark = secrets.token_hex(4)
        planned = [(sites[n % len(sites)], shard_name(name, mark, n, count)) for n in range(count)]
        with Fanout(self._dask) as fanout:
            made = [
                fanout.submit(site, tasks.create, site, own, options | {"dim": dim})
                for site, own in planned
            ]
            failures = list(filter(None, fanout.results(made)))
        if failures:
            self._drop([s for s in self._survey().found(name) if f".{mark}." in s.name])
            raise failures[0]
        return self.info(name)

    def drop(self, name: str, *, incomplete_ok: bool = False) -> None:
        """Remove a collection; with `incomplete_ok`, whichever of its shards are in reach."""
        self._drop(self._survey().found(name) if incomplete_ok else self._locate(name))

    def names(self) -> list[str]:
        """Name every collection of which a shard is in reach."""
        return self._survey().names()

    def shards(self, name: str) -> list[Shard]:
        """Return the shards: each one's description `about`, and its `site`."""
        return self._locate(name)

    def info(self, name: str, *, attributes: bool = False) -> Collection:
        """Describe a collection as a whole."""
        parts = [shard.about for shard in self._locate(name)]
        sizes = ("rows", "segments", "bytes", "host_bytes")
        sums: Options = {size: sum(getattr(part, size) for part in parts) for size in sizes}
        if attributes:
            listed = self._read(name, lambda s: self._ask_all(s, "info", {"attributes": True}))
            sums["attributes"] = merging.attributes_of(listed)
            sums["more_attributes"] = any(part.more_attributes for part in listed)
        next_id = max(part.next_id for part in parts)
        return dataclasses.replace(parts[0], name=name, ids=id_kind(parts), next_id=next_id, **sums)

    def add(
        self,
        name: str,
        vectors: Vectors,
        ids: Ids,
        attributes: Attributes = None,
        *,
        present: Mapping[str, Any] | None = None,
        replace_where: Where | None = None,
    ) -> Written:
        """Add rows, or replace those with the same ids. If any is refused, none is stored."""
        if ids is None or isinstance(vectors, Chain):
            raise InvalidError("a cluster needs the rows' ids, and takes no chain: run it first")
        change = changes.addition(vectors, ids, attributes, present)
        if not change.rows and replace_where is not None:  # A shard cannot tell.
            raise InvalidError("there are no rows to add, so replace_where would only delete")
        return self._write(name, change, replace_where)

    def update(
        self,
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
        """Change rows' attributes or vectors, as `Client.update` does."""
        change = changes.alteration(ids, attributes, replace, where, set, vectors, present)
        return self._write(name, change)

    def delete(self, name: str, ids: Ids | None = None, *, where: Where | None = None) -> Written:
        """Delete rows by their ids, of which unknown ones are ignored, or by a filter."""
        return self._write(name, changes.deletion(ids, where))

    @_typed_as(reads.count)
    def count(self, name: str, **filter: Any) -> int:
        """Count the rows that pass the filter."""
        options = plain_filter(**filter)
        counts: list[int] = self._read(name, lambda shards: self._ask_all(shards, "count", options))
        return sum(counts)

    @_typed_as(reads.count_by)
    def count_by(self, name: str, by: str, *, limit: int | None = None, **filter: Any) -> Counts:
        """Count the rows with each value of an attribute, as `Client.count_by` does."""
        options = plain_filter(**filter) | {"by": by}  # A shard's rare value may be a frequent one.
        limit = None if limit is None else at_least(1, limit, "limit")
        parts = self._read(name, lambda shards: self._ask_all(shards, "count_by", options))
        return merging.counts(parts, by, limit)

    @_typed_as(reads.export)
    def export(self, name: str, **options: Any) -> Rows:
        """Return rows as `Client.export` does. Ties go to the lower shard, then the earlier row."""
        offset, limit = (
            at_least(0, options.pop("offset", None) or 0, "offset"),
            options.get("limit"),
        )
        options |= plain_filter(*map(options.get, ("where", "only", "exclude")))
        options["limit"] = end = None if limit is None else offset + at_least(1, limit, "limit")
        parts = self._read(name, lambda shards: self._export_all(shards, options))
        order = options.get("order_by"), options.get("descending", False)
        return merging.page(parts, *order, slice(offset, end))

    @_typed_as(reads.get)
    def get(self, name: str, ids: Ids, **options: Any) -> Rows:
        """Return rows in the order of `ids`, as `Client.get` does."""
        wanted = id_array_of(ids, "ids")

        def fetch(shards: list[Shard]) -> Rows:
            places = places_of(wanted, len(shards))
            with Fanout(self._dask) as fanout:
                parts = [
                    fanout.submit(s.site, tasks.call, s, "get", options | {"ids": wanted[rows]})
                    for s, rows in zip(shards, places, strict=True)
                ]
                return merging.rows_in_order(fanout.results(parts), wanted.tolist())

        found = self._read(name, fetch)
        return found._asked_for(wanted.tolist()) if options.get("skip_unknown") else found

    @_typed_as(reads.search)
    def search(
        self, name: str, queries: Vectors = None, k: int | None = None, **options: Any
    ) -> Results:
        """Search as `Client.search` does. Of equal scores, that of the lower shard comes first."""
        ids, present, filters = (options.pop(key, None) for key in ("ids", "present", "filters"))
        if (queries is None) == (ids is None):
            raise InvalidError("search needs either queries or ids")
        filters = None if filters is None else list(map(query_filter, filters))
        if ids is not None:
            return self._search_by_id(name, id_array_of(ids, "ids").tolist(), k, filters, options)
        if options.get("skip_unknown"):
            raise InvalidError("skip_unknown goes with ids")
        wanted = wanted_hits(k, options)
        queries, present, size = plain_queries(queries, present)
        options |= plain_filter(*map(options.get, ("where", "only", "exclude")))
        options |= {"queries": queries, "present": present, "filters": filters}
        options |= {"k": wanted.end, "offset": None}

        def find(shards: list[Shard]) -> Results:
            return best_hits(
                lambda changes: self._ask_all(shards, "search", options | changes, size),
                shards[0].about.metric == "l2",
                wanted,
                filters,
            )

        return self._read(name, find)

    def _search_by_id(
        self, name: str, ids: list[Any], k: int | None, filters: list[Any] | None, options: Options
    ) -> Results:
        filters = each_without_itself(ids, filters)
        skips = options.pop("skip_unknown", False)
        stored = self.get(name, ids, attributes=False, skip_unknown=skips)
        skipped = set(stored.skipped or ())
        known = [place for place, id in enumerate(ids) if id not in skipped]
        options |= {"present": stored.present, "filters": [filters[place] for place in known]}
        results: Results = self.search(name, stored.vectors, k, **options)
        counts = np.zeros(len(ids), np.int64)
        counts[known] = results.counts
        return dataclasses.replace(results, counts=counts, skipped=stored.skipped)

    @_typed_as(reads.dedupe)
    def iter_dedupe(
        self, name: str, threshold: float, *, weights: Weights | None = None, **filter: Any
    ) -> Iterator[Pairs]:
        """Yield every pair of rows that reaches the threshold, once, with the lesser id in `a`."""
        scoring = {"threshold": threshold, "weights": weights}
        shards = self._locate(name)
        with Fanout(self._dask) as fanout:
            for pairs in near_pairs(fanout, shards, scoring, plain_filter(**filter)):
                yield merging.lesser_first(pairs)

    @_typed_as(reads.dedupe)
    def dedupe(self, name: str, threshold: float, **options: Any) -> Pairs:
        """Return all that `iter_dedupe` yields."""
        return _join_members(list(self.iter_dedupe(name, threshold, **options)))

    @_typed_as(reads.drop_list)
    def drop_list(self, name: str, threshold: float, **options: Any) -> Pairs:
        """Find the rows to delete, as `Client.drop_list` does, but in the order of their ids."""
        return merging.drop_list(self.dedupe(name, threshold, **options))

    def _survey(self) -> Survey:
        survey, seen = Survey({}, [], {}), set()
        reports = self._dask.run(tasks.report, self._socket, on_error="return")
        for worker, report in reports.items():
            if isinstance(report, BaseException):
                survey.faults.append(f"worker {worker}: {report}")
            elif report.identity not in seen:
                seen.add(report.identity)
                survey.held[Site(worker, report.socket, *self._patience)] = report.collections
                survey.unserved.update(report.unserved)
        return survey

    def _locate(self, name: str) -> list[Shard]:
        self._known.pop(name, None)
        self._known[name] = shards = self._survey().complete(name)
        return shards

    def _read(self, name: str, read: Callable[[list[Shard]], T]) -> T:
        """Shards are mostly where they were. If one is not, it may have another worker by now."""
        if known := self._known.get(name):
            with contextlib.suppress(MissingShardError):
                return read(known)
        return read(self._locate(name))

    def _ask_all(
        self, shards: Sequence[Shard], method: str, options: Options, size: int = 0
    ) -> list[Any]:
        with Fanout(self._dask) as fanout:
            return fanout.results(
                [fanout.submit(s.site, tasks.call, s, method, options, size=size) for s in shards]
            )

    def _export_all(self, shards: Sequence[Shard], options: Options) -> list[Rows]:
        """A daemon refuses to order by a path that it lacks, but other shards may have that."""
        lacking = [False] * len(shards)
        if (path := options.get("order_by")) and path not in ("id", "_id"):
            counts = self._ask_all(shards, "count", {"where": {path: {"$exists": True}}})
            lacking = [any(counts) and not count for count in counts]
        unordered = options | {"order_by": None, "descending": False}
        with Fanout(self._dask) as fanout:
            parts = fanout.results(
                [
                    fanout.submit(s.site, tasks.call, s, "export", unordered if lacks else options)
                    for s, lacks in zip(shards, lacking, strict=True)
                ]
            )
        return [
            dataclasses.replace(part, order_values=[None] * len(part)) if lacks else part
            for part, lacks in zip(parts, lacking, strict=True)
        ]

    def _drop(self, shards: Sequence[Shard]) -> None:
        self._ask_all(shards, "drop", {"missing_ok": True})

    def _write(self, name: str, change: Change, delete_where: Where | None = None) -> Written:
        """Every shard takes its rows of the change into an open write, before any commits."""
        ids = id_array_of(change.labels.get("ids", []), "ids")
        labels = to_json(change.labels | {"ids": None}) | {"ids": ids}
        shards = self._locate(name)
        check_id_kind(name, (shard.about for shard in shards), ids)
        first = [] if delete_where is None else [changes.deletion(None, delete_where)]
        if "where" in change.options:  # Such a change has no rows, and goes to every shard.
            first.append(change)
        share = (sum(tensor.nbytes for tensor in change.tensors) + 2 * ids.nbytes) // len(shards)
        with Fanout(self._dask) as fanout:
            staged = []
            for shard, rows in zip(shards, places_of(ids, len(shards)), strict=True):
                columns = merging.take(labels, rows), merging.take(change.vectors, rows)
                own = [Change(change.op, len(rows), *columns, change.options)] if len(rows) else []
                staged.append(
                    fanout.submit(shard.site, tasks.stage, shard, first + own, rows, size=share)
                )
            writes = list(zip(shards, staged, strict=True))
            fanout.results([fanout.submit(s.site, tasks.confirm, after=w) for s, w in writes])
            try:
                commits = [fanout.submit(s.site, tasks.commit, s, after=w) for s, w in writes]
                return merging.total(fanout.results(commits))
            except AkinError as error:
                doubt = "other shards may have stored their part, so mend that and repeat the call"
                raise type(error)(f"{error}; {doubt}") from None
