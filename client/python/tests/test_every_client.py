"""Inputs that could give a wrong result without an error, in each of the three clients."""

import asyncio
import datetime
import re
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from akin_client import Attribute, Field, InvalidError, aio
from akin_client.dask import Cluster
from workers import workers

ROWS = [[1, 0], [0, 1]]


class Awaited:
    """The asyncio client, with each call run to its end."""

    def __init__(self, socket):
        self.socket = socket

    def __getattr__(self, method):
        async def call(*arguments, **options):
            async with await aio.connect(self.socket) as akin:
                return await getattr(akin, method)(*arguments, **options)

        return lambda *arguments, **options: asyncio.run(call(*arguments, **options))


@pytest.fixture(scope="module")
def dask():
    with workers(1) as client:
        yield client


@pytest.fixture(params=["blocking", "asyncio", "dask"])
def client(request, akin):
    """It has the collection "rows", which is empty."""
    client, options, socket = akin, {}, akin.socket
    if request.param == "asyncio":
        client = Awaited(socket)
    elif request.param == "dask":
        client = Cluster(request.getfixturevalue("dask"), lambda name: socket)
        options = {"shards": 2}
    client.create("rows", 2, metric="l2", ephemeral=True, **options)
    return client


def passing(client, where):
    return sorted(client.search("rows", [0, 0], where=where).ids.tolist())


@pytest.mark.parametrize(
    ("one", "other", "stored"), [(UUID(int=1), UUID(int=2), str), (Decimal(1), Decimal("2.0"), int)]
)
def test_uuids_and_decimals_are_ids(client, one, other, stored):
    client.add("rows", ROWS[0], one)
    client.add("rows", ROWS[1:], pd.Series([other]))
    client.update("rows", one, {"price": Decimal("0.30")})
    assert client.get("rows", stored(one)).attributes == [{"price": 0.3}]
    assert client.search("rows", ids=one).ids.tolist() == [stored(other)]
    assert client.search("rows", ROWS[0], exclude=one).ids.tolist() == [stored(other)]
    assert client.search("rows", ROWS[0], filters=[{"only": {other}}]).ids.tolist() == [
        stored(other)
    ]
    assert passing(client, {"id": one, "price": {"$lte": Decimal("0.3")}}) == [stored(one)]
    assert client.delete("rows", other).deleted == 1
    assert client.get("rows", [one, other], skip_unknown=True).skipped == [stored(other)]


def test_a_delete_by_time_compares_instants(client):
    times = ["2024-05-01T12:00:00+09:00", "2024-05-01T01:00:00-04:00"]
    client.add("rows", ROWS, [0, 1], [{"t": time} for time in times])
    client.delete("rows", where={"t": {"$gte": "2024-05-01T04:00:00Z"}})
    assert passing(client, {}) == [0]


def test_a_value_of_a_frame_finds_its_row(client):
    days = pd.to_datetime(["2024-04-30", "2024-05-01"])
    client.add("rows", ROWS, [0, 1], pd.DataFrame({"t": days, "p": np.float32([0.1, 0.7])}))
    times = [np.datetime64("2024-05-01", unit) for unit in ("D", "s", "ns")]
    for time in (days[1], datetime.datetime(2024, 5, 1), *times):
        assert passing(client, {"t": time}) == [1]
    assert passing(client, {"p": {"$gte": 0.7}}) == [1]


def test_a_compiled_pattern_finds_what_python_finds(client):
    texts = ["Émile", "emile\n", "a\nB", "aab", "٣", "{,}", "0", "\x0b", "a\\Z"]
    client.add("rows", np.ones((9, 2)), range(9), [{"s": text} for text in texts])
    for source in (r"^\w+$", r"e\Z", r"^\u00e9", r"^a{,2}b", r"[{,}\v]", r"\d", r"a . b", r"\\Z"):
        for flags in (0, re.IGNORECASE | re.MULTILINE, re.ASCII, re.I | re.DOTALL | re.VERBOSE):
            pattern = re.compile(source, flags)
            found = [row for row, text in enumerate(texts) if pattern.search(text)]
            assert passing(client, {"s": pattern}) == found, pattern
    pattern = re.compile("^A", re.IGNORECASE)
    assert passing(client, {"s": {"$regex": pattern}}) == [2, 3, 8]
    assert passing(client, {"s": {"$in": [pattern, "0"]}}) == [2, 3, 6, 8]
    assert client.delete("rows", where={"s": {"$not": pattern}}).deleted == 6
    with pytest.raises(InvalidError, match='in "s", a pattern must be compiled from a str'):
        passing(client, {"s": re.compile(b"a")})
    with pytest.raises(InvalidError, match="a Pattern cannot be sent"):
        client.add("rows", [[0, 0]], [0], [{"s": pattern}])


