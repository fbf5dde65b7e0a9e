"""Searches with many filters and long lists of ids, up to those that no request holds."""

import asyncio
from decimal import Decimal
from types import MappingProxyType
from uuid import UUID

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import akin_client
from akin_client import InvalidError, LimitError, NotFoundError, aio
from oracle import scores, whole_numbers

ROWS, K = 3000, 5
NAMINGS = {
    "ordinals": lambda row: row,
    "integers": lambda row: (row - 9) * 2**40,
    "strings": lambda row: f"é{row}",
    "uuids": lambda row: UUID(int=row % 2**64),
    "decimals": lambda row: Decimal(row) * 3,
}


def best_among(query, rows, passing):
    order = np.argsort(-scores(query, rows)[0], kind="stable")
    return order[passing[order]][:K].tolist()


def as_stored(id):
    return str(id) if isinstance(id, UUID) else id


@pytest.mark.parametrize("naming", NAMINGS)
@pytest.mark.parametrize("queries", [1, 40])
def test_long_lists_of_ids_in_every_form_and_between_writes(akin, rng, naming, queries):
    name, rows = NAMINGS[naming], whole_numbers(rng, ROWS, 8)
    akin.add("rows", rows, [name(row) for row in range(ROWS)], ephemeral=True)
    forms = [list, tuple, set, iter, np.array, lambda ids: np.array(ids).repeat(2)[::2]]
    is_live, asked = np.ones(ROWS, bool), whole_numbers(rng, queries, 8)

    def some(count):
        """Some are repeated, and some unknown, of which one is a row's id in 32 bits."""
        chosen = [*rng.integers(-9, ROWS + 2000, count).tolist(), *[2**32 + 7] * (count > 9)]
        chosen = chosen[:count] if naming == "integers" else chosen
        return forms[rng.integers(len(forms))]([name(row) for row in chosen]), chosen

    def narrow(passing, **counts):
        filter = {}
        for key, count in counts.items():
            filter[key], chosen = some(count)
            passing &= np.isin(np.arange(ROWS), chosen) == (key == "only")
        return filter

    def check():
        passing = np.tile(is_live, (queries, 1))
        shared = narrow(passing, only=9000, exclude=1100)
        kinds = [{"exclude": 3000}, {"only": 400, "exclude": 30}, {"only": 0}, {"exclude": 0}, {}]
        filters = [narrow(own, **kinds[n % 5]) or None for n, own in enumerate(passing)]
        results = akin.search("rows", asked, K, filters=filters, **shared)
        for query, own, hits in zip(asked, passing, results, strict=True):
            assert hits.ids.tolist() == [as_stored(name(r)) for r in best_among(query, rows, own)]

    check()
    assert akin.pairs("rows", name(1), [name(1)]).a.tolist() == [as_stored(name(1))]
    is_live[::3] = False
    akin.delete("rows", [name(row) for row in range(0, ROWS, 3)])
    check()
    rows[1::3] = whole_numbers(rng, ROWS // 3, 8)
    akin.add("rows", rows[1::3], [name(row) for row in range(1, ROWS, 3)])
    check()


@pytest.mark.parametrize(
    ("good", "bad", "words"),
    [
        (1, True, "id number 2000 must be an integer or a string"),
        (1, 1.0, "id number 2000 must be an integer or a string"),
        (1, 2**63, r"is 2\^63 or more"),
        (1, "a", "another kind"),
        ("a", 1, "another kind"),
        ("a", "a\0b", "must not hold a NUL"),
        ("a", "", "1 to 4096 bytes"),
        ("a", "x" * 4097, "1 to 4096 bytes"),
    ],
)
def test_a_bad_id_in_a_long_list_is_refused(akin, good, bad, words):
    akin.add("rows", [1], good)
    with pytest.raises(InvalidError, match=words):
        akin.search("rows", [[1], [1]], filters=[{"only": [good]}, {"only": [good] * 2000 + [bad]}])
    with pytest.raises(InvalidError, match="ids, but these are"):
        akin.search("rows", [1], exclude=["a" if good == 1 else 1] * 2000)


def test_filters_are_converted_and_checked_like_any_other(akin):
    akin.add("rows", [[1], [2]], None, [{"p": 0.7}, {"p": 0.1}])
    filters = [{"where": {"p": np.float32(0.7)}}, MappingProxyType({"where": {"p": 0.1}})]
    assert akin.search("rows", [[1], [1]], filters=iter(filters)).ids.tolist() == [0, 1]
    assert akin.search("rows", [1], filters=filters[:1]).ids.tolist() == [0]
    for own, words in (({"where": {1: 2}}, "strings as keys"), ({"p": 1}, '"p"'), (7, "or a dict")):
        with pytest.raises(InvalidError, match=words):
            akin.search("rows", [1], filters=[own])


@pytest.fixture(scope="module")
def tight():
    limits = {"frame_bytes": "256 KiB", "buffer_bytes": "1 MiB"}
    with akin_client.Daemon(settings={f"limits.{k}": v for k, v in limits.items()}) as daemon:
        yield daemon.socket


def test_a_search_that_is_too_large_is_split(tight, rng):
    rows, queries = whole_numbers(rng, 300, 8), whole_numbers(rng, 2501, 8)
    passing = rng.random((len(queries), len(rows))) < 0.7
    passing[::100] = False

    def filters():
        for own in passing:
            most, others = np.flatnonzero(own | (np.arange(300) < 9)), np.flatnonzero(~own[:9])
            yield {"where": {"id": {"$in": most.tolist()}}, "exclude": iter(others.tolist())}

    async def from_asyncio():
        async with await aio.connect(tight) as client:
            return await client.search("split", queries, K, filters=filters())

    with akin_client.connect(tight) as akin:
        akin.add("split", rows, ephemeral=True)
        expected = [best_among(q, rows, own) for q, own in zip(queries, passing, strict=True)]
        whole = akin.search("split", queries, K, filters=filters(), only=iter(range(2000)))
        for results in (whole, asyncio.run(from_asyncio())):
            assert [hits.ids.tolist() for hits in results] == expected
        parts = list(akin.iter_search("split", queries, K, filters=filters()))
        assert len(parts) > 3
        for part in parts:
            assert [hits.ids.tolist() for hits in part] == expected[part.first :][: len(part)]

        with pytest.raises(InvalidError, match="2501 queries, but 2502 filters"):
            akin.search("split", queries, filters=[*filters(), None])
        with pytest.raises(LimitError, match="from query 2 on.*frame_bytes"):
            akin.search("split", queries[:3], filters=[None, None, {"where": {"p": "x" * 2**18}}])


def test_queries_of_every_kind_are_split(tight, rng):
    rows, ids = whole_numbers(rng, 20, 256), [f"{row:01000}" for row in range(20)]
    with akin_client.connect(tight) as akin:
        akin.add("plain", rows, ids, ephemeral=True)
        akin.add("fields", {"a": rows, "b": rows}, ephemeral=True)
        many, has_b = np.tile(rows, (101, 1)), np.tile(np.arange(20) % 2, 101)
        assert akin.search("plain", many, 1).ids.tolist() == ids * 101
        found = akin.search("fields", {"a": many, "b": many}, 1, present={"b": has_b})
        assert_array_equal(found.ids, np.tile(np.arange(20), 101))
        assert_array_equal(found.scores, 1 + has_b)
        once = akin.search("plain", ids=ids, k=1).ids.tolist()
        assert akin.search("plain", ids=ids * 31, k=1).ids.tolist() == once * 31
        with pytest.raises(NotFoundError, match="unheard of"):
            akin.search("plain", ids=[*ids * 31, "unheard of"])


def test_a_search_with_more_values_than_a_frame_holds_is_split(akin):
    akin.add("rows", [[1]] * 7, None, [{"n": n} for n in range(7)], ephemeral=True)
    filters = [{"where": {"n": {"$in": [n % 7] * 4000}}} for n in range(300)]
    assert_array_equal(akin.search("rows", [[1]] * 300, filters=filters).ids, np.arange(300) % 7)


def test_a_lookup_that_the_workers_share_may_fail_at_its_last_id(akin):
    ids = [f"row-{n}" for n in range(40_000)]
    akin.add("rows", np.arange(len(ids), dtype=np.float32)[:, None], ids, metric="l2")
    with pytest.raises(InvalidError, match="1 to 4096 bytes"):
        akin.search("rows", [0], exclude=[*ids, ""])
    kept = ids[::9973]
    akin.delete("rows", ids[1::9973])
    results = akin.search("rows", [0], exclude=[id for id in ids if id not in kept])
    assert results.ids.tolist() == kept
