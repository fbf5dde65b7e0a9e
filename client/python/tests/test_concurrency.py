"""One client, shared by threads, forked children and asyncio's tasks."""

import asyncio
import inspect
import multiprocessing
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import akin_client
from akin_client import Client, InvalidError, TimedOutError, aio
from oracle import assert_best, eventually, whole_numbers


@pytest.fixture
def rows(akin, rng):
    rows = whole_numbers(rng, 1000, 64)
    akin.add("rows", rows, ephemeral=True)
    return rows


@pytest.fixture
def endless(akin, rng):
    """The arguments of a dedupe that has five billion pairs."""
    akin.add("many", whole_numbers(rng, 100_000, 2), ephemeral=True)
    return "many", -1


def is_idle(akin):
    return akin.status()["requests"]["in_flight"] == 1


def search_often(akin, rows, first):
    for count in (1, 400, 3) * 3:
        queries = rows[first:][:count]
        assert_best(akin.search("rows", queries, 5), queries, rows, 5)


def in_child(work, *arguments):
    child = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    child.start()
    return child


def test_threads(akin, rows):
    def work(number):
        search_often(akin, rows, number)
        akin.add("log", [1], number)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert akin.count("log") == 8


def test_children_that_are_forked_while_a_thread_is_asking(akin, rows):
    def search_without_blas():
        for _ in range(20):
            assert akin.search("rows", rows[:400], 1).ids.tolist() == list(range(400))

    with ThreadPoolExecutor() as pool:
        busy = pool.submit(search_without_blas)
        children = [in_child(search_without_blas) for _ in range(3)]
        busy.result()
    for child in children:
        child.join()
        assert child.exitcode == 0


def test_a_child_leaves_its_parents_write_alone(akin):
    def child_adds():
        with pytest.raises(ConnectionError, match="fork"):
            write.add([2])

    with akin.write("rows", dim=1) as write:
        write.add([1])
        child = in_child(child_adds)
        child.join()
    assert (child.exitcode, write.result.rows) == (0, 1)


def test_pickling_and_closing(akin, rows):
    other = pickle.loads(pickle.dumps(akin.with_timeout(60)))
    assert other.count("rows") == 1000
    other.close()
    with pytest.raises(InvalidError, match="closed"):
        other.count("rows")
    assert akin.count("rows") == 1000


def test_a_timeout(akin, endless):
    with pytest.raises(TimedOutError):
        akin.with_timeout(0.05).clusters(*endless)
    eventually(lambda: is_idle(akin))


def test_leaving_a_stream_stops_its_work(akin, endless):
    for part in akin.iter_matrix("many", [[1, 2]] * 100_000):
        assert akin.count("many") == part.scores.shape[1]
        break
    eventually(lambda: is_idle(akin))


def test_ctrl_c_stops_the_work(akin, endless):
    def interrupt():
        eventually(lambda: not is_idle(akin))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor() as pool, pytest.raises(KeyboardInterrupt):
        pool.submit(interrupt)
        akin.clusters(*endless)
    signal.signal(signal.SIGINT, before)
    eventually(lambda: is_idle(akin))


def test_asyncio_has_the_same_methods():
    def methods(kind):
        public = inspect.getmembers(kind, inspect.isfunction)
        return {n: list(inspect.signature(f).parameters)[1:] for n, f in public if n[0] != "_"}

    assert methods(aio.AsyncClient) == methods(Client)
    assert methods(Client)["search"][:3] == ["name", "queries", "k"]


async def test_many_tasks(akin, rows):
    async with await aio.connect(akin.socket) as client:
        batches = [rows[n:][: 1 if n % 50 else 400] for n in range(300)]
        answers = await asyncio.gather(*(client.search("rows", batch, 3) for batch in batches))
    for results, batch in zip(answers, batches, strict=True):
        assert_best(results, batch, rows, 3)


async def test_writes_and_streams_with_asyncio(akin, rng):
    rows = whole_numbers(rng, 10_000, 512)
    async with aio.AsyncClient(akin.socket) as client:
        async with client.write("rows", dim=512, ephemeral=True) as write:
            await write.add(rows)
            await write.delete(0)
        exported = [id async for part in client.iter_export("rows") for id in part.ids]
    assert exported == list(range(1, 10_000))


async def test_cancelling_a_task_stops_its_work(akin, endless):
    async with aio.AsyncClient(akin.socket) as client:
        task = asyncio.create_task(client.clusters(*endless))
        while is_idle(akin):
            await asyncio.sleep(0.01)
        assert await client.count("many") == 100_000
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        eventually(lambda: is_idle(akin))


def test_a_client_outlives_an_event_loop(akin, rows):
    client = aio.AsyncClient(akin.socket)
    assert [asyncio.run(client.count("rows")) for _ in range(2)] == [1000, 1000]


def test_slow_exports_cannot_pile_up_old_states_of_a_full_store():
    settings = {
        "memory.attributes": "4MiB",
        "limits.reply_bytes": "256KiB",
        "limits.stall_seconds": 1,
    }
    with ThreadPoolExecutor(3) as pool, akin_client.start(settings=settings) as akin:
        with pytest.raises(akin_client.ExhaustedError, match="memory.attributes"):
            while True:
                rows = akin.add("rows", np.ones((1000, 256), np.float32), ephemeral=True).rows
        for first in range(3):
            parts = akin.iter_export("rows")
            next(parts)
            pool.submit(list, (time.sleep(0.1) for _ in parts))
            rows = akin.delete("rows", range(first, rows, 500)).rows
            assert akin.status()["memory"]["attributes"] <= (4 << 20) * 17 / 16 + 33 * rows


def test_slow_patterns_hold_up_nobody_and_end_with_their_requests(akin):
    rows, slow = 50_000, {"s": {"$regex": "^(a+)+$"}}  # Each row takes it a million steps.
    attributes = [{"s": "a" * 19 + "!", "n": [[row]]} for row in range(rows)]
    akin.add("rows", np.ones((rows, 1)), attributes=attributes, ephemeral=True)

    async def main():
        async with await aio.connect(akin.socket) as client:
            counts = [asyncio.create_task(client.count("rows", where=slow)) for _ in range(8)]
            assert await client.count("rows", where={"n": {"$elemMatch": {"$eq": [7]}}}) == 1
            assert await client.count("rows", where={"s": {"$regex": "!"}}) == rows
            assert (await client.delete("rows", where={"n": [[7]]})).deleted == 1
            assert not any(count.done() for count in counts)
            for count in counts:
                count.cancel()

    asyncio.run(main())
    with akin_client.connect(akin.socket, timeout=0.2) as hasty, pytest.raises(TimedOutError):
        hasty.delete("rows", where={"$nor": [slow]})
    eventually(lambda: is_idle(akin))
    assert akin.count("rows") == rows - 1
