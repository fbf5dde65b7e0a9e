"""Collections that go with a Python object, even if its process is killed.

A shared daemon would otherwise hold such a collection's memory until it restarts. So a shell waits
on a pipe from this process, and if the pipe closes without a word, runs this module as a program:

    python -m akin_client._temporary SOCKET MARK
"""

import contextlib
import os
import secrets
import subprocess
import sys
import weakref

from .blocking import Client
from .errors import AkinError


class _Watcher:
    """Drops the collections whose names have its mark, if this process dies before it does."""

    def __init__(self, socket: str) -> None:
        self.mark = secrets.token_hex(8)
        program = [sys.executable, "-m", __name__, socket, self.mark]
        # In a session of its own, it outlives a signal to this process's group.
        self.shell = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r line || exec "$@"', "sh", *program],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,
        )
        weakref.finalize(self, _dismiss, self.shell, os.getpid())


class TemporaryName:
    """A new name for a collection, which is dropped when this object goes."""

    def __init__(self, socket: str, prefix: str) -> None:
        self._watcher = _watchers[socket] = _watchers.get(socket) or _Watcher(socket)
        self.name = f"{prefix}-{self._watcher.mark}-{secrets.token_hex(8)}"
        weakref.finalize(self, _drop, socket, self.name, os.getpid())

    def __deepcopy__(self, memo: object) -> "TemporaryName":
        """A copy of its owner uses the same collection, and so keeps it too."""
        return self


def _dismiss(shell: "subprocess.Popen[bytes]", owner: int) -> None:
    if os.getpid() == owner:
        shell.communicate(b"\n")


def _drop(socket: str, name: str, owner: int) -> None:
    if os.getpid() == owner:
        with contextlib.suppress(AkinError):  # An ephemeral collection ends with its daemon.
            Client(socket).drop(name)


def _drop_marked(socket: str, mark: str) -> None:
    akin = Client(socket)
    for collection in akin.collections():
        if f"-{mark}-" in collection.name:
            akin.drop(collection.name, missing_ok=True)


def _leave_to_parent() -> None:
    """A child's copy of the pipe would hide the parent's death, and it needs a mark of its own."""
    for watcher in list(_watchers.values()):
        if watcher.shell.stdin:
            watcher.shell.stdin.close()
    _watchers.clear()


_watchers: weakref.WeakValueDictionary[str, _Watcher] = weakref.WeakValueDictionary()
os.register_at_fork(after_in_child=_leave_to_parent)

if __name__ == "__main__":
    _drop_marked(*sys.argv[1:])
