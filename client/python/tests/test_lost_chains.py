"""A chain may be what brought the daemon down, so the client neither repeats it nor says to."""

import contextlib
import socketserver
import struct
import threading

import msgpack
import pytest

import akin_client
from akin_client import AkinError, Chain, Tuning, aio
from oracle import eventually

CHAIN = Chain("faulty", [1, 2])
VALUES = {"type": "u8", "shape": [1], "data": b"\0"}
PART = {"type": "u8", "shape": [1], "first": 0, "values": VALUES}


def error(code):
    return {"error": {"code": code, "message": code, "retryable": True}}


LOSSES = {
    "hanging up": [],
    "a fault": [error("device")],
    "stopping": [error("unavailable") | {"id": None}],
}


@contextlib.contextmanager
def stand_in(folder, last_words):
    """It answers what comes before the work, and ends a connection on any other request."""
    asked, ended = [], []
    usual = {"hello": {"limits": {"frame_bytes": 1 << 20}}, "begin": {"write": 1}}

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            while header := self.rfile.read(8):
                request = msgpack.unpackb(self.rfile.read(struct.unpack("<II", header)[0]))
                op = request["op"]
                if op not in usual:
                    asked.append(op)
                for reply in [usual[op]] if op in usual else last_words:
                    body = msgpack.packb({"id": request["id"], **reply})
                    self.wfile.write(struct.pack("<II", len(body), 0) + body)
                if op not in usual:
                    break
            self.request.close()
            ended.append(True)

    path = str(folder / "stand-in")
    with socketserver.ThreadingUnixStreamServer(path, Handler) as server:
        server.daemon_threads = True
        serving = threading.Thread(target=server.serve_forever, args=[0.01])
        serving.start()
        try:
            with akin_client.Client(path) as akin:
                yield akin, asked, ended
        finally:
            server.shutdown()
            serving.join()


def append(akin):
    with akin.write("rows") as write:
        write.add(CHAIN)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("op", "call"),
    [
        ("run", lambda akin: akin.run(CHAIN)),
        ("run", lambda akin: akin.run("faulty", [1], dry=True)),
        ("search", lambda akin: akin.search("rows", CHAIN)),
        ("search", lambda akin: list(akin.iter_search("rows", CHAIN))),
        ("add", lambda akin: akin.add("rows", CHAIN, create=False)),
        ("append", append),
    ],
)
def test_a_chain_is_sent_once(folder, loss, op, call):
    with stand_in(folder, LOSSES[loss]) as (akin, asked, _), pytest.raises(AkinError) as raised:
        call(akin)
    assert asked == [op] and not raised.value.retryable


@pytest.mark.parametrize("loss", LOSSES)
async def test_so_it_is_with_asyncio(folder, loss):
    with stand_in(folder, LOSSES[loss]) as (akin, asked, _), pytest.raises(AkinError) as raised:
        await aio.AsyncClient(akin.socket).search("rows", CHAIN)
    assert asked == ["search"] and not raised.value.retryable


@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_after_the_first_part(folder, loss):
    with stand_in(folder, [PART | {"more": True}, *LOSSES[loss]]) as (akin, asked, _):
        with pytest.raises(AkinError) as raised:
            akin.run(CHAIN)
    assert asked == ["run"] and not raised.value.retryable


@pytest.mark.parametrize("loss", LOSSES)
def test_a_plain_search_is_sent_again(folder, loss):
    with stand_in(folder, LOSSES[loss]) as (akin, asked, _), pytest.raises(AkinError) as raised:
        akin.search("rows", [1, 2])
    assert asked == ["search"] * 2 and raised.value.retryable


def test_a_refusal_stays_retryable(folder):
    with stand_in(folder, [error("exhausted")]) as (akin, _, _), pytest.raises(AkinError) as raised:
        akin.run(CHAIN)
    assert raised.value.retryable


def test_a_chain_is_not_spent_on_a_connection_that_has_ended(folder):
    with stand_in(folder, [PART]) as (akin, asked, ended):
        akin.run(CHAIN)
        eventually(lambda: ended)
        assert akin.run(CHAIN).tolist() == [0]
    assert asked == ["run"] * 2


def test_an_earlier_chain_does_not_count_against_a_later_call():
    with akin_client.start() as akin:
        akin.run("relu", [1])
        with pytest.raises(akin_client.UnavailableError) as raised:
            with akin.write("rows", dim=1) as write:
                akin._daemon.stop()
                write.add([1])
    assert raised.value.retryable


def test_a_tuning(folder):
    """Only a GPU has kernels to tune."""
    trials = [{"block": 128, "seconds": 0.5}, {"block": 256, "seconds": 0.25}]
    with stand_in(folder, [{"block": 256, "trials": trials}]) as (akin, asked, _):
        assert akin.tune("scale") == Tuning(256, {128: 0.5, 256: 0.25})
    assert asked == ["tune"]
