"""Three daemons behind Dask's workers, against one daemon that has all the rows."""

import contextlib
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import akin_client
from akin_client import ExistsError, Field, InvalidError, NotFoundError, UnavailableError
from akin_client.dask import Cluster, MissingShardError, _dedupe, _tasks, shard_of
from oracle import assert_best, eventually, whole_numbers
from workers import workers


@contextlib.contextmanager
def daemons(*folders):
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(akin_client.Daemon(folder)) for folder in folders]


def cluster_of(dask, running):
    """With more workers than daemons, some share one."""
    sockets = [daemon.socket for daemon in running]
    return Cluster(dask, lambda name: sockets[name % len(sockets)], reconnect=0)


@pytest.fixture(scope="module")
def dask():
    with workers(4) as client:
        yield client


@pytest.fixture(scope="module")
def three():
    with daemons(None, None, None) as running:
        yield running


@pytest.fixture
def cluster(dask, three):
    cluster = cluster_of(dask, three)
    yield cluster
    for name in cluster.names():
        cluster.drop(name, incomplete_ok=True)


@pytest.fixture
def rows(rng):
    return rng.standard_normal((900, 12), np.float32)


def assert_same(found, expected):
    for member in ("counts", "ids", "scores", "field_scores"):
        assert_array_equal(getattr(found, member), getattr(expected, member))
    assert (found.attributes, found.groups) == (expected.attributes, expected.groups)


def assert_same_pairs(found, expected):
    assert len(expected) > 10
    assert sorted(found) == sorted((min(a, b), max(a, b), score) for a, b, score in expected)


def test_two_spellings_of_an_instant_are_one_group_across_shards(cluster, akin, rows):
    spellings = ["2024-05-01", "2024-05-01T09+09", "20240501T000000Z", "2024-04-30 20:00:00.0-04"]
    spellings += ["2024-04-30T23:59:60 UTC", "2024-05-01T00:00:00.000000001", "20240501"]
    spellings += ["2024-02-30", "2024-05-01 00", "soon"]
    for each in (cluster, akin):
        each.create("rows", 12)
        each.add("rows", rows[:200], range(200), [{"t": text} for text in spellings] * 20)
    found, expected = (each.search("rows", rows[:20], 9, group_by="t") for each in (cluster, akin))
    assert set(expected.counts) == {6}
    assert_same(found, expected)


def test_the_hash_never_changes():
    """SplitMix64's published outputs for these seeds, and `printf 007 | b2sum -l 64`."""
    prime = 2**31 - 1
    assert shard_of([0, 1234567], prime).tolist() == [
        0xE220A8397B1DCDAF % prime,
        6457827717110365317 % prime,
    ]
    digest = bytes.fromhex("492a8021fcec81bd")
    assert shard_of("007", prime) == int.from_bytes(digest, "little") % prime


@pytest.mark.parametrize("count", range(1, 8))
def test_each_two_shards_meet_once(count):
    met = sorted(sorted([a, b]) for a in range(count) for b in _dedupe.partners(a, count))
    assert met == [[a, b] for a in range(count) for b in range(a + 1, count)]


