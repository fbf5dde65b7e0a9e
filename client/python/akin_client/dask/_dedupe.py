"""All near pairs of a collection that has shards.

A daemon finds the pairs within its shard. For those between two shards, the rows of one travel to
the other's worker in blocks, and are the queries of a range search there.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from ..results import Pairs
from . import _tasks as tasks
from ._fanout import Fanout
from ._placement import Shard

BLOCK_BYTES = 64 << 20
_MOST_BLOCK_ROWS = 500_000  # A request holds about a million values.


def partners(number: int, count: int) -> list[int]:
    """Each pair of shards meets once, and each shard sends to about half of the others."""
    steps = (count - 1) // 2 + (count % 2 == 0 and number < count // 2)
    return [(number + step) % count for step in range(1, steps + 1)]


def near_pairs(
    fanout: Fanout, shards: Sequence[Shard], scoring: dict[str, Any], filter: dict[str, Any]
) -> Iterator[Pairs]:
    """Blocks go in rounds, so a worker holds at most one from each shard."""
    options = scoring | filter
    listed = [fanout.submit(shard.site, tasks.list_ids, shard, filter) for shard in shards]
    counts = fanout.results(
        [fanout.submit(s.site, len, after=i) for s, i in zip(shards, listed, strict=True)]
    )
    yield from fanout.results(
        [fanout.submit(shard.site, tasks.call, shard, "dedupe", options) for shard in shards]
    )
    rows = min(max(BLOCK_BYTES // (4 * shards[0].about.dim), 1), _MOST_BLOCK_ROWS)
    for start in range(0, max(counts), rows):
        blocks, searches = [], []
        for number, (shard, ids, count) in enumerate(zip(shards, listed, counts, strict=True)):
            others = [shards[other] for other in partners(number, len(shards))]
            if start < count and others:
                block = fanout.submit(
                    shard.site, tasks.block, shard, start, start + rows, after=ids
                )
                blocks.append(block)
                for other in others:
                    searches.append(
                        fanout.submit(other.site, tasks.pairs_with, other, options, after=block)
                    )
        yield from fanout.results(searches)
        fanout.release(blocks)
