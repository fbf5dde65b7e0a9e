"""FAISS's squared L2 distances.

The daemon's score is the root, rounded to float32, and squaring that misses by a bit or two: 2
comes back as 1.9999999. So the squares are summed anew from the hits' vectors, in float64.
"""

import contextlib

import numpy as np

from .._tensors import Array
from ..blocking import Client
from ..errors import NotFoundError
from ..results import Results
from ._labels import IDS_AT_ONCE

ROOT_ERROR = 1e-6  # Well above the relative error of a rounded root's square.
_VALUES_AT_ONCE = 1 << 20


def query_numbers(results: Results) -> Array:
    """Return the number of each hit's query."""
    return np.repeat(np.arange(len(results)), results.counts)


def squared_distances(client: Client, name: str, queries: Array, results: Results) -> Array:
    """A row that another client has since removed or replaced keeps its score's square."""
    rough = np.square(results.scores, dtype=np.float64)
    squares, owners = rough.copy(), query_numbers(results)
    # Sorting lets a row that many queries have hit be fetched once.
    by_id = np.argsort(results.ids)
    step = min(_VALUES_AT_ONCE // queries.shape[1], IDS_AT_ONCE)
    for start in range(0, len(by_id), step):
        hits = by_id[start : start + step]
        ids, places = np.unique(results.ids[hits], return_inverse=True)
        with contextlib.suppress(NotFoundError):
            rows = client.get(name, ids, attributes=False).vectors
            gaps = np.subtract(rows[places], queries[owners[hits]], dtype=np.float64)
            squares[hits] = np.einsum("ij,ij->i", gaps, gaps)
    is_same_row = np.abs(squares - rough) <= ROOT_ERROR * rough
    return np.where(is_same_row, squares, rough).astype(np.float32)
