"""Which shard has a row, and which worker reaches a shard.

A shard is a collection whose name says all that there is to know of it, so nothing is kept but in
the daemons, and workers may come back in any order.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .._inputs import Ids, id_array_of
from .._tensors import Array
from ..errors import InvalidError, NotFoundError, UnavailableError
from ..results import Collection

_SHARD_NAME = re.compile(r"(?P<name>.+)\.(?P<mark>[0-9a-f]{8})\.(?P<number>\d+)-of-(?P<count>\d+)")


class MissingShardError(UnavailableError):
    """A part of the collection is out of reach, so there is no answer."""


def shard_of(ids: Ids, shards: int) -> Array:
    """Return each id's shard. Stored data depends on this, so it can never change."""
    given = id_array_of(ids, "ids")
    if given.dtype == object:
        digests = (hashlib.blake2b(id.encode(), digest_size=8).digest() for id in given)
        hashes = np.frombuffer(b"".join(digests), "<u8")
    else:  # SplitMix64's first output, for the id as its seed.
        hashes = given.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            hashes = (hashes ^ (hashes >> np.uint64(shift))) * np.uint64(factor)
    return (hashes % np.uint64(shards)).astype(np.int64)


def shard_name(name: str, mark: str, number: int, count: int) -> str:
    """The mark is random. It tells the shards of two collections that have had one name apart."""
    return f"{name}.{mark}.{number}-of-{count}"


@dataclass(frozen=True)
class Site:
    """A daemon, and a worker that reaches it."""

    worker: str  # Its address.
    socket: str
    timeout: float | None
    reconnect: float

    def __str__(self) -> str:
        return f"{self.socket} of worker {self.worker}"


@dataclass(frozen=True)
class Shard:
    site: Site
    about: Collection  # As of the survey.

    @property
    def name(self) -> str:
        return self.about.name


@dataclass(frozen=True)
class Survey:
    """What the workers' daemons hold, with each daemon once."""

    held: dict[Site, list[Collection]]
    faults: list[str]  # Of daemons that did not answer.
    unserved: dict[str, str]  # Why, by the collection's name.

    def names(self) -> list[str]:
        return sorted({parts["name"] for parts, _ in self._shards()})

    def found(self, name: str) -> list[Shard]:
        return [shard for parts, shard in self._shards() if parts["name"] == name]

    def complete(self, name: str) -> list[Shard]:
        """Return every shard once and in order, or raise."""
        found = [(parts, shard) for parts, shard in self._shards() if parts["name"] == name]
        causes = self.faults + [
            why
            for shard, why in self.unserved.items()
            if (parts := _SHARD_NAME.fullmatch(shard)) and parts["name"] == name
        ]
        if not found and self.held and not causes:
            raise NotFoundError(f'no daemon of the cluster has a shard of "{name}"')
        if not found:
            raise _missing(f'no shard of "{name}" is in reach', causes)

        by_number = {int(parts["number"]): shard for parts, shard in found}
        if len(by_number) < len(found) or len({parts["mark"] for parts, _ in found}) > 1:
            places = "; ".join(f"{shard.name} at {shard.site}" for _, shard in found)
            raise InvalidError(
                f'"{name}" has a shard twice, or shards of two collections of that name; drop the '
                f"stale ones from their daemons: {places}"
            )
        count = int(found[0][0]["count"])
        if absent := [str(number) for number in range(count) if number not in by_number]:
            raise _missing(f'"{name}" lacks shard {", ".join(absent)} of {count}', causes)
        return [by_number[number] for number in range(count)]

    def _shards(self) -> Iterator[tuple[re.Match[str], Shard]]:
        for site, collections in self.held.items():
            for about in collections:
                if parts := _SHARD_NAME.fullmatch(about.name):
                    yield parts, Shard(site, about)


def _missing(what: str, causes: Sequence[str]) -> MissingShardError:
    why = "; ".join(causes) or "no worker has a daemon that holds it"
    return MissingShardError(f"{what}: {why}", retryable=True)
