import datetime

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import akin_client
from akin_client import Chain, ExistsError, InvalidError, LimitError, NotFoundError
from oracle import assert_best, whole_numbers


def contents(akin, name="rows"):
    rows = akin.export(name)
    return list(zip(rows.ids.tolist(), rows.vectors.tolist(), rows.attributes, strict=True))


def test_create_and_drop(akin):
    made = akin.create("rows", 3, metric="l2", type="bf16", ephemeral=True)
    assert (made.dim, made.metric, made.type, made.ephemeral) == (3, "l2", "bf16", True)
    with pytest.raises(ExistsError):
        akin.create("rows", 3)
    akin.drop("rows")
    akin.drop("rows", missing_ok=True)
    with pytest.raises(NotFoundError):
        akin.drop("rows")
    with pytest.raises(NotFoundError):
        akin.add("rows", [1], create=False)


def test_host_rows(rng):
    rows = whole_numbers(rng, 300, 20)
    with akin_client.start(settings={"memory.host_limit": "256MiB"}) as akin:
        akin.add("added", rows, host_rows=True)
        akin.create("created", 20, host_rows=True)
        akin.add("plain", rows)
        with akin.write("written", dim=20, host_rows=True) as write:
            write.add(rows)
        places = [(each.host_rows, each.host_bytes > 0) for each in akin.collections()]
        assert places == [(True, True), (True, False), (False, False), (True, True)]
        assert_best(akin.search("added", rows, 3), rows, rows, 3)


def test_add_takes_the_form_of_the_first_vectors(akin):
    akin.add("rows", np.float16([[1, 2]]))
    assert akin.add("rows", [[3, 4]]).first_id == 1
    assert akin.add("rows", []).rows == 2
    assert akin.info("rows").type == "f16"
    with pytest.raises(InvalidError, match="cosine"):
        akin.add("rows", [5, 6], metric="l2")


def test_upsert_update_and_delete(akin):
    akin.add("rows", [[1], [2], [3]], list("abc"), [{"doc": 1}, {"doc": 1}, {"doc": 2, "x": 0}])
    written = akin.add("rows", [[4], [5]], ["a", "d"])
    assert (written.added, written.replaced, written.rows) == (1, 1, 4)
    assert akin.add("rows", [6], "e", replace_where={"doc": 1}).deleted == 1
    assert akin.update("rows", "c", {"x": None, "y": np.int8(1)}).updated == 1
    akin.update("rows", ["e"], [{"day": datetime.date(2024, 2, 29)}], replace=True)
    assert akin.delete("rows", ["d", "unknown"]).deleted == 1
    assert akin.delete("rows", []).deleted == 0
    assert contents(akin) == [
        ("a", [4], {}),
        ("c", [3], {"doc": 2, "y": 1}),
        ("e", [6], {"day": "2024-02-29"}),
    ]
    with pytest.raises(InvalidError, match="either ids or where"):
        akin.delete("rows")
    assert akin.delete("rows", where={}).rows == 0


def test_an_update_follows_paths_and_stores_no_vector_or_operator(akin):
    akin.add("rows", [1, 0], "a", {"acl": {"group": "public"}})
    for patch in ({"embedding": np.float32([0, 1])}, {"$set": {"n": 1}}):
        with pytest.raises(InvalidError, match="cannot take"):
            akin.update("rows", "a", patch)
    akin.update("rows", "a", {"acl.group": "private"})
    assert akin.get("rows", "a").attributes == [{"acl": {"group": "private"}}]


def test_a_write_of_many_parts_is_all_or_nothing(akin, rng):
    rows = whole_numbers(rng, 20_000, 512)
    ids = [f"row {n}" for n in range(len(rows))]
    bad = rows.copy()
    bad[19_000, 5] = np.nan
    with pytest.raises(InvalidError, match="row 19000"):
        akin.add("rows", bad, ids, ephemeral=True)
    assert akin.collections() == []
    akin.add("rows", rows, ids, ephemeral=True)
    stored = akin.export("rows")
    assert stored.ids.tolist() == ids
    assert_array_equal(stored.vectors, rows)


def test_more_ids_than_one_request_holds(akin):
    ids = np.arange(1_100_000)
    akin.add("rows", [[1], [2]], [0, ids[-1]])
    assert akin.delete("rows", ids).deleted == 2


