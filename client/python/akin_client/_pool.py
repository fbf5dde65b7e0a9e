"""A client's connections. Each call has one to itself, so threads and tasks share no state but the
list of idle ones, and that needs no lock which a fork could leave held."""

import os
import time
from typing import Any, NamedTuple

from ._connection import Connection
from ._waiting import Waiter
from .errors import LOSSES, InvalidError

_MOST_IDLE_BYTES = 128 << 20
_RECONNECT_PAUSE_SECONDS = 0.02


class Pool:
    def __init__(self, path: str, waiter: Waiter, reconnect: float) -> None:
        self.path = path
        self.reconnect = reconnect
        self.turns_by_loop: dict[Any, Any] = {}  # The semaphores of a client for asyncio.
        self._waiter = waiter
        self._idle: list[Connection] = []
        self._is_closed = False
        self._waits_for_daemon = False  # Only for one that was there, and only once.

    def take_idle(self, timeout: float | None) -> Connection | None:
        """Take an idle connection. Its daemon may have gone, so the call must be repeatable."""
        while self._idle:
            try:
                connection = self._idle.pop()
            except IndexError:
                break
            if connection.is_open and connection.pid == os.getpid():
                connection.timeout = timeout
                return connection
        return None

    async def take(self, timeout: float | None, *, patient: bool = False) -> Connection:
        """If `patient`, give a daemon that has gone the time to come back."""
        while connection := self.take_idle(timeout):
            if not connection.has_ended():
                return connection
            connection.close()
        patience = min(self.reconnect, timeout or self.reconnect)
        deadline = time.monotonic() + (patience if patient and self._waits_for_daemon else 0)
        while True:
            try:
                return await self._open(timeout)
            except LOSSES:
                if time.monotonic() >= deadline:
                    self._waits_for_daemon &= not patient
                    raise
            await self._waiter.sleep(_RECONNECT_PAUSE_SECONDS)

    async def _open(self, timeout: float | None) -> Connection:
        if self._is_closed:
            raise InvalidError("this client is closed")
        connection = Connection(self.path, self._waiter, timeout)
        try:
            await connection.open()
        except BaseException:
            connection.close()
            raise
        self._waits_for_daemon = True
        return connection

    def give_back(self, connection: Connection) -> None:
        """Keep the connection, or close it if its call was interrupted, which cancels that call."""
        is_spent = connection.pending or not connection.is_open
        if is_spent or connection.has_shared and self._holds_too_much(connection):
            connection.close()
            return
        connection.has_sent_chain = False
        self._idle.append(connection)
        if self._is_closed:
            self.close()

    def _holds_too_much(self, connection: Connection) -> bool:
        connection.has_shared = False
        buffers = [b for each in (connection, *self._idle) for b in each.buffers.copy().values()]
        return sum(buffer.size for buffer in buffers) > _MOST_IDLE_BYTES

    def close(self) -> None:
        """Close the idle connections. Calls under way finish."""
        self._is_closed = True
        while connection := self.take_idle(None):
            connection.close()


class Link(NamedTuple):
    pool: Pool
    timeout: float | None


def checked_timeout(seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < float("inf"):
        raise InvalidError(f"a timeout must be a number of seconds above 0, or None, not {seconds}")
    return seconds
