"""Brute force in float64.

Its rows hold small whole numbers, so every sum is exact in any order and answers match to the bit.
"""

import time

import numpy as np


def whole_numbers(rng, rows, dim):
    return rng.integers(-100, 101, (rows, dim)).astype(np.float32)


def scores(queries, rows, metric="cosine"):
    queries, rows = np.atleast_2d(queries).astype(float), rows.astype(float)
    dots, left, right = queries @ rows.T, (queries**2).sum(1)[:, None], (rows**2).sum(1)
    if metric == "l2":
        return np.sqrt(left + right - 2 * dots).astype(np.float32)
    return (dots if metric == "dot" else dots / np.sqrt(left * right)).astype(np.float32)


def best(queries, rows, k, metric="cosine"):
    """Row numbers and scores, as [queries, k]."""
    every = scores(queries, rows, metric)
    order = np.argsort(every if metric == "l2" else -every, axis=1, kind="stable")[:, :k]
    return order, np.take_along_axis(every, order, 1)


def assert_best(results, queries, rows, k, metric="cosine"):
    for found, expected in zip(results.padded(), best(queries, rows, k, metric), strict=True):
        np.testing.assert_array_equal(found, expected)


def softmax(values, axis):
    weights = np.exp(values - values.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def assert_near(found, expected):
    """The promise of matrix, hopfield and fuse."""
    assert found.shape == expected.shape
    errors = np.linalg.norm(found - expected, axis=1)
    assert (errors <= 1e-3 * np.linalg.norm(expected, axis=1)).all()


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
