"""Updates by filter, and updates of vectors, through this client and through the command."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import akin_client
from akin_client import Field, InvalidError, NotFoundError
from oracle import assert_best, whole_numbers


@pytest.mark.parametrize("kind", [int, str])
def test_an_update_by_filter_changes_the_rows_that_pass(folder, rng, kind):
    ids = [kind(n) for n in range(5000)]
    model = [{"n": n, "odd": n % 2, "acl": {"level": 1}} for n in range(len(ids))]
    with akin_client.start(folder, backend="cpu") as akin:
        akin.add("c", whole_numbers(rng, len(ids), 4), ids, model)
        done = akin.update("c", where={"odd": 1}, set={"odd": None, "acl.group": "a"})
        assert (done.updated, done.rows) == (2500, 5000)
        model[1::2] = [{"n": n, "acl": {"level": 1, "group": "a"}} for n in range(1, 5000, 2)]
        with akin.write("c") as write:
            write.update(where={"n": {"$lt": 10}}, set={"new": True}, replace=True)
            write.update(where={"new": True}, set={"seen": 1})
        model[:10] = [{"new": True, "seen": 1}] * 10
        assert akin.update("c", where={"n": -1}, set={"x": 1}).updated == 0
        assert akin.count("c", where={"acl.group": "a"}) == 2495
    with akin_client.start(folder, backend="cpu") as akin:
        rows = akin.export("c")
        assert list(rows.ids) == ids and rows.attributes == model


def test_an_update_by_filter_is_refused_whole(akin):
    rows = [{"at": "2024-01-01", "a": {}}] * 3000 + [{"at": "2024-01-02", "a": 1}]
    akin.add("c", np.ones((len(rows), 2)), attributes=rows)
    for where in [{"at": {"$lt": "2024/05/01"}}, {"vector": None}, {"at": {"$near": 1}}]:
        with pytest.raises(InvalidError):
            akin.delete("c", where=where)
        with pytest.raises(InvalidError):
            akin.update("c", where=where, set={"x": 1})
    for values, cause in [({"a.b": 1}, "3000"), ({"$set": {}}, "operators"), ({"id": 1}, "own")]:
        with pytest.raises(InvalidError, match=cause):
            akin.update("c", where={}, set=values)
    for mistake in [{"where": {}}, {"set": {}}, {"ids": [0], "where": {}, "set": {}}, {"ids": [0]}]:
        with pytest.raises(InvalidError, match="update needs"):
            akin.update("c", **mistake)
    assert akin.export("c").attributes == rows


def test_an_update_of_a_field_keeps_the_rest(folder, rng):
    count = 3000
    ids, attributes = [f"r{n}" for n in range(count)], [{"n": n} for n in range(count)]
    model = {name: whole_numbers(rng, count, dim) for name, dim in [("a", 5), ("b", 70), ("c", 3)]}
    has = {"a": np.arange(count) % 7 > 0, "b": np.arange(count) % 5 > 0, "c": np.ones(count, bool)}

    def check(akin):
        rows = akin.export("c")
        assert list(rows.ids) == ids and rows.attributes == attributes
        for name, values in model.items():
            assert np.array_equal(rows.present[name], has[name])
            assert np.array_equal(rows.vectors[name][has[name]], values[has[name]])
        query = {name: values[:1] for name, values in model.items()}
        sums = sum((model[name] @ query[name][0]) * has[name] for name in model)
        best = np.argsort(-sums, kind="stable")[:20]
        assert list(akin.search("c", query, k=20)[0].ids) == [ids[n] for n in best]

    with akin_client.start(folder, backend="cpu") as akin:
        fields = [Field("a", 5, type="i8"), Field("b", 70, type="f16"), Field("c", 3)]
        akin.create("c", fields=fields, metric="dot")
        akin.add("c", model, ids, attributes, present=has)
        with akin.write("c") as write:
            for name in "aba":
                chosen = rng.integers(0, count, 2000)  # Some rows come twice.
                new, present = (
                    whole_numbers(rng, 2000, model[name].shape[1]),
                    rng.random(2000) < 0.9,
                )
                write.update([ids[n] for n in chosen], vectors={name: new}, present={name: present})
                for n, vector, flag in zip(chosen, new, present, strict=True):
                    model[name][n], has[name][n] = vector, flag
        assert (write.result.updated, write.result.rows) == (6000, count)
        with pytest.raises(NotFoundError, match="nobody"):
            akin.update("c", ["r1", "nobody"], vectors={"c": np.ones((2, 3))})
        with pytest.raises(InvalidError, match="dimension"):
            akin.update("c", ["r1"], vectors={"c": np.ones((1, 4))})
        check(akin)
    with akin_client.start(folder, backend="cpu") as akin:
        check(akin)


def test_an_update_of_a_field_loses_no_other_change(akin):
    akin.add("c", {name: np.ones((1, 2)) for name in "abc"}, [1], [{"n": 0}], metric="dot")
    with akin.write("c") as slow:
        slow.update([1], vectors={"a": [[5, 5]]})
        akin.add("c", {name: [[2, 2]] for name in "abc"}, [1], [{"n": 1}])
    row = akin.get("c", [1])
    assert [row.vectors[name][0, 0] for name in "abc"] == [5, 2, 2] and row.attributes == [{"n": 1}]

    def count_up(name):
        for n in range(100):
            if name == "n":
                akin.update("c", where={}, set={"n": n})
                assert akin.get("c", [1]).attributes == [{"n": n}]
            elif name == "failing":
                with pytest.raises(NotFoundError):
                    akin.update("c", [1, 2], vectors={"a": [[-1, -1]] * 2})
            else:
                akin.update("c", [1], vectors={name: [[n, 1]]})
                assert akin.get("c", [1]).vectors[name].tolist() == [[n, 1]]

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(count_up, ["a", "b", "c", "n", "failing"]))


def test_a_plain_row_keeps_its_attributes_and_its_place(akin, rng):
    rows = whole_numbers(rng, 500, 8)
    akin.add("c", rows, attributes=[{"n": n} for n in range(500)])
    rows[100:300] = rows[400]
    assert akin.update("c", range(100, 300), vectors=rows[100:300]).updated == 200
    assert_best(akin.search("c", rows[398:402], k=30), rows[398:402], rows, 30)
    assert akin.export("c").attributes == [{"n": n} for n in range(500)]


def test_the_command_updates_by_filter(akin, command):
    akin.add("c", np.eye(3), attributes=[{"n": n} for n in range(3)])
    said = command(
        akin, "update", "c", "--where", '{"n": {"$gt": 0}}', "--set", '{"x": 1}', "--json"
    )
    assert json.loads(said) == {"name": "c", "updated": 2, "rows": 3}
    assert "--set" in command(akin, "update", "c", "--where", "{}", status=2)
    assert "--where" in command(akin, "update", "c", "--set", "{}", status=2)
    assert "JSON" in command(akin, "update", "c", "--where", "{}", "--set", "x=1", status=2)
    assert akin.export("c").attributes == [{"n": 0}, {"n": 1, "x": 1}, {"n": 2, "x": 1}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("new.jsonl", '{"id": 2, "b": [7, 8], "a": [9, 9], "n": 5}\n{"id": 0, "b": [3, 4]}\n'),
        ("new.jsonl", '{"id": 2, "vector": [7, 8]}\n{"id": 0, "vector": [3, 4]}\n'),
        ("new.csv", 'id,b\n2,"[7,8]"\n0,"[3,4]"\n'),
        ("new.csv", "ID;a;b\r\n2;[9,9];[7,8]\r\n\r\n0;[9,9];[3,4]\r\n"),
        ("new.jsonl", '{"id": 2, "e": [7, 8]}\n{"id": 0, "e": [3, 4]}\n'),
        ("new.csv", 'id,embedding\n2,"[7,8]"\n0,"[3,4]"\n'),
        ("new.npy", None),
    ],
)
def test_the_command_replaces_a_field(akin, command, folder, name, text):
    attributes = [{"n": n} for n in range(3)]
    akin.add("c", {"a": np.ones((3, 2)), "b": np.ones((3, 2))}, attributes=attributes)
    words = ["update", "c", folder / name, "--field", "b"]
    if text:
        (folder / name).write_text(text)
        words += ["--vector-column", "e"] if '"e"' in text else []
    else:
        np.save(folder / name, np.float32([[7, 8], [3, 4]]))
        (folder / "ids.csv").write_text("id\n2\n0\n")
        assert "--meta" in command(akin, *words, status=1)
        words += ["--meta", folder / "ids.csv"]
    assert "Updated 2 rows" in command(akin, *words)
    rows = akin.export("c")
    assert rows.vectors["b"].tolist() == [[3, 4], [1, 1], [7, 8]]
    assert (rows.vectors["a"] == 1).all() and rows.attributes == attributes


def test_the_command_refuses_a_doubtful_update_of_a_field(akin, command):
    akin.add("c", {"a": np.ones((2, 2)), "b": np.ones((2, 2))})
    akin.add("plain", np.ones((2, 2)), attributes=[{"n": 1}, {}])
    first = '{"id": 0, "b": [3, 4]}\n'
    for name, field, text, cause in [
        ("c", "b", first + '{"id": 1, "a": [1, 2]}', "line 2"),
        ("c", "b", first + '{"id": 9, "b": [1, 2]}', "id 9"),
        ("c", "b", '{"id": 0, "a": [3, 4]}', "names: b"),
        ("c", "z", first, "no field"),
        ("plain", "b", first, "--field vector"),
    ]:
        assert cause in command(akin, "update", name, "-", "--field", field, input=text, status=1)
    assert all((values == 1).all() for values in akin.export("c").vectors.values())
    command(akin, "update", "c", "-", "--field", "b", input=first + '{"id": 1, "b": null}')
    assert akin.export("c").present["b"].tolist() == [True, False]
    command(akin, "update", "plain", "-", "--field", "vector", input='{"id": 0, "vector": [3, 4]}')
    row = akin.get("plain", [0])
    assert row.vectors.tolist() == [[3, 4]] and row.attributes == [{"n": 1}]


def test_an_update_of_both_attributes_and_vectors_names_the_way(akin):
    with pytest.raises(InvalidError, match="akin.write"):
        akin.update("rows", [0], [{"a": 1}], vectors=[[1]])
