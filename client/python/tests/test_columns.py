"""Filters on collections that are large enough to have columns, against a row-by-row evaluator.

$AKIN_TEST_SEED gives other filters and writes.
"""

import operator
import os
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import date

import numpy as np
import pytest

import akin_client
from akin_client import InvalidError

SEED = int(os.environ.get("AKIN_TEST_SEED", "0"))


def instant(day, seconds=0, nanoseconds=0):
    return (date.fromisoformat(day).toordinal() * 86400 + seconds) * 10**9 + nanoseconds


# The values lie on both sides of every place where the form of a key changes.
TIMES = {
    "0001-01-01T00:00+05": instant("0001-01-01", -5 * 3600),
    "1600-02-29T00:00:00.000001": instant("1600-02-29", 0, 1000),
    "1600-02-29T00:00:00.000001001": instant("1600-02-29", 0, 1001),
    "1969-12-31T23:59:59.999999": instant("1970-01-01", 0, -1000),
    "1969-12-31T23:59:59.999999999": instant("1970-01-01", 0, -1),
    "1970-01-01": instant("1970-01-01"),
    "1970-01-01T00:00:00.000000001Z": instant("1970-01-01", 0, 1),
    "2024-05-01": instant("2024-05-01"),
    "2024-05-01T09:00+09:00": instant("2024-05-01"),
    "2099-12-31T23:59:59.999999999": instant("2100-01-01", 0, -1),
    "2100-01-01": instant("2100-01-01"),
    "2100-01-01T00:00:00.000000001": instant("2100-01-01", 0, 1),
    "2100-01-01T00:00:00.000001": instant("2100-01-01", 0, 1000),
    "9999-12-31T23:59:59.9999999": instant("9999-12-31", 86399, 999999900),
}
EDGES = [1e-300, 2.0**-200, 0.0, 0.5, 1, 1.0, 2**53 - 1, 2**53, 2.0**53, 2**53 + 1, 2**59, 2.0**59]
EDGES += [2**59 + 1, 2**59 + 200, 2**60, 2.0**60, 2**63 - 1, 2.0**63, 1e300]
NUMBERS = [*EDGES, *(-edge for edge in EDGES), -(2**63)]
WORDS = ["", "a", "ab", "b", "é", "2024-05", "x" * 2000]
ANYTHING = [*NUMBERS, *TIMES, *WORDS, None, True, False]


def value_of(dice, path):
    return {
        "tenant": lambda: f"t{dice.randrange(150)}",
        "n": lambda: dice.randrange(400) / dice.choice([1, 2]),
        "edge": lambda: dice.choice(NUMBERS),
        "at": lambda: dice.choice(list(TIMES)),
        "tags": lambda: f"g{int(dice.expovariate(0.1))}",
        "any": lambda: dice.choice(ANYTHING),
        "parts.k": lambda: dice.choice([0, 1, 2, 3, None]),
    }[path]()


def random_row(dice):
    row = {path: value_of(dice, path) for path in ("tenant", "n", "edge", "at", "any")}
    row["tags"] = [value_of(dice, "tags") for _ in range(dice.randrange(4))]
    parts = [{"k": value_of(dice, "parts.k")}, {"k": [1, 3]}, {"k": {}}, {}, 7]
    row["parts"] = dice.sample(parts, dice.randrange(3))
    for path in ("tenant", "n", "at", "any"):
        if dice.random() < 0.01:
            pair = [value_of(dice, path), value_of(dice, path)]
            row[path] = dice.choice([pair, [pair], [], {"k": 1}, dice.choice(ANYTHING)])
    return {path: value for path, value in row.items() if dice.random() < 0.95}


MISSING = object()


def values_at(row, path):
    """Return the values at a path, with the elements of lists, and MISSING if it is missing."""
    key, _, rest = path.partition(".")
    value = row.get(key, MISSING)
    if rest and value is not MISSING:
        return [each for part in value if isinstance(part, dict) for each in values_at(part, rest)]
    return [value, *value] if isinstance(value, list) else [value]


def comparable(value):
    if isinstance(value, str) and value in TIMES:
        return "time", TIMES[value]
    return ("number" if type(value) in (int, float) else type(value)), value


ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def is_beyond(value, order, bound):
    # These two compare by their spelling: a bound that is no time, and the start of a time.
    if isinstance(value, str) and isinstance(bound, str):
        if bound not in TIMES or value == "2024-05":
            return order(value.encode(), bound.encode())
    (kind, left), (other, right) = comparable(value), comparable(bound)
    return kind == other and order(left, right)


