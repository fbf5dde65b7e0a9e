"""A private akind."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Mapping
from typing import IO

from ._base import Path
from ._connection import Connection
from ._waiting import Blocking, finish
from .errors import NotFoundError, UnavailableError

_KEEPER = os.path.join(os.path.dirname(__file__), "_keeper.py")
_SYSTEM_FOLDERS = ["/usr/local/sbin", "/usr/sbin"]  # Not on every user's PATH.
_MOST_PARENT_BYTES = 80  # A socket's whole path has at most 107 bytes.


class Daemon:
    """An akind with a socket of its own, which ends at `stop` or with this process.

    Without a `data_dir` its collections end with it. It reads no config file: `settings` has keys
    such as "memory.limit". `akind` is the program, by default the one on the PATH.
    """

    def __init__(
        self,
        data_dir: Path | None = None,
        *,
        backend: str = "auto",
        settings: Mapping[str, object] | None = None,
        akind: Path | None = None,
    ) -> None:
        program = _find(akind)
        parent = tempfile.gettempdir()
        is_short = len(os.fsencode(parent)) <= _MOST_PARENT_BYTES
        folder = tempfile.mkdtemp(prefix="akin-", dir=parent if is_short else "/tmp")
        self.socket = os.path.join(folder, "akin.sock")
        data = os.path.join(folder, "data") if data_dir is None else os.path.abspath(data_dir)
        command = [program, "--config", os.devnull, "--socket", self.socket, "--data-dir", data]
        command += ["--backend", backend]
        for key, value in (settings or {}).items():
            command += ["--set", f"{key}={str(value).lower() if type(value) is bool else value}"]
        self._log = tempfile.TemporaryFile()
        # In a session of its own, it outlives a Ctrl-C that only interrupts a notebook's cell.
        self._keeper = subprocess.Popen(
            [sys.executable, "-I", "-S", _KEEPER, folder, *command],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )
        self._stop = weakref.finalize(self, _stop, self._keeper, self._log, os.getpid())
        self._stopping = threading.RLock()  # A signal's handler may call `stop` too.
        _daemons.add(self)
        try:
            self.pid = self._await_ready()
        except BaseException:
            self.stop()
            raise

    def _await_ready(self) -> int:
        """Loading collections and compiling kernels may take any time."""
        while self._keeper.poll() is None:
            with contextlib.closing(Connection(self.socket, Blocking(), None)) as connection:
                try:
                    finish(connection.open())
                    return int(finish(connection.ask({"op": "status"}))["pid"])
                except UnavailableError:
                    time.sleep(0.005)
        raise UnavailableError(f"akind did not start: {self.log().strip()}")

    def log(self) -> str:
        """Return what the daemon has logged so far."""
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def stop(self) -> None:
        """Stop the daemon, and wait until it has ended. In a child of a fork, do nothing."""
        with self._stopping:  # A finalizer's second caller would not wait for its first.
            self._stop()

    def __enter__(self) -> Daemon:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


def _find(akind: Path | None) -> str:
    folders = os.pathsep.join([*os.get_exec_path(), *_SYSTEM_FOLDERS])
    name = "akind" if akind is None else os.fspath(akind)
    if found := shutil.which(name, path=folders):
        return found
    raise NotFoundError(
        f"cannot find the program {name}; install akin, put its build folder on the PATH, or give "
        "the program's path as akind="
    )


def _stop(keeper: subprocess.Popen[bytes], log: IO[bytes], owner: int) -> None:
    if os.getpid() == owner:
        keeper.communicate(b"\n")
    log.close()


def _leave_to_parent() -> None:
    """A child's copy of the pipe would keep the daemon alive after the parent was killed."""
    for daemon in list(_daemons):
        daemon._stopping = threading.RLock()  # The thread that held the lock is not in the child.
        if daemon._keeper.stdin:
            daemon._keeper.stdin.close()


_daemons: weakref.WeakSet[Daemon] = weakref.WeakSet()
os.register_at_fork(after_in_child=_leave_to_parent)
