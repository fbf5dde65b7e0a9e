"""Order, pages, counts and the contents of rows, in each of the three clients."""

import uuid
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import akin_client
import test_every_client
from akin_client import Field, InvalidError, LimitError, NotFoundError
from akin_client.dask import shard_of
from oracle import best, whole_numbers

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


def test_an_order_needs_a_path_that_some_row_has(client, rng):
    assert len(client.export("rows", order_by="nope")) == 0
    ids, _ = fill(client, rng, [{"n": n} for n in range(39)] + [{"p": 1, "none": None}])
    for path in ("nope", "-p", "p desc", "p.x"):
        with pytest.raises(InvalidError, match=f'no row has the attribute "{path}"'):
            client.export("rows", order_by=path, limit=2)
    assert_array_equal(client.export("rows", order_by="p").ids, np.roll(ids, 1))
    assert_array_equal(client.export("rows", order_by="none").ids, ids)
    assert_array_equal(client.export("rows", order_by="p", where={"n": {"$lt": 3}}).ids, ids[:3])
    last = client.export("rows", order_by="_id", descending=True, limit=2)
    assert last.ids.tolist() == last.order_values == [39, 38]
    client.update("rows", 5, {"_id": 100})
    assert client.export("rows", order_by="_id", descending=True, limit=2).ids.tolist() == [5, 39]


def test_too_many_hits_are_refused_in_the_terms_of_the_request(akin):
    akin.add("rows", [[1, 0]], None, [{"g": 1}])
    for options, terms in [
        ({"offset": 99_999}, r"^k \+ offset must"),
        ({"group_by": "g", "per_group": 20_000}, r"^k \* per_group must"),
        ({"group_by": "g", "per_group": 2, "offset": 50_000}, r"^\(k \+ offset\) \* per_group"),
    ]:
        with pytest.raises(InvalidError, match=terms):
            akin.search("rows", [1, 0], 10, **options)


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


def ranked(queries, vectors, ids):
    """Return, for each query, all ids in the order of their distances."""
    return ids[best(queries, vectors, len(ids), "l2")[0]].tolist()


def test_an_offset_continues_where_a_search_has_ended(client, rng):
    ids, vectors = fill(client, rng, [{"n": n % 2} for n in range(300)])
    queries = whole_numbers(rng, 70, 2)
    order = ranked(queries, vectors[1::2], ids[1::2])
    for offset, k in [(0, 3), (1, 1), (10, 10), (145, 10), (150, 1), (99_000, 1000)]:
        results = client.search("rows", queries, k, offset=offset, where={"n": 1})
        assert [hits.ids.tolist() for hits in results] == [each[offset:][:k] for each in order]
    near = client.search("rows", ids=ids[0], threshold=40).ids
    assert_array_equal(
        client.search("rows", None, 99, ids=ids[0], threshold=40, offset=2).ids, near[2:]
    )
    with pytest.raises(InvalidError, match="needs a k"):
        client.search("rows", queries, threshold=1, offset=1)
    with pytest.raises(InvalidError, match="100,?000"):
        client.search("rows", queries, 2, offset=99_999)


@pytest.mark.parametrize("layout", ["small groups", "few groups", "one group is nearest", "lists"])
def test_each_group_has_its_best_hits(client, rng, layout):
    ids = np.argsort(shard_of(np.arange(6000), 2), kind="stable")
    vectors, queries = whole_numbers(rng, len(ids), 2), whole_numbers(rng, 5, 2) // 10
    numbers = rng.integers(0, 5 if layout == "few groups" else 1500, len(ids))
    if layout == "one group is nearest":
        numbers[np.linalg.norm(vectors, axis=1) < 105] = 1
    values = [
        None if n % 7 == 0 else [n % 40, n] if layout == "lists" and n > 40 else n
        for n in numbers.tolist()
    ]
    client.add("rows", vectors, ids, [{"g": value} for value in values])
    value_of = dict(zip(ids.tolist(), values, strict=True))
    filters = [{"exclude": ids[: 50 * n].tolist()} if n else None for n in range(len(queries))]
    for k, per_group, offset in [
        (1, 2, 0),
        (3, 1, 2),
        (10, 3, 0),
        (4, 5, 3),
        (2, 1500, 0),
        (2000, 4, 1),
    ]:
        options = {"group_by": "g", "per_group": per_group, "offset": offset, "filters": filters}
        results = client.search("rows", queries, k, **options)
        for hits, order, own in zip(results, ranked(queries, vectors, ids), filters, strict=True):
            groups, excluded = {}, set(own["exclude"] if own else ())
            for id in order:
                if value_of[id] is not None and id not in excluded:
                    groups.setdefault(str(value_of[id]), []).append(id)
            expected = [id for each in [*groups.values()][offset:][:k] for id in each[:per_group]]
            assert hits.ids.tolist() == expected
            assert hits.groups == [value_of[id] for id in expected]
    with pytest.raises(InvalidError, match="group_by"):
        client.search("rows", queries, per_group=2)