def test_info_lists_the_attributes_when_asked(client):
    assert client.info("rows", attributes=True).attributes == {}
    kinds = [
        {"n": 1, "tags": ["a", "b", 2], "by": {"name": "Ada"}},
        {"n": 1.5, "tags": [], "by": [{"name": None}, {"name": None, "on": "2024-05-01"}]},
        {"n": True, "by.name": "Bo"},
        {},
    ]
    client.add("rows", np.ones((80_000, 2)), range(80_000), kinds * 20_000)
    client.delete("rows", [0])
    each = 20_000
    assert client.info("rows").attributes is None
    about = client.info("rows", attributes=True)
    assert not about.more_attributes
    assert list(about.attributes.items()) == [
        ("by", Attribute(2 * each - 1, {"object": each - 1, "list": each}, {"object": each})),
        ("by.name", Attribute(3 * each - 1, {"string": 2 * each - 1, "null": each}, {})),
        ("by.on", Attribute(each, {"time": each}, {})),
        ("n", Attribute(3 * each - 1, {"integer": each - 1, "float": each, "boolean": each}, {})),
        (
            "tags",
            Attribute(
                2 * each - 1, {"list": 2 * each - 1}, {"string": each - 1, "integer": each - 1}
            ),
        ),
    ]


def test_keys_without_end_hide_no_other_attribute(client):
    rows = [{"seen": {f"user {row}": 1}} for row in range(3000)] + [{"last": 1, "k" * 129: 1}]
    client.add("rows", np.ones((3001, 2)), range(3001), rows)
    about = client.info("rows", attributes=True)
    assert about.more_attributes and len(about.attributes) <= 1024
    assert (about.attributes["seen"].rows, about.attributes["last"].rows) == (3000, 1)


def test_null_follows_mongodb_through_lists(client):
    client.add("rows", ROWS, [0, 1], [{"a": [{"b": 1}, {"c": 2}]}, {"a": [1, 2]}])
    assert passing(client, {"a.b": None}) == [0]


def test_an_update_follows_paths_and_takes_no_vector(client):
    client.add("rows", ROWS[0], "a", {"acl": {"group": "public"}})
    with pytest.raises(InvalidError, match="embedding"):
        client.update("rows", "a", {"embedding": [0, 1]})
    client.update("rows", "a", {"acl.group": "private"})
    assert client.get("rows", "a").attributes == [{"acl": {"group": "private"}}]


def test_a_gap_in_the_table_of_an_update_removes_nothing(client):
    before = [{"a": 1, "b": 2}] * 2
    client.add("rows", ROWS, [0, 1], before)
    gaps = pd.DataFrame([{"a": 3, "b": 4}, {"a": 5}])
    for table in (gaps, pa.Table.from_pandas(gaps.astype("float32"))):
        with pytest.raises(InvalidError, match='row 1 of the column "b"'):
            client.update("rows", [0, 1], table)
    assert client.get("rows", [0, 1]).attributes == before
    client.update("rows", [0, 1], gaps[["a"]])
    assert client.get("rows", [0, 1]).attributes == [{"a": 3, "b": 2}, {"a": 5, "b": 2}]
    client.update("rows", [0, 1], gaps, replace=True)
    assert passing(client, {"b": None}) == [1]


def test_frames_in_different_orders_are_not_paired(client):
    frame = pd.DataFrame({"sku": ["a", "b"], "n": [1, 2], "v": ROWS})
    back = frame[::-1]
    for call in (
        lambda: client.add("rows", frame["v"], back["sku"]),
        lambda: client.add("rows", frame["v"], ["a", "b"], back[["n"]]),
        lambda: client.update("rows", frame["sku"], back[["n"]]),
    ):
        with pytest.raises(InvalidError, match="different orders.*reindex.*reset_index"):
            call()
    client.add("rows", back["v"], back["sku"], back[["n"]].set_axis([5, 6]))
    stored = client.get("rows", ["a", "b"])
    assert (stored.vectors.tolist(), stored.attributes) == (ROWS, [{"n": 1}, {"n": 2}])


def test_an_add_that_would_change_or_lose_rows_is_refused(client):
    client.add("rows", ROWS, [0, 1])
    for vectors, words in (
        (np.int32([[16777217, 0]]), "16777217"),
        (pd.DataFrame({"x": [0.5]}).reset_index(), '"index"'),
        (np.empty((0, 2)), "no rows"),
    ):
        with pytest.raises(InvalidError, match=words):
            client.add("rows", vectors, range(len(vectors)), replace_where={})
    assert client.get("rows", [0, 1]).vectors.tolist() == ROWS


def test_a_row_that_lacks_an_l2_field_is_no_hit(client):
    client.create("pairs", fields=[Field("a", 1, "l2"), Field("b", 1, "l2")])
    client.add("pairs", {"a": [[1], [1]], "b": [[2], [1]]}, ["x", "y"], present={"b": [1, 0]})
    assert client.search("pairs", {"a": [1], "b": [1]}).ids.tolist() == ["x"]


def test_a_dropped_row_has_a_copy_that_stays(client):
    client.add("rows", [[0, 0], [1, 0], [2, 0]], ["a", "b", "c"])
    assert list(client.drop_list("rows", 1)) == [("a", "b", 1)]
