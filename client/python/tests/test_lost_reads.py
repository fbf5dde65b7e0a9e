"""A read is sent once more if the daemon is lost before its caller has seen any of the answer."""

import asyncio
import contextlib
import dataclasses
import socket
import socketserver
import struct
import threading

import msgpack
import numpy as np
import pytest

import akin_client
from akin_client import UnavailableError, aio

ROWS = np.random.default_rng(1).normal(size=(20_000, 64)).astype(np.float32)
IDS = [f"{row:0100}" for row in range(len(ROWS))]
READS = {
    "search": lambda akin: akin.search("rows", ROWS[:60], 1000, attributes=True),
    "get": lambda akin: akin.get("rows", IDS[:9000]),
    "export": lambda akin: akin.export("rows"),
    "matrix": lambda akin: akin.matrix("rows", ROWS[:40]),
}


def frame_from(stream):
    header = stream.read(8)
    return header + stream.read(struct.unpack("<II", header)[0]) if header else b""


@pytest.fixture
def relay(akin, folder):
    """It hangs up in the middle of an answer once for each function in `cuts`, which it calls."""
    akin.add("rows", ROWS, IDS, [{"n": n} for n in range(len(ROWS))])
    cuts = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with socket.socket(socket.AF_UNIX) as daemon, daemon.makefile("rb") as answers:
                daemon.connect(akin.socket)
                while request := frame_from(self.rfile):
                    daemon.sendall(request)
                    while True:
                        self.wfile.write(part := frame_from(answers))
                        if not msgpack.unpackb(part[8:]).get("more"):
                            break
                        if cuts:
                            return cuts.pop()()

    path = str(folder / "relay")
    with socketserver.ThreadingUnixStreamServer(path, Handler) as server:
        server.daemon_threads = True
        serving = threading.Thread(target=server.serve_forever, args=[0.01])
        serving.start()
        with akin_client.connect(path) as client:
            yield client, cuts
        server.shutdown()
        serving.join()


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_a_read_that_is_cut_short_is_sent_once_more(akin, relay, read):
    client, cuts = relay

    async def awaited():
        async with await aio.connect(client.socket) as own:
            return await read(own)

    expected = dataclasses.astuple(read(akin))
    for attempt in (lambda: read(client), lambda: asyncio.run(awaited())):
        cuts.append(list)
        np.testing.assert_equal(dataclasses.astuple(attempt()), expected)
        assert not cuts
    cuts += [list, list]
    with pytest.raises(UnavailableError):
        read(client)


def test_a_backup_keeps_nothing_of_its_first_try(akin, relay, folder):
    client, cuts = relay
    cuts.append(lambda: akin.delete("rows", IDS[1:]))
    assert client.backup("rows", folder / "twice") == akin.backup("rows", folder / "once") == 1
    assert (folder / "twice").read_bytes() == (folder / "once").read_bytes()


def test_a_stream_that_has_yielded_fails(relay):
    client, cuts = relay
    cuts.append(list)
    with pytest.raises(UnavailableError), contextlib.closing(client.iter_export("rows")) as parts:
        list(parts)