def meets(values, name, operand):
    if name in ORDERS:
        return any(is_beyond(value, ORDERS[name], operand) for value in values)
    if name == "$exists":
        return any(value is not MISSING for value in values) == operand
    if name == "$regex":
        return any(isinstance(value, str) and re.search(operand, value) for value in values)
    wanted = [comparable(each) for each in (operand if name in ("$in", "$nin") else [operand])]
    found = any(comparable(None if value is MISSING else value) in wanted for value in values)
    return found != (name in ("$ne", "$nin"))


def passes(row, where):
    def holds(key, part):
        if key == "$not":
            return not passes(row, part)
        if key in ("$and", "$or"):
            return (all if key == "$and" else any)(passes(row, each) for each in part)
        return all(meets(values_at(row, key), *test) for test in part.items())

    return all(holds(*item) for item in where.items())


def random_test(dice, path):
    name = dice.choice(["$eq"] * 4 + ["$ne", "$in", "$in", "$nin", "$exists", *ORDERS])
    operand = value_of(dice, "any" if dice.random() < 0.1 else path)
    if name == "$exists" or (name in ORDERS and operand is None):
        return "$exists", dice.random() < 0.5
    if name in ("$in", "$nin"):
        return name, [operand, *(value_of(dice, path) for _ in range(dice.choice([0, 2, 30])))]
    return ("$regex", "1") if dice.random() < 0.05 else (name, operand)


def random_filter(dice, depth=0):
    where = {}
    for _ in range(dice.choice([1, 1, 2, 3])):
        joins = depth < 3 and dice.random() < 0.25
        key = dice.choice(["$and", "$or", "$not"] if joins else PATHS)
        if key == "$not":
            where[key] = random_filter(dice, depth + 1)
        elif joins:
            where[key] = [random_filter(dice, depth + 1) for _ in range(2)]
        else:
            where[key] = dict(random_test(dice, key) for _ in range(dice.choice([1, 1, 2])))
    return where


PATHS = ["tenant", "tenant", "n", "edge", "at", "tags", "any", "parts.k"]


def by_rows(where):
    """No column serves "_id", so this filter means the same but makes akin read every row."""
    return {"$and": [where, {"_id": {"$exists": False}}]}


def refusal(call):
    try:
        call()
    except InvalidError as error:
        return str(error).partition(", but")[0]
    return None


def add(akin, model, dice, ids):
    rows = [random_row(dice) for _ in ids]
    akin.add("c", np.array(ids, np.float32)[:, None], ids, rows)
    model.update(zip(ids, rows, strict=True))


def write(akin, model, dice):
    ids = dice.sample(range(5000), dice.choice([1, 20, 400]))
    known = [each for each in ids if each in model]
    where = {"tenant": {"$in": [value_of(dice, "tenant")] * 2}, **random_filter(dice, 3)}
    where = dice.choice([where, {"n": {"$gt": 380}, "$or": [where, random_filter(dice)]}])
    passing = [each for each, row in model.items() if passes(row, where)]
    choice = dice.randrange(6)
    if choice == 0:
        akin.delete("c", ids)
        for each in known:
            del model[each]
    elif choice == 1 and known:
        rows = [random_row(dice) for _ in known]
        akin.update("c", known, rows, replace=True)
        model.update(zip(known, rows, strict=True))
    elif choice == 2 and not refusal(lambda: akin.delete("c", where=where)):
        for each in passing:
            del model[each]
    elif choice == 3 and not refusal(lambda: akin.update("c", where=where, set={"n": 7})):
        model.update({each: model[each] | {"n": 7} for each in passing})
    elif choice == 4 and known:
        # This write fails at its last row, when its draft has changed the columns already.
        with pytest.raises(akin_client.NotFoundError):
            akin.update("c", [*known, -1], [random_row(dice) for _ in [*known, -1]], replace=True)
    else:
        add(akin, model, dice, ids)


