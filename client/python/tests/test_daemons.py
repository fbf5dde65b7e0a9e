"""Finding, starting and losing a daemon."""

import contextlib
import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import msgpack
import pytest

import akin_client
from akin_client import AkinError, ProtocolError, TimedOutError, UnavailableError, _address
from akin_client._connection import Connection
from oracle import eventually


def test_the_order_of_sockets(monkeypatch, folder):
    def found():
        return akin_client.Client().socket

    assert found() == os.environ["AKIN_SOCKET"]
    monkeypatch.delenv("AKIN_SOCKET")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder))
    assert found() == _address.SYSTEM_SOCKET
    own = folder / "akin/akin.sock"
    own.parent.mkdir(0o700)
    own.touch()
    assert found() == str(own)
    monkeypatch.delenv("XDG_RUNTIME_DIR")
    monkeypatch.setattr(_address, "FALLBACK_FOLDER", str(own.parent))
    assert found() == str(own)
    own.parent.chmod(0o777)
    assert found() == _address.SYSTEM_SOCKET


def test_no_daemon(folder):
    with pytest.raises(UnavailableError, match=f"{folder}/none.*start it") as raised:
        akin_client.connect(folder / "none")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), str(copy), copy.retryable) == (UnavailableError, str(raised.value), True)


def test_a_private_daemon_keeps_only_what_has_a_folder(folder):
    with akin_client.start(folder / "data", backend="cpu") as akin:
        akin.add("rows", [1, 2], "a")
        pid = akin.status()["pid"]
    assert not os.path.exists(os.path.dirname(akin.socket)) and not os.path.exists(f"/proc/{pid}")
    with akin_client.start(folder / "data") as akin:
        assert akin.get("rows", "a").vectors.tolist() == [[1, 2]]


def test_accepting_lost_commits(folder):
    with akin_client.Daemon(folder) as daemon, akin_client.connect(daemon.socket) as akin:
        akin.create("rows", 1)
        for row in range(3):
            akin.add("rows", [row])
        os.kill(daemon.pid, signal.SIGKILL)
    (folder / "rows.akin-wal").unlink()
    with akin_client.start(folder) as akin:
        with pytest.raises(akin_client.DamagedError, match="commits"):
            akin.count("rows")
        lost = akin.accept_loss("rows")
        assert lost > 0 and akin.count("rows") == 3 - lost


def test_every_thread_that_stops_a_daemon_waits_for_its_end():
    daemon, together = akin_client.Daemon(), threading.Barrier(4)

    def lives_after_stop(_):
        together.wait()
        daemon.stop()
        return os.path.exists(f"/proc/{daemon.pid}")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lives_after_stop, range(4))) == [False] * 4


def test_a_private_daemon_that_cannot_start(folder):
    with pytest.raises(UnavailableError, match="limt"):
        akin_client.start(settings={"memory.limt": "1GiB"})
    with pytest.raises(akin_client.NotFoundError, match="cannot find the program"):
        akin_client.start(akind=folder / "akind")


def test_a_private_daemon_ends_with_an_owner_that_is_killed():
    script = "import akin_client as a, os; c = a.start(); print(c.socket); os.kill(os.getpid(), 9)"
    owner = subprocess.run([sys.executable, "-uc", script], stdout=subprocess.PIPE, text=True)
    assert owner.returncode == -signal.SIGKILL
    eventually(lambda: not os.path.exists(os.path.dirname(owner.stdout)))


def test_a_read_waits_for_a_daemon_that_restarts(folder):
    path = folder / "akin.sock"
    command = ["akind", "--config", os.devnull, "--socket", path, "--data-dir", folder / "data"]

    @contextlib.contextmanager
    def running():
        with subprocess.Popen(command) as process:
            try:
                yield
            finally:
                process.kill()

    with running():
        subprocess.run(["akin", "status", "--socket", path, "--wait", "60"], check=True)
        akin = akin_client.connect(path, reconnect=60)
        akin.add("rows", [1])
    with pytest.raises(UnavailableError) as raised:
        akin.add("rows", [2])
    assert raised.value.retryable
    with ThreadPoolExecutor() as pool:
        count = pool.submit(akin.count, "rows")
        with running():
            assert count.result() == 1


def test_a_daemon_that_has_frozen():
    with akin_client.start() as akin:
        pid = akin.status()["pid"]
        os.kill(pid, signal.SIGSTOP)
        try:
            with pytest.raises(TimedOutError, match="silent.*may or may not") as raised:
                akin.with_timeout(0.01).create("rows", 1)
        finally:
            os.kill(pid, signal.SIGCONT)
        assert not raised.value.retryable


def frame(message):
    body = msgpack.packb(message)
    return struct.pack("<II", len(body), 0) + body


def ask_a_stand_in(folder, answer, **hello):
    """It says hello as akind would, and then sends these bytes one at a time."""

    def serve():
        with listener.accept()[0] as peer:
            for reply in (frame({"id": 1, "limits": {"frame_bytes": 1 << 20}, **hello}), answer):
                peer.recv(1000)
                for byte in reply:
                    peer.send(bytes([byte]))

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "stand-in"))
        listener.listen()
        threading.Thread(target=serve, daemon=True).start()
        return akin_client.Client(folder / "stand-in").delete("rows", 1)


def test_a_newer_daemon_may_say_more(folder):
    counts = dict.fromkeys(["added", "replaced", "updated", "deleted", "rows", "first_id"], 1)
    assert ask_a_stand_in(folder, frame({"id": 2, "novel": [], **counts})).deleted == 1


@pytest.mark.parametrize(
    ("hello", "threads", "spins"),
    [({"spin_us": 1 << 60}, 1, True), ({"spin_us": 1 << 60}, 2, False), ({}, 1, False)],
)
def test_only_a_lone_thread_spins_and_only_if_invited(folder, monkeypatch, hello, threads, spins):
    spun, spin = [], Connection._spin

    def spin_on_a_silent_socket(connection):
        with monkeypatch.context() as patch:
            patch.setattr(connection._readable, "poll", spun.append)
            spin(connection)

    monkeypatch.setattr(Connection, "_spin", spin_on_a_silent_socket)
    monkeypatch.setattr(threading, "active_count", lambda: threads)
    counts = dict.fromkeys(["added", "replaced", "updated", "deleted", "rows", "first_id"], 1)
    assert ask_a_stand_in(folder, frame({"id": 2, **counts}), **hello).deleted == 1
    assert set(spun) == ({0} if spins else set())


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        (frame({"id": 2})[:-1], UnavailableError, "may or may not have taken effect"),
        (b"HTTP/1.1", ProtocolError, "broken header"),
        (frame([]), ProtocolError, "broken reply"),
        (frame({"id": 9}), ProtocolError, "broken reply"),
        (
            frame({"id": 2, "error": {"code": "novel", "message": "why", "retryable": False}}),
            AkinError,
            "why",
        ),
    ],
)
def test_odd_answers(folder, answer, kind, words):
    with pytest.raises(AkinError, match=words) as raised:
        ask_a_stand_in(folder, answer)
    assert type(raised.value) is kind