@pytest.mark.parametrize(
    ("metric", "type", "threshold", "label"),
    [("cosine", "f32", 0.85, int), ("dot", "bf16", 15, str), ("l2", "f16", 1.9, str)],
)
def test_answers_are_those_of_one_daemon(
    cluster, akin, rows, monkeypatch, metric, type, threshold, label
):
    ids = list(map(label, range(-5, 895)))
    kinds = [1, 1.0, True, "1", [1], {"a": 1}, None]
    attributes = [{"n": n, "kind": kinds[n % 7]} for n in range(900)]
    written = []
    for each in (cluster, akin):
        each.create("rows", 12, metric=metric, type=type)
        written.append(
            [
                each.add("rows", rows, ids, attributes),
                each.add("rows", -rows[:4], ids[:2] * 2, replace_where={"n": {"$gte": 890}}),
                each.update("rows", ids[10:14], [{"n": 0}] * 4),
                each.delete("rows", ids[20:30]),
                each.delete("rows", where={"n": 40}),
            ]
        )
    assert [vars(w) | {"first_id": 0} for w in written[1]] == list(map(vars, written[0]))
    assert all(250 < shard.about.rows < 350 for shard in cluster.shards("rows"))
    assert cluster.info("rows").rows == akin.info("rows").rows

    where = {"n": {"$lt": 700}}
    for question in [
        {"queries": rows[:50]},
        {"queries": rows[:2], "k": 2000, "where": where, "attributes": True},
        {"queries": rows[:200], "threshold": threshold},
        {"queries": rows[:200], "threshold": threshold, "k": 2},
        {"queries": rows[:20], "k": 4, "group_by": "kind"},
        {"ids": ids[5:7], "filters": [None, {"only": ids[:9], "exclude": ids[8]}]},
        {"queries": rows[:0]},
    ]:
        assert_same(cluster.search("rows", **question), akin.search("rows", **question))
    assert cluster.count("rows", where=where) == akin.count("rows", where=where)
    got, expected = (each.get("rows", ids[15:0:-1]) for each in (cluster, akin))
    assert (got.ids.tolist(), got.attributes) == (expected.ids.tolist(), expected.attributes)
    assert_array_equal(got.vectors, expected.vectors)
    monkeypatch.setattr(_dedupe, "BLOCK_BYTES", 100 * 12 * 4)
    assert_same_pairs(*(each.dedupe("rows", threshold, where=where) for each in (cluster, akin)))


def test_a_row_that_would_lose_a_field_stops_the_write_on_every_shard(cluster, rows):
    cluster.create("rows", fields={"a": 5, "b": 7})
    cluster.add("rows", {"a": rows[:1, :5], "b": rows[:1, 5:]}, [7])
    with pytest.raises(InvalidError, match="refuses: .* the row 7 would lose"):
        cluster.add("rows", {"a": rows[:99, :5]}, range(99))
    assert cluster.count("rows") == 1
    assert cluster.add("rows", {"a": rows[:99, :5]}, range(99), replace_where={"id": 7}).rows == 99


def test_fields_and_more_shards_than_daemons(cluster, akin, rows):
    vectors, present = {"a": rows[:, :5], "b": rows[:, 5:]}, {"b": np.arange(900) % 4 > 0}
    cluster.create("rows", fields={"a": 5, "b": 7}, shards=4)
    cluster.add("rows", vectors, range(900), present=present)
    akin.add("rows", vectors, present=present)
    assert len({shard.site.socket for shard in cluster.shards("rows")}) == 3
    weights = {"b": 0.5}
    question = {"ids": range(9), "weights": weights, "field_scores": True}
    assert_same(cluster.search("rows", **question), akin.search("rows", **question))
    assert_same_pairs(*(each.dedupe("rows", 1.35, weights=weights) for each in (cluster, akin)))


@pytest.mark.parametrize("weights", [None, {"a": 0}])
@pytest.mark.parametrize(("metric", "threshold"), [("l2", -1.0), ("dot", -0.5)])
def test_pairs_of_rows_that_lack_fields(cluster, akin, rows, rng, weights, metric, threshold):
    vectors = {"a": rows[:60, :2], "b": rows[:60, 2:4], "c": rows[:60, 4:6]}
    present = {name: rng.random(60) < 0.6 for name in vectors}
    fields = [Field("a", 2, metric), Field("b", 2, metric), Field("c", 2, "cosine")]
    for each in (cluster, akin):
        each.create("rows", fields=fields)
        each.add("rows", vectors, range(60), present=present)
    assert_same_pairs(*(e.dedupe("rows", threshold, weights=weights) for e in (cluster, akin)))


@pytest.mark.parametrize("label", [int, "{:03}".format])
def test_the_drop_list_is_that_of_one_daemon_with_rising_ids(cluster, akin, rows, label):
    for each in (cluster, akin):
        each.create("rows", 3)
        each.add("rows", rows[:300, :3], list(map(label, range(300))))
    found, expected = (list(each.drop_list("rows", 0.97)) for each in (cluster, akin))
    assert found == expected and 100 < len(found) < len(akin.dedupe("rows", 0.97))
    assert len(cluster.drop_list("rows", 2)) == 0


