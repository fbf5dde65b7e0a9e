"""Through a forwarder that, like socat and ssh -L, passes on bytes but no descriptors."""

import contextlib
import socket
import socketserver
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import akin_client
from akin_client import Chain, InvalidError, aio
from akin_client.dask import Cluster, _tasks
from oracle import assert_best, assert_near, scores, whole_numbers
from workers import workers


def pump(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


@pytest.fixture(params=["64MiB", "256KiB"], ids=["inline", "over a frame"])
def forwarded(request, folder):
    class Forwarder(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.socket(socket.AF_UNIX) as far:
                far.connect(daemon.socket)
                threading.Thread(target=pump, args=(self.request, far), daemon=True).start()
                pump(far, self.request)

    path = str(folder / "forwarded.sock")
    with (
        socketserver.ThreadingUnixStreamServer(path, Forwarder) as server,
        akin_client.Daemon(settings={"limits.frame_bytes": request.param}) as daemon,
    ):
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield path
        server.shutdown()
        thread.join()


def test_large_requests_and_replies(forwarded, rng):
    rows, queries = whole_numbers(rng, 1200, 100), whole_numbers(rng, 1500, 100)
    with akin_client.connect(forwarded) as akin:
        akin.add("rows", rows, ephemeral=True)
        assert_array_equal(akin.export("rows").vectors, rows)
        for count in (800, 1500, 700):  # The daemon's buffer grows, and is used again.
            some = np.asfortranarray(queries[-count:])
            assert_best(akin.search("rows", some, 30), some, rows, 30)
        assert_near(akin.matrix("rows", queries, only=range(50)).scores, scores(queries, rows[:50]))
        a, b = rng.integers(0, len(rows), (2, 30_000))
        assert_array_equal(akin.pairs("rows", a, b).scores, scores(rows, rows)[a, b])

        assert_array_equal(akin.run("sub", rows, queries[:1200]), rows - queries[:1200])
        akin.add("sums", Chain("add", rows, queries[:1200]), ephemeral=True)
        assert_array_equal(akin.export("sums").vectors, rows + queries[:1200])

        queries[-1, 0] = np.nan
        with pytest.raises(InvalidError, match="query 1499"):
            akin.search("rows", queries)


async def test_asyncio(forwarded, rng):
    rows = whole_numbers(rng, 1200, 100)
    async with await aio.connect(forwarded) as akin:
        await akin.add("rows", rows, ephemeral=True)
        assert_best(await akin.search("rows", rows, 3), rows, rows, 3)


def test_dask(forwarded, rng):
    rows = whole_numbers(rng, 1200, 100)
    with workers(1) as dask:
        cluster = Cluster(dask, lambda name: forwarded)
        cluster.create("rows", 100, ephemeral=True)
        cluster.add("rows", rows, range(1200))
        assert_best(cluster.search("rows", rows, 3), rows, rows, 3)
        _tasks.client_of.cache_clear()  # The forwarder waits for the worker's connections to end.
