"""A shell that cleans up after this process, even if that is killed.

PR_SET_PDEATHSIG would not do: it follows the thread that set it, and only sends a signal.
"""

import os
import subprocess
import threading
import weakref
from typing import Any


class Companion:
    """Runs a script whose input gets a line when this object goes, or ends if this process dies."""

    def __init__(self, script: str, *arguments: str, **options: Any) -> None:
        command = ["/bin/sh", "-c", script, "sh", *arguments]
        # In a session of its own, it outlives a signal to this process's group, such as Ctrl-C.
        self.shell = subprocess.Popen(
            command, bufsize=0, stdin=subprocess.PIPE, start_new_session=True, **options
        )
        self._dismiss = weakref.finalize(self, _dismiss, self.shell, os.getpid())
        self._lock = threading.RLock()  # A signal's handler may call `dismiss` too.
        _companions.add(self)

    def dismiss(self) -> None:
        with self._lock:  # A finalizer's second caller would not wait for its first.
            self._dismiss()


def _dismiss(shell: "subprocess.Popen[bytes]", owner: int) -> None:
    if os.getpid() == owner:
        shell.communicate(b"\n")


def _leave_to_parent() -> None:
    """A child's copy of the pipe would hide the parent's death."""
    for companion in list(_companions):
        companion._lock = threading.RLock()  # The thread that held the lock is not in the child.
        if companion.shell.stdin:
            companion.shell.stdin.close()


_companions: weakref.WeakSet[Companion] = weakref.WeakSet()
os.register_at_fork(after_in_child=_leave_to_parent)
