"""A private akind."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import time
import weakref
from collections.abc import Mapping

from ._base import Path
from ._companion import Companion
from ._connection import Connection
from ._waiting import Waiter, finish
from .errors import NotFoundError, UnavailableError

# Runs a command until the input ends or has a line, and then removes a folder.
_KEEPER = """folder=$1; shift; exec 3<&0
"$@" 3<&- & daemon=$!
{ read -r line <&3; kill $daemon; } &
wait $daemon; kill $! 2>/dev/null; command -p rm -rf -- "$folder"
"""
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
        # A buffered file raises an error if two threads close it at once.
        self._log = tempfile.TemporaryFile(buffering=0)
        weakref.finalize(self, self._log.close)
        self._keeper = Companion(_KEEPER, folder, *command, stdout=self._log, stderr=self._log)
        try:
            self.pid = self._await_ready()
        except BaseException:
            self.stop()
            raise

    def _await_ready(self) -> int:
        """Loading collections and compiling kernels may take any time."""
        while self._keeper.shell.poll() is None:
            with contextlib.closing(Connection(self.socket, Waiter(), None)) as connection:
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
        self._keeper.dismiss()
        self._log.close()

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