@pytest.mark.parametrize("limits", [{"frame_bytes": "256KiB"}, {"buffer_bytes": "1MiB"}])
def test_tight_limits(rng, limits):
    rows = whole_numbers(rng, 5000, 100)
    notes = [{"note": "x" * (n % 300)} for n in range(5000)]
    with akin_client.start(settings={f"limits.{key}": v for key, v in limits.items()}) as akin:
        akin.add("rows", rows, attributes=notes, ephemeral=True)
        assert akin.export("rows").attributes == notes
        assert_array_equal(akin.search("rows", rows[:3000], 1).ids, range(3000))
        if "frame_bytes" in limits:
            with pytest.raises(LimitError, match="frame_bytes"):
                akin.count("rows", only=range(100_000))


def test_changes_take_effect_together(akin):
    with akin.write("rows", dim=1, metric="dot") as write:
        write.add([[1], [2], [3]], [10, 20, 30])
        write.update(10, {"seen": True})
        write.delete(20)
        write.add([])
        assert akin.collections() == []
    assert write.result.rows == 2
    assert contents(akin) == [(10, [1], {"seen": True}), (30, [3], {})]
    with pytest.raises(InvalidError, match="not open"):
        write.delete(10)


def test_an_exception_undoes_a_write(akin):
    with pytest.raises(ZeroDivisionError), akin.write("rows", dim=1) as write:
        write.add([1])
        write.add([1 / 0])
    assert akin.create("rows", 2).rows == 0


@pytest.mark.parametrize("bad", [[np.inf], "text"])
def test_a_caught_failure_still_undoes_a_write(akin, bad):
    akin.create("rows", 1)
    with pytest.raises(InvalidError, match="stores nothing"), akin.write("rows") as write:
        write.add([1])
        with pytest.raises(InvalidError):
            write.add(bad)
    assert akin.count("rows") == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda akin, ids: akin.delete("rows", ids),
        lambda akin, ids: akin.update("rows", ids, {"n": 1}),
        lambda akin, ids: akin.add("rows", [3], ids),
        lambda akin, ids: akin.get("rows", ids),
        lambda akin, ids: akin.search("rows", ids=ids),
        lambda akin, ids: akin.count("rows", only=ids),
        lambda akin, ids: akin.export("rows", exclude=ids),
    ],
)
def test_a_filter_is_not_taken_for_ids(akin, call):
    akin.add("rows", [[1], [2]], ["lang", "b"], [{"lang": "de"}, {"lang": "en"}])
    with pytest.raises(InvalidError, match="where="):
        call(akin, {"lang": "en"})
    assert akin.export("rows").attributes == [{"lang": "de"}, {"lang": "en"}]


def test_insert_only_replaces_no_row(akin):
    akin.add("rows", [[1], [2]], ["a", "b"], metric="l2")
    for ids in (["c", "b"], ["c", "c"]):
        with pytest.raises(ExistsError, match=f'the id "{ids[1]}"'):
            akin.add("rows", [[3], [4]], ids, insert_only=True)
    with pytest.raises(ExistsError), akin.write("rows") as write:
        write.add([5], "d", insert_only=True)
        akin.add("rows", [6], "d")
    akin.add("rows", [7], "a", insert_only=True, replace_where={"id": "a"})
    rows = akin.export("rows")
    assert (rows.ids.tolist(), rows.vectors.tolist()) == (["b", "d", "a"], [[2], [6], [7]])


@pytest.mark.parametrize("source", ["dict", "chain", "model"])
def test_one_field_does_not_replace_a_row_that_has_two(akin, source):
    one = np.float32([[1, 0]])
    akin.add_model("same", one, [np.eye(2)])
    only_a = {
        "dict": {"vectors": {"a": one}},
        "chain": {"vectors": Chain("relu", one), "field": "a"},
        "model": {"vectors": [one], "model": "same", "field": "a"},
    }[source]
    akin.add("rows", {"a": [[0, 1]] * 3, "b": [[2]] * 3}, [1, 2, 3], present={"b": [1, 1, 0]})
    with pytest.raises(InvalidError, match='the row 1 would lose its field "b"'):
        akin.add("rows", ids=1, **only_a)
    assert akin.get("rows", 1).vectors["a"].tolist() == [[0, 1]]

    assert akin.add("rows", ids=3, **only_a).replaced == 1
    assert akin.add("rows", ids=2, **only_a, replace_where={"id": 2}).deleted == 1
    assert akin.add("rows", {"a": one, "b": [[0]]}, 1, present={"b": [False]}).replaced == 1
    assert not akin.export("rows").present["b"].any()
    akin.drop_model("same")
