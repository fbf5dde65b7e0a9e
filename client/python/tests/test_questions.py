"""Each request that changes nothing, against the oracle."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import akin_client
from akin_client import Field, InvalidError, NotFoundError
from oracle import assert_best, assert_near, best, scores, softmax, whole_numbers


@pytest.fixture
def rows(akin, rng):
    rows = whole_numbers(rng, 700, 33)
    akin.add("rows", rows, attributes=[{"n": n, "tenth": n % 10} for n in range(len(rows))])
    return rows


@pytest.mark.parametrize("metric", ["cosine", "dot", "l2"])
@pytest.mark.parametrize(("queries", "k"), [(1, 10), (70, 1), (3000, 200)])
def test_search(akin, rng, metric, queries, k):
    rows, queries = whole_numbers(rng, 500, 33), whole_numbers(rng, queries, 33)
    akin.add("rows", rows, metric=metric)
    assert_best(akin.search("rows", queries, k), queries, rows, k, metric)


def test_hits_as_python_values(akin):
    akin.add("pets", [[1, 0], [3, 4]], ["007", "kät\nze"], [{"legs": 4, "x": 0}, None])
    (hits,) = akin.search("pets", [0, 2], attributes="legs")
    assert list(hits) == [("kät\nze", np.float32(0.8), {}), ("007", 0, {"legs": 4})]
    assert [type(value) for value in hits[-1]] == [str, float, dict]
    ids, padded = akin.search("pets", [[0, 2], [1, 0]], threshold=0.5).padded(3)
    assert ids.tolist() == [["kät\nze", None, None], ["007", "kät\nze", None]]
    assert_array_equal(padded, np.float32([[0.8, np.nan, np.nan], [1, 0.6, np.nan]]))


def test_results_outlive_the_shared_buffer(akin, rows, monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)  # As in conda's Python.
    first = akin.search("rows", rows, 50)
    akin.search("rows", -rows, 50)
    assert akin.status()["memory"]["shared"] > 0
    assert_best(first, rows, rows, 50)


def test_filters(akin, rows):
    results = akin.search(
        "rows",
        rows[:3],
        100,
        where={"tenth": 3},
        exclude=np.array([13]),
        filters=[None, {"where": {"n": {"$lt": 40}}}, {"only": range(3, 15)}],
    )
    assert [set(hits.ids) for hits in results] == [set(range(3, 700, 10)) - {13}, {3, 23, 33}, {3}]
    assert akin.count("rows", where={"tenth": {"$in": {1, 2}}}, exclude=1) == 139
    assert akin.count("rows", only=[]) == 0


def test_groups(akin, rows):
    (hits,) = akin.search("rows", rows[0], 4, group_by="tenth")
    order = best(rows[0], rows, 700)[0][0]
    leaders = order[np.sort(np.unique(order % 10, return_index=True)[1])][:4]
    assert (hits.ids.tolist(), hits.groups) == (leaders.tolist(), (leaders % 10).tolist())


def test_stored_rows_as_queries(akin, rows):
    expected = best(rows, rows, 4)[0][:, 1:]
    assert_array_equal(akin.search("rows", ids=[5, 9], k=3).padded()[0], expected[[5, 9]])
    graph = akin.graph("rows", 3)
    assert_array_equal(graph.query_ids, range(700))
    assert_array_equal(graph.padded()[0], expected)
    streamed = [part.ids for part in akin.iter_graph("rows", 3)]
    assert_array_equal(np.concatenate(streamed), expected.ravel())


def test_a_range_that_comes_in_parts(akin, rng):
    rows, queries = whole_numbers(rng, 150_000, 4), whole_numbers(rng, 5, 4)
    akin.add("rows", rows, metric="dot", ephemeral=True)
    assert len(list(akin.iter_search("rows", queries, threshold=0))) > 1
    results = akin.search("rows", queries, threshold=0)
    for hits, ids, every in zip(results, *best(queries, rows, len(rows), "dot"), strict=True):
        assert_array_equal(hits.ids, ids[every >= 0])
        assert_array_equal(hits.scores, every[every >= 0])


def test_dedupe_and_clusters(akin, rows):
    every = scores(rows, rows)
    expected = {(a, b, every[a, b]) for a, b in np.argwhere(np.triu(every >= 0.55, 1))}
    assert len(expected) > 20
    assert set(akin.dedupe("rows", 0.55)) == expected
    assert {pair for part in akin.iter_dedupe("rows", 0.55) for pair in part} == expected

    akin.add("words", [[1, 0], [0, 1], [1, 1], [0, 2], [3, 0], [2, 0]], list("abcdef"))
    assert [list(ids) for ids in akin.clusters("words", 0.9)] == [list("aef"), list("bd")]
    assert akin.clusters("words", 0.9, only=["a", "b"]) == []


def test_every_dropped_row_has_a_copy_that_stays(akin, rows):
    every, kept, expected = scores(rows, rows), [], []
    for row in range(len(rows)):
        if len(copies := np.flatnonzero(every[row, kept] >= 0.5)):
            expected.append((kept[copies[0]], row, every[row, kept[copies[0]]]))
        else:
            kept.append(row)
    assert len(expected) > 20 and list(akin.drop_list("rows", 0.5)) == expected
    assert [pair for part in akin.iter_drop_list("rows", 0.5) for pair in part] == expected

    akin.add("chain", [[0], [1], [2]], list("abc"), metric="l2")
    assert list(akin.drop_list("chain", 1)) == [("a", "b", 1)]
    assert list(akin.drop_list("chain", 1, exclude="a")) == [("b", "c", 1)]


def test_pairs(akin, rows, rng):
    a, b = rng.integers(0, 700, (2, 300_000))
    assert_array_equal(akin.pairs("rows", a, b, metric="l2").scores, scores(rows, rows, "l2")[a, b])
    assert len(akin.pairs("rows", [], [])) == 0
    akin.add("words", [[1, 0], [0, 1]], ["a", "b"])
    assert list(akin.pairs("words", ["a", "a"], ["b", "a"])) == [("a", "b", 0), ("a", "a", 1)]


@pytest.mark.parametrize(("queries", "count"), [(3, 50), (3000, 3000), (2, 1_200_000)])
def test_matrix(akin, rng, queries, count):
    rows, queries = whole_numbers(rng, count, 3), whole_numbers(rng, queries, 3)
    akin.add("rows", rows, metric="dot", ephemeral=True)
    matrix = akin.matrix("rows", queries, exclude=0)
    assert_array_equal(matrix.ids, np.arange(1, count))
    assert_near(matrix.scores, scores(queries, rows[1:], "dot"))
    for part in akin.iter_matrix("rows", queries, exclude=0):
        assert_array_equal(
            part.scores, matrix.scores[part.first :][: len(part.scores), part.ids - 1]
        )


def test_hopfield(akin, rows):
    queries, beta = rows[:5] + 1, 1e-4
    weights = softmax(beta * queries.astype(float) @ rows.T, 1)
    assert_near(akin.hopfield("rows", queries, beta).vectors, weights @ rows)
    assert_near(akin.hopfield("rows", queries, beta, attention=True).attention.scores, weights)
    top = akin.hopfield("rows", queries, beta, top=2).top
    assert_array_equal(top.padded()[0], np.argsort(-weights)[:, :2])
    settled = akin.hopfield("rows", queries, 1, tolerance=1e-4)
    assert settled.settled.all() and (settled.steps == 2).all()


def test_fusion(akin, rng):
    gate, *experts = (rng.normal(size=(n, 6)).astype(np.float32) for n in (2, 3, 4))
    inputs = [whole_numbers(rng, 9, 3), whole_numbers(rng, 9, 4)]
    mix = zip(softmax(gate.astype(float), 0), inputs, experts, strict=True)
    expected = sum(share * (x @ expert) for share, x, expert in mix)
    akin.add_model("blend", gate, experts)
    assert [(m.name, m.dims, m.out) for m in akin.models()] == [("blend", [3, 4], 6)]
    assert_near(akin.fuse("blend", inputs), expected)
    assert_near(akin.fuse("blend", np.hstack(inputs)), expected)
    akin.add("fused", inputs, model="blend")
    assert_near(akin.export("fused").vectors, expected)
    akin.drop_model("blend")
    assert akin.models() == []


def test_fields(akin):
    made = akin.create("clips", fields=[Field("image", 2), Field("text", 1, "dot", "f16")])
    assert made.fields == (Field("image", 2, "cosine", "f32"), Field("text", 1, "dot", "f16"))
    vectors = {"image": [[1, 0], [0, 1]], "text": [[2], [9]]}
    akin.add("clips", vectors, present={"text": [True, False]})
    query = {"image": [0, 1], "text": [4]}
    (hits,) = akin.search("clips", query, weights={"text": 0.5}, field_scores=True)
    assert (hits.ids.tolist(), hits.scores.tolist()) == ([0, 1], [4, 1])
    assert_array_equal(hits.field_scores, [[0, 8], [1, np.nan]])
    assert_array_equal(akin.pairs("clips", 0, 0, field_scores=True).field_scores, [[1, 4]])
    stored = akin.get("clips", [1, 0])
    assert stored.vectors["image"].tolist() == [[0, 1], [1, 0]]
    assert stored.present["text"].tolist() == [False, True]


def test_get_and_export(akin, rng):
    rows = whole_numbers(rng, 6000, 512)
    akin.add("rows", rows, attributes=({"n": n} for n in range(6000)), ephemeral=True)
    assert len(list(akin.iter_export("rows"))) > 1
    exported = akin.export("rows")
    assert_array_equal(exported.vectors, rows)
    assert exported.attributes == [{"n": n} for n in exported.ids] and len(exported) == 6000
    bare = akin.get("rows", [7, 2], vectors=False, attributes=False)
    assert (bare.ids.tolist(), bare.vectors, bare.attributes) == ([7, 2], None, None)


def test_nothing_in_and_nothing_out(akin, rows):
    akin.create("none", 33)
    assert akin.search("none", rows[:2]).counts.tolist() == [0, 0]
    assert len(akin.search("rows", rows[:0])) == 0
    assert len(akin.graph("none")) == len(akin.dedupe("none", 0)) == len(akin.get("rows", [])) == 0
    assert akin.export("none").vectors.shape == (0, 33)
    assert akin.matrix("none", rows[:2]).scores.shape == (2, 0)


def test_the_daemon_describes_itself(akin, daemon, rows):
    assert akin.hello()["version"] == akin_client.__version__
    assert (akin.status()["pid"], akin.status()["rows"]) == (daemon.pid, 700)
    assert '\nakin_rows{daemon="akin"} 700\n' in akin.metrics()
    assert akin.collections() == [akin.info("rows")]


def test_every_request_has_a_method(akin):
    renamed = {"list": "collections", "list_models": "models"}
    within_others = {"attach", "allocate", "fill", "detach", "cancel"}
    within_others |= {"begin", "append", "commit", "abort"}
    for op in set(akin.hello()["ops"]) - within_others:
        assert callable(getattr(akin, renamed.get(op, op)))


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda a: a.search("typo", [1]), NotFoundError, "typo"),
        (lambda a: a.search("rows", [1, 2]), InvalidError, "33"),
        (lambda a: a.search("rows"), InvalidError, "either queries or ids"),
        (lambda a: a.search("rows", ids=0, k=0), InvalidError, "k"),
        (lambda a: a.search("rows", ids=0, filters={"n": 1}), InvalidError, "for each query"),
        (lambda a: a.count("rows", where={"n": {"$near": 1}}), InvalidError, "near"),
        (lambda a: a.count("rows", where={"n": 1j}), InvalidError, "complex cannot be sent"),
        (lambda a: a.get("rows", [1, 700]), NotFoundError, "700"),
        (lambda a: a.get("rows", 2**70), InvalidError, "64 bits"),
        (lambda a: a.pairs("rows", [1], [1, 2]), InvalidError, "must match"),
        (lambda a: a.pairs("rows", [1.5], [1]), InvalidError, "float"),
    ],
)
def test_a_bad_question_names_its_fault(akin, rows, call, kind, words):
    with pytest.raises(kind, match=words):
        call(akin)
    assert akin.count("rows") == 700


def test_results_and_hits_slice_as_lists_do(akin, rng):
    rows = whole_numbers(rng, 9, 4)
    akin.add("rows", rows, attributes=[{"n": n} for n in range(9)])
    results = akin.search("rows", rows, 5, attributes=True)
    listed = [list(hits) for hits in results]
    for part in (slice(2), slice(-2, None), slice(None, None, -2), slice(20, 30)):
        assert [list(hits) for hits in results[part]] == listed[part]
        assert list(results[1][part]) == listed[1][part]