def check(akin, model, dice):
    where = random_filter(dice)
    query = np.full((1, 1), -1, np.float32)  # Its nearest rows are those with the lowest ids.
    if refused := refusal(lambda: akin.count("c", where=by_rows(where))):
        assert refusal(lambda: akin.count("c", where=where)) == refused, where
        return
    lists = {
        name: dice.choices(range(5000), k=dice.choice([3, 600, 9000]))
        for name in ("only", "exclude")
        if dice.random() < 0.2
    }
    listed = set(lists.get("only", model)) - set(lists.get("exclude", ()))
    expected = sorted(each for each in listed & set(model) if passes(model[each], where))
    # A search comes first, because a count leaves a mask in the cache.
    own = {"where": where, **lists}
    options = dice.choice([own, {"filters": [own]}])
    assert list(akin.search("c", query, 5000, **options).ids) == expected, where
    assert akin.count("c", **own) == len(expected), where


@pytest.mark.parametrize("seed", range(3 * SEED, 3 * SEED + 3))
def test_random_filters_between_random_writes(akin, seed):
    dice, model = random.Random(seed), {}
    akin.create("c", 1, metric="l2")
    add(akin, model, dice, dice.sample(range(5000), 4200))
    for _ in range(60):
        write(akin, model, dice)
        if len(model) < 3000:
            add(akin, model, dice, dice.sample(range(5000), 3000))
        for _ in range(4):
            check(akin, model, dice)
    assert akin.status()["memory"]["columns"] > 8 * len(model)


def test_a_mistake_is_refused_for_as_long_as_the_rows_show_it(akin):
    rows = [{"at": "2024/05/01", "n": n, "vectors": 1} for n in range(2000)]
    akin.add("c", np.ones((len(rows), 1)), attributes=rows)
    later, spelled = {"at": {"$gt": "2024-01-01"}}, {"at": "2024/05/01"}
    for where in [later, {"n": 1} | later, {"id": {"$ne": "7"}}, {"vector": None}]:
        assert refusal(lambda where=where: akin.count("c", where=where))
    assert akin.count("c", where=spelled) == 2000
    akin.update("c", [5], [{"at": "2024-06-01"}])
    assert akin.count("c", where=later) == 1
    assert akin.count("c", where={"n": 1, "at": {"$gt": "2024-01-01", "$regex": "2"}}) == 0
    assert refusal(lambda: akin.count("c", where={"n": 1} | spelled))
    assert refusal(lambda: akin.count("c", where={"at": {"$lt": "1 May 2024"}}))
    assert refusal(lambda: akin.delete("c", where={"n": 1, "$not": later}))
    akin.delete("c", [5])
    assert akin.count("c", where={"n": 1} | spelled) == 1
    assert refusal(lambda: akin.count("c", where={"n": 2} | later))


def test_readers_see_their_own_state_while_columns_are_built_and_written(akin, daemon):
    """Each commit swaps the values of some rows, so in any one state a value has 100 rows."""
    rows, paths = 20000, [f"p{n}" for n in range(70)]
    values = np.arange(rows) % 200

    def attributes(ids):
        return [dict.fromkeys(paths, int(value)) for value in values[ids]]

    everything = np.arange(rows)
    akin.add("c", np.ones((rows, 1)), everything, attributes(everything))

    def read(first):
        with akin_client.connect(daemon.socket) as reader:
            for n in range(first, first + 140):
                path, other, value = paths[n % 70], paths[(n + 7) % 70], n % 199
                assert reader.count("c", where={path: value, other: {"$lte": value}}) == 100
                filters = [{"where": {path: {"$gt": v - 1, "$lte": v}}} for v in range(3)]
                found = reader.search("c", np.ones((3, 1)), 101, filters=filters, attributes=[path])
                assert found.attributes == [{path: v} for v in range(3) for _ in range(100)]

    dice = np.random.default_rng(SEED)
    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read, first) for first in (0, 35)]
        while not all(reader.done() for reader in readers):
            ids = dice.choice(rows, 30, replace=False)
            values[ids] = values[ids[::-1]]
            if dice.integers(2):
                akin.update("c", ids, attributes(ids))
            else:
                akin.add("c", np.ones((len(ids), 1)), ids, attributes(ids))
        for reader in readers:
            reader.result()


def test_a_reader_whose_column_is_ready_does_not_wait_for_a_write(akin, daemon):
    rows = [{"n": n, "text": "a" * 20 + "!"} for n in range(2000)]
    akin.add("c", np.ones((len(rows), 1)), attributes=rows)

    def delete_slowly():
        with akin_client.connect(daemon.socket, timeout=2) as writer:
            writer.delete("c", where={"text": {"$regex": "^(a+)+$"}})

    with ThreadPoolExecutor() as pool:
        deletion = pool.submit(delete_slowly)
        time.sleep(0.3)
        assert akin.count("c", where={"n": 7}) == 1
        assert not wait([deletion], 0.3).done
        assert isinstance(deletion.exception(), TimeoutError)