def test_a_patch_that_one_row_cannot_take_changes_no_shard(cluster):
    cluster.create("rows", 2)
    cluster.add("rows", [[1, 0]] * 9, range(9), [{"a": {"b": np.float32(0.7)}}] * 9)
    for patch in ({"embedding": [0, 1]}, {"$set": {"a": 1}}):
        with pytest.raises(InvalidError, match="the id 8 cannot take") as raised:
            cluster.update("rows", range(9), [{"a.b": 1}] * 8 + [patch])
        assert "repeat" not in str(raised.value)
    assert cluster.count("rows", where={"a.b": np.float32(0.7)}) == 9
    with pytest.raises(InvalidError, match="no rows"):
        cluster.add("rows", [], [], replace_where={})


def test_large_arrays_and_empty_shards(cluster, rng):
    rows = whole_numbers(rng, 1000, 1024)
    cluster.create("rows", 1024)
    cluster.add("rows", rows[0], "first")
    assert list(cluster.search("rows", rows[0])[0]) == [("first", 1, None)]
    assert len(cluster.dedupe("rows", 0)) == 0
    for id in range(6):
        with pytest.raises(InvalidError, match="has string ids"):
            cluster.add("rows", rows[0], id)
    cluster.drop("rows")
    cluster.create("rows", 1024)
    cluster.add("rows", rows, range(1000))
    assert_best(cluster.search("rows", rows[:300], 3), rows[:300], rows, 3)


def test_a_write_that_one_shard_refuses_changes_none(cluster, three, rows):
    cluster.create("rows", 12)
    cluster.add("rows", rows[:100], range(100))
    rows[-1, 0] = np.nan
    with pytest.raises(InvalidError, match=f"{shard_of(899, 3)[0]}-of-3.*row 899, .*NaN"):
        cluster.add("rows", rows, range(900), replace_where={})
    with pytest.raises(InvalidError, match="attributes of row 99 "):
        cluster.update("rows", range(100), [{}] * 99 + [{"n": np.inf}])
    with pytest.raises(InvalidError, match="a set has no order"):
        cluster.add("rows", rows[:2], {1, 2})
    with pytest.raises(NotFoundError, match="100"):
        cluster.update("rows", range(101), [{"seen": True}] * 101)
    with pytest.raises(InvalidError, match="900 rows, but ids has 899"):
        cluster.add("rows", rows, range(899))
    assert cluster.count("rows", where={"seen": None}) == cluster.count("rows") == 100


def test_an_update_that_would_overfill_a_row_changes_no_shard(cluster):
    cluster.create("rows", 1)
    keys, text = dict.fromkeys(map(str, range(1023)), 1), {"t": "x" * ((1 << 20) - 13)}
    cluster.add("rows", [[1]] * 10, range(10), [{}] * 8 + [keys, text])
    for ids, last in (
        ([8], [{"a": 1, "b": 1}]),
        ([8, 8], [{"a": 1}, {"b": 1}]),
        ([9], [{"abcd": 1}]),  # One byte too many.
    ):
        words = f"the id {ids[0]} .*may " + ("take at most" if ids == [9] else "have")
        with pytest.raises(akin_client.LimitError, match=words) as raised:
            cluster.update("rows", [*range(8), *ids], [{"seen": True}] * 8 + last)
        assert "repeat" not in str(raised.value)
    assert cluster.count("rows", where={"seen": True}) == 0
    assert cluster.update("rows", [8, 9], [{"a": 1, "b": 1, "0": None}, {"abc": 1}]).updated == 2
    assert cluster.update("rows", [8, 9], [text, keys], replace=True).updated == 2


def test_updates_by_filter_and_of_fields_reach_every_shard_or_none(cluster):
    cluster.create("rows", fields={"a": 1, "b": 1})
    ids = range(30)
    cluster.add("rows", {"a": [[1]] * 30, "b": [[2]] * 30}, ids, [{"n": n} for n in ids])
    cluster.update("rows", [29], [{"m": 1}])
    with pytest.raises(InvalidError, match="the id 29"):
        cluster.update("rows", where={}, set={"m.x": 1})
    assert cluster.count("rows", where={"m.x": 1}) == 0
    assert cluster.update("rows", where={"n": {"$lt": 20}}, set={"n": None}).updated == 20
    with pytest.raises(NotFoundError):
        cluster.update("rows", range(31), vectors={"a": [[9]] * 31})
    assert cluster.update("rows", ids, vectors={"b": [[n + 3] for n in ids]}).updated == 30
    rows = cluster.get("rows", ids)
    assert (rows.vectors["a"] == 1).all() and rows.vectors["b"].tolist() == [[n + 3] for n in ids]
    assert rows.attributes[19:21] == [{}, {"n": 20}]