def test_hits_have_their_stored_vectors(client, rng):
    vectors = whole_numbers(rng, 900, 1024).astype(np.float16)
    client.create("wide", 1024, type="f16")
    assert client.search("wide", vectors[0], vectors=True).vectors.shape == (0, 1024)
    client.add("wide", vectors, range(900))
    results = client.search("wide", vectors[:5], 700, vectors=True)
    assert results.vectors.dtype == np.float16
    assert_array_equal(results.ids, client.search("wide", vectors[:5], 700).ids)
    for hits in results:
        assert_array_equal(hits.vectors, vectors[hits.ids])


def test_hits_have_their_fields_beside_their_scores(client, rng):
    a, b, has_b = whole_numbers(rng, 50, 3), whole_numbers(rng, 50, 2), np.arange(50) % 3 > 0
    client.create("pairs", fields=[Field("a", 3, "dot"), Field("b", 2, "dot", "i8")])
    client.add("pairs", {"a": a, "b": b}, range(50), present={"b": has_b})
    results = client.search("pairs", {"a": a[:4]}, 20, vectors=True, field_scores=True)
    for query, hits in zip(a[:4], results, strict=True):
        assert_array_equal(hits.vectors["a"], a[hits.ids])
        assert_array_equal(hits.present["b"], has_b[hits.ids])
        assert_array_equal(hits.vectors["b"][hits.present["b"]], b[hits.ids[has_b[hits.ids]]])
        assert_array_equal(hits.field_scores[:, 0], hits.vectors["a"] @ query)


@pytest.mark.parametrize("options", [{"k": 2}, {"k": 30, "vectors": True}, {"threshold": 150}])
def test_an_unknown_id_keeps_its_place_among_the_queries(client, rng, options):
    assert client.search("rows", ids=[1, 2], skip_unknown=True, **options).counts.tolist() == [0, 0]
    fill(client, rng, [{"n": n % 5} for n in range(200)])
    ids = np.r_[-1, -2, rng.integers(0, 260, 2500), 999]
    filters = np.array([{"where": {"n": {"$ne": n % 5}}} for n in range(len(ids))])
    known = (ids >= 0) & (ids < 200)
    with pytest.raises(NotFoundError, match="-1"):
        client.search("rows", ids=ids[:3], **options)
    results = client.search("rows", ids=ids, filters=filters, skip_unknown=True, **options)
    expected = client.search("rows", ids=ids[known], filters=filters[known], **options)
    assert results.skipped == ids[~known].tolist()
    assert_array_equal(results.counts[known], expected.counts)
    assert_array_equal(results.ids, expected.ids)
    assert len(results) == len(ids)


def test_a_get_of_more_ids_than_a_frame_holds(akin):
    akin.add("rows", [[1], [2], [3]], metric="l2")
    ids = np.arange(1_200_000) % 3
    rows = akin.get("rows", ids, attributes=False)
    assert np.array_equal(rows.ids, ids) and np.array_equal(rows.vectors[:, 0], ids + 1)
    ids[[5, -5]] = 7, 8
    assert akin.get("rows", ids, attributes=False, skip_unknown=True).skipped == [7, 8]


def test_a_skipped_uuid_is_its_text(akin):
    akin.add("rows", [1], "a")
    unknown = uuid.UUID(int=1)
    assert akin.search("rows", ids=[unknown], skip_unknown=True).skipped == [str(unknown)]
    assert akin.get("rows", [unknown], skip_unknown=True).skipped == [str(unknown)]
