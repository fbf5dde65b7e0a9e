import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

import akin_client
from akin_client import _address

SOURCE = Path(__file__).resolve().parents[3]
BUILD = (SOURCE / os.environ.get("AKIN_BUILD", "build")).resolve()


@pytest.fixture(scope="session", autouse=True)
def own_programs_only():
    """The tests run the akind that was just built, and reach no other daemon."""
    with tempfile.TemporaryDirectory() as empty, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(BUILD), prepend=os.pathsep)
        patch.setenv("AKIN_SOCKET", f"{empty}/named.sock")
        patch.setenv("XDG_RUNTIME_DIR", empty)
        patch.setattr(_address, "SYSTEM_SOCKET", f"{empty}/system.sock")
        yield


@pytest.fixture(scope="session")
def daemon(own_programs_only):
    with akin_client.Daemon() as running:
        yield running


@pytest.fixture
def akin(daemon):
    with akin_client.connect(daemon.socket) as client:
        yield client
        for collection in client.collections():
            client.drop(collection.name, missing_ok=True)


@pytest.fixture
def folder():
    """pytest's own can be too deep for a socket's path."""
    with tempfile.TemporaryDirectory(prefix="akin-") as path:
        yield Path(path)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def command():
    """Run the command against a client's daemon, and return what it printed."""

    def run(client, *words, status=0, input=None):
        line = ["akin", "--socket", client.socket, *map(str, words)]
        done = subprocess.run(line, input=input, capture_output=True, text=True, timeout=60)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return run