def test_names(cluster, three):
    cluster.create("rows", 1)
    with pytest.raises(ExistsError):
        cluster.create("rows", 1)
    with pytest.raises(NotFoundError, match='"row"'):
        cluster.count("row")
    with pytest.raises(InvalidError, match="metric"):
        cluster.create("other", 1, metric="manhattan")
    taken = cluster.shards("rows")[0]
    elsewhere = next(d.socket for d in three if d.socket != taken.site.socket)
    akin_client.connect(elsewhere).create(taken.name, 1)
    with pytest.raises(InvalidError, match="a shard twice"):
        cluster.delete("rows", 1)
    assert cluster.names() == ["rows"]


def test_a_create_that_one_daemon_refuses_leaves_nothing(dask, three):
    with akin_client.Daemon(settings={"limits.collections": 1}) as full:
        cluster = cluster_of(dask, [*three, full])
        with pytest.raises(akin_client.LimitError):
            cluster.create("rows", 1, shards=8)
        assert cluster.names() == []


def test_killing_a_daemon_and_restarting_everything(dask, folder, rng):
    rows = whole_numbers(rng, 300, 16)
    folders = [folder / name for name in "abc"]
    with daemons(*folders) as running:
        cluster = cluster_of(dask, running)
        cluster.create("rows", 16)
        cluster.add("rows", rows, range(300))
        os.kill(running[1].pid, signal.SIGKILL)
        for call in (
            lambda: cluster.search("rows", rows[0]),
            lambda: cluster.search("rows", rows[0], threshold=0),
            lambda: cluster.count("rows"),
            lambda: cluster.dedupe("rows", 0.9),
            lambda: cluster.add("rows", rows, range(300, 600)),
            lambda: cluster.delete("rows", where={}),
            lambda: cluster.drop("rows"),
        ):
            with pytest.raises(MissingShardError, match=r"lacks shard \d of 3: worker tcp"):
                call()
        with pytest.raises(UnavailableError, match="every worker's daemon"):
            cluster.create("other", 1)

    with daemons(*folders[::-1]) as running, workers(3) as other:
        cluster = cluster_of(other, running)
        assert_best(cluster.search("rows", rows[:20], 5), rows[:20], rows, 5)
        assert cluster.add("rows", rows, range(300)).replaced == 300

        # Worker 3 takes the place of worker 0, at another address.
        other.cluster.scale(4)
        other.wait_for_workers(4)
        other.cluster.sync(other.cluster.workers[0].close)
        eventually(lambda: len(other.nthreads()) == 3)
        assert cluster.count("rows") == 300

    shutil.rmtree(folders[2])
    with daemons(*folders) as running, pytest.raises(MissingShardError, match="no worker has"):
        cluster_of(dask, running).search("rows", rows[0])


def test_a_worker_that_goes_during_a_search(cluster, three, monkeypatch):
    cluster.create("rows", 1)
    entered, may_go = threading.Event(), threading.Event()

    def stuck(site):
        if site.socket == three[0].socket:
            entered.set()
            may_go.wait()
        return akin_client.Client(site.socket)

    with workers(3) as dask, ThreadPoolExecutor() as pool:
        monkeypatch.setattr(_tasks, "client_of", stuck)
        search = pool.submit(cluster_of(dask, three).search, "rows", [1])
        entered.wait()
        dask.cluster.sync(dask.cluster.workers[0].close, executor_wait=False)
        error = search.exception()
        may_go.set()
    assert type(error) is MissingShardError and "lost the worker" in str(error)


def test_a_daemon_that_goes_as_it_commits(dask, three, monkeypatch):
    with akin_client.Daemon() as doomed:
        cluster = cluster_of(dask, [three[0], doomed])
        cluster.create("rows", 1)
        end = akin_client.Write.__exit__

        def stop_first(*arguments):
            doomed.stop()
            end(*arguments)

        monkeypatch.setattr(akin_client.Write, "__exit__", stop_first)
        with pytest.raises(MissingShardError, match="may have stored their part") as raised:
            cluster.add("rows", [[1]] * 10, range(10))
        assert not raised.value.retryable
        cluster.drop("rows", incomplete_ok=True)