def test_columns_that_several_threads_build(akin):
    """Reversed slots, rare attributes and long lists make the threads meet in the same blocks."""
    dice, ids = random.Random(SEED), list(range(40_000))
    akin.add("c", np.ones((len(ids), 1)), ids)
    akin.delete("c", ids[1::2])
    rows = [random_row(dice) | {"doc": f"d{n // 3}"} for n in ids]
    for n in dice.sample(ids, 3):
        rows[n] |= {"tags": [f"g{each}" for each in range(20, 70_000)], "rare": "x"}
    akin.add("c", np.ones((len(ids), 1)), ids[::-1], rows[::-1])
    filters = [{path: dict([random_test(dice, path)])} for path in ("tenant", "n", "parts.k")]
    filters += [{"doc": {"$eq": f"d{n}"}} for n in (0, 7000)] + [{"rare": {"$eq": "x"}}]
    filters += [{"tags": {"$eq": "g69999"}}, {"tags": {"$in": ["g0", "g1", "g60"]}}]
    filters += [{"$or": [{"n": {"$gt": 300}}, {"tags": {"$ne": "g2"}}]}]
    for where in filters:
        expected = [n for n in ids if passes(rows[n], where)]
        assert akin.count("c", where=where) == len(expected), where
        assert akin.count("c", where=where, only=expected) == len(expected), where


def test_a_column_is_built_anew_after_a_row_that_is_too_long_for_the_loop(akin):
    akin.add("c", np.ones((2000, 1)), attributes=[{"a": n} for n in range(2000)])
    assert akin.count("c", where={"a": 7}) == 1
    akin.update("c", [0], [{"a": list(range(100_000))}])
    assert akin.count("c", where={"a": 7}) == 2
    assert akin.count("c", where={"a": {"$gt": 1998}}) == 2
    akin.delete("c", where={"a": {"$gte": 5}})
    assert akin.status()["memory"]["columns"] == 0


def test_columns_keep_within_the_limit_and_give_way_to_rows(folder):
    limit, paths = 16 << 20, [f"p{n}" for n in range(30)]
    with akin_client.start(folder, backend="cpu", settings={"memory.attributes": "16M"}) as akin:
        rows = [dict.fromkeys(paths, n % 100) for n in range(20000)]
        akin.add("c", np.ones((len(rows), 1)), attributes=rows)

        def room_after_filters(value):
            for path in paths:
                assert akin.count("c", where={path: value}) == 200
            assert akin.count("c", where=dict.fromkeys(paths, value)) == 200
            return akin.status()["memory"]["columns"]

        assert limit // 8 < room_after_filters(1) <= limit // 4
        with pytest.raises(akin_client.ExhaustedError):
            for _ in range(200):
                akin.add("other", np.ones((1, 1)), attributes=[{"text": "x" * 100_000}])
        assert akin.status()["memory"]["attributes"] > limit * 0.9
        assert room_after_filters(2) <= limit // 12


@pytest.mark.parametrize("name", [int, "tenant-{}".format])
def test_each_query_sees_its_own_tenant_as_rows_go_and_others_take_their_slots(akin, name):
    tenants = {}

    def put(ids, shift):
        tenants.update({id: (id + shift) % 300 for id in ids})
        rows = [{"t": name(tenants[id])} for id in ids]
        akin.add("c", np.array(ids, np.float32)[:, None], ids, rows)

    def delete(ids):
        akin.delete("c", ids)
        for id in ids:
            del tenants[id]

    def compare():
        asked = range(230, 305)
        filters = [{"where": {"t": name(t)}} if t % 9 else None for t in asked]
        found = akin.search("c", np.zeros((len(asked), 1)), 50, filters=filters)
        for t, hits in zip(asked, found, strict=True):
            own = sorted(id for id, owner in tenants.items() if owner == t or t % 9 == 0)
            assert hits.ids.tolist() == own[:50]

    akin.create("c", 1, metric="l2")
    put(range(9000), 0)
    compare()
    delete(range(0, 5000, 7))
    compare()
    delete(range(5000, 9000))  # The postings now have slots beyond the mask's end.
    compare()
    put(range(4000, 7000), 1)
    compare()
