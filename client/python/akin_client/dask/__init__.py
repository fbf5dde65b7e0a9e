"""Collections that span several daemons, through the workers of a Dask cluster."""

from ._placement import MissingShardError, Shard, shard_of
from .cluster import Cluster

__all__ = ["Cluster", "MissingShardError", "Shard", "shard_of"]
