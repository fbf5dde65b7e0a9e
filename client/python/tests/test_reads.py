"""Order, pages, counts and the contents of rows, in each of the three clients."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import akin_client
import test_every_client
from akin_client import InvalidError, LimitError, NotFoundError
from akin_client.dask import shard_of
from oracle import whole_numbers

client, dask = test_every_client.client, test_every_client.dask

# In rising order. The values on one line are equal.
RISING = [
    [False],
    [True],
    [-1e300],
    [0, -0.0],
    [1, 1.0],
    [2.5],
    [2**53, float(2**53)],
    [2**53 + 1],
    ["2024-05-01T08:00:00+09:00", "2024-04-30T23:00Z"],
    ["2024-05-01", "2024-04-30T20:00:00-04:00"],
    ["2024-05-01T00:00:00.000000001Z"],
    [""],
    ["10"],
    ["9"],
    ["Z"],
    ["a"],
    ["é"],
    [[]],
    [[9]],
    [[1, "2024-05-01"], [1.0, "2024-05-01T00:00Z"]],
    [{"z": 0}],
    [{"a": 1, "b": 2}],
]


def fill(client, rng, attributes):
    """The ids come shard by shard, so that a cluster breaks ties as one daemon does."""
    ids = np.argsort(shard_of(np.arange(len(attributes)), 2), kind="stable")
    vectors = whole_numbers(rng, len(ids), 2)
    client.add("rows", vectors, ids, attributes)
    return ids, vectors


def drawn(rng, count):
    """Return places in RISING, where the place after the last is no value, and their values."""
    places = rng.integers(0, len(RISING) + 1, count)
    lines = [*RISING, [None]]
    return places, [lines[place][rng.integers(len(lines[place]))] for place in places]


@pytest.mark.parametrize("descending", [False, True])
def test_an_export_has_one_order_across_kinds(client, rng, descending):
    places, values = drawn(rng, 2500)
    rows = [{"a": {"v": v}, "n": n % 3} if n % 9 else {"n": 0} for n, v in enumerate(values)]
    places[::9] = len(RISING)
    ids, vectors = fill(client, rng, rows)
    keys = np.where(descending & (places < len(RISING)), -places, places)
    order = np.argsort(keys, kind="stable")
    order = order[order % 3 != 1]
    options = {"order_by": "a.v", "descending": descending, "where": {"n": {"$ne": 1}}}
    for offset, limit in [(0, None), (0, 1), (0, 7), (1, 2), (130, 400), (1600, 900), (5000, 1)]:
        page = client.export("rows", offset=offset, limit=limit, **options)
        expected = order[offset:][:limit]
        assert_array_equal(page.ids, ids[expected])
        assert_array_equal(page.vectors, vectors[expected])
        assert page.order_values == [rows[row].get("a", {}).get("v") for row in expected]


def test_pages_without_an_order_follow_insertion(client, rng):
    ids, _ = fill(client, rng, [{"n": n % 2} for n in range(3000)])
    pages = [client.export("rows", where={"n": 1}, offset=n, limit=700) for n in (0, 700, 1400)]
    assert_array_equal(np.concatenate([page.ids for page in pages]), ids[1::2])
    assert client.export("rows", order_by="id", descending=True, limit=2).ids.tolist() == [
        2999,
        2998,
    ]
    for wrong in ({"limit": 0}, {"offset": -1}, {"descending": True}, {"order_by": ""}):
        with pytest.raises(InvalidError, match=next(iter(wrong))):
            client.export("rows", **wrong)


def test_a_value_counts_the_rows_that_a_filter_for_it_passes(client, rng):
    draws = [drawn(rng, size) for size in rng.integers(0, 4, 1500)]
    nested = [{"a": [{"v": [value]} for value in values]} for _, values in draws]
    fill(client, rng, [row | {"n": n % 2} for n, row in enumerate(nested)])
    expected = Counter(p for places, _ in draws[::2] for p in set(places) if p < len(RISING))
    order = sorted(expected, key=lambda place: (-expected[place], place))
    counts = client.count_by("rows", "a.v", where={"n": 0})
    assert [count for _, count in counts] == [expected[place] for place in order]
    for (value, count), place in zip(counts, order, strict=True):
        assert repr(value) in map(repr, RISING[place])
        assert count == client.count("rows", where={"n": 0, "a.v": {"$eq": value}})
    assert client.count_by("rows", "a.v", where={"n": 0}, limit=3) == counts[:3]
    assert client.count_by("rows", "n") == [(0, 750), (1, 750)]
    assert client.count_by("rows", "nothing") == []


def test_many_values_come_in_parts_and_their_memory_is_counted():
    count = 150_000
    with akin_client.start(backend="cpu", settings={"limits.request_memory": "16M"}) as akin:
        for first in range(0, count, 10_000):
            rows = [{"v": [n, -n - 1], "w": n // 15} for n in range(first, first + 10_000)]
            akin.add("rows", np.ones((len(rows), 1)), None, rows, ephemeral=True)
        assert akin.count_by("rows", "w") == [(n, 15) for n in range(count // 15)]
        with pytest.raises(LimitError, match="limits.request_memory"):
            akin.count_by("rows", "v")
        last = akin.export("rows", order_by="w", descending=True, attributes=False)
        assert_array_equal(last.ids, np.arange(count).reshape(-1, 15)[::-1].ravel())


def test_a_path_chooses_a_nested_attribute(client):
    row = {"a": {"b": 1, "c": {"d": 2, "e": 3}}, "a.b": 4, "ab": 5, "l": [{"x": 1, "y": 2}, 3, {}]}
    client.add("rows", [0, 0], 1, row)
    for paths, expected in [
        (["a.b"], {"a": {"b": 1}, "a.b": 4}),
        (["a.c.e", "ab", "a-b", "a/b"], {"a": {"c": {"e": 3}}, "ab": 5}),
        (["a.c.e", "a", "a"], {"a": row["a"]}),
        (["l.y", "ab.c", "a.z"], {"a": {}, "l": [{"y": 2}, {}]}),
        (["", ".", "b"], {}),
    ]:
        assert client.get("rows", 1, attributes=paths).attributes == [expected]
        assert client.export("rows", attributes=paths).attributes == [expected]
        assert client.search("rows", [0, 0], attributes=paths).attributes == [expected]


def test_a_get_skips_unknown_ids_only_when_asked(client):
    assert client.get("rows", ["a"], skip_unknown=True).skipped == ["a"]
    client.add("rows", [[1, 0], [2, 0]], ["a", "b"])
    with pytest.raises(NotFoundError, match='"x"'):
        client.get("rows", ["b", "x"])
    rows = client.get("rows", ["x", "b", "y", "a", "b"], skip_unknown=True)
    assert (rows.ids.tolist(), rows.skipped) == (["b", "a", "b"], ["x", "y"])
    assert rows.vectors[:, 0].tolist() == [2, 1, 2]
