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

from ._companion import Companion
from .blocking import Client
from .errors import AkinError


class _Watcher(Companion):
    """Drops the collections whose names have its mark, if this process dies before it does."""

    def __init__(self, socket: str) -> None:
        self.mark = secrets.token_hex(8)
        super().__init__(
            'read -r line || exec "$@"',
            *[sys.executable, "-m", __name__, socket, self.mark],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )


class TemporaryName:
    """A new name for a collection, which is dropped when this object goes."""

    def __init__(self, socket: str, prefix: str) -> None:
        self._watcher = _watchers[socket] = _watchers.get(socket) or _Watcher(socket)
        self.name = f"{prefix}-{self._watcher.mark}-{secrets.token_hex(8)}"
        weakref.finalize(self, _drop, socket, self.name, os.getpid())

    def __deepcopy__(self, memo: object) -> "TemporaryName":
        """A copy of its owner uses the same collection, and so keeps it too."""
        return self


def _drop(socket: str, name: str, owner: int) -> None:
    if os.getpid() == owner:
        with contextlib.suppress(AkinError):  # An ephemeral collection ends with its daemon.
            Client(socket).drop(name)


def _drop_marked(socket: str, mark: str) -> None:
    akin = Client(socket)
    for collection in akin.collections():
        if f"-{mark}-" in collection.name:
            akin.drop(collection.name, missing_ok=True)


_watchers: weakref.WeakValueDictionary[str, _Watcher] = weakref.WeakValueDictionary()
os.register_at_fork(after_in_child=_watchers.clear)  # A child needs a mark of its own.

if __name__ == "__main__":
    _drop_marked(*sys.argv[1:])
