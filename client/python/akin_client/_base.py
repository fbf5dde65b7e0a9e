"""What the blocking client and asyncio's have in common."""

import copy
import os
from typing import Any, ClassVar, TypeVar

from ._address import default_socket
from ._pool import Link, Pool, checked_timeout
from ._waiting import Waiter
from .errors import InvalidError

Self = TypeVar("Self", bound="BaseClient")
Path = str | os.PathLike[str]

RECONNECT_SECONDS = 8.0


class BaseClient:
    _waiter: ClassVar[Waiter]

    def __init__(
        self,
        socket: Path | None = None,
        *,
        timeout: float | None = None,
        reconnect: float = RECONNECT_SECONDS,
    ) -> None:
        """Connect at the first call.

        `timeout` is the seconds that each request may take, and `reconnect` those that a read waits
        for a daemon that has gone.
        """
        path = default_socket() if socket is None else os.fspath(socket)
        if not path:
            raise InvalidError("the socket's path is empty; None stands for the usual one")
        pool = Pool(os.path.abspath(path), self._waiter, reconnect)
        self._link = Link(pool, checked_timeout(timeout))

    @property
    def socket(self) -> str:
        return self._link.pool.path

    def with_timeout(self: Self, seconds: float | None) -> Self:
        """Return this client with another timeout. Closing either closes both."""
        other = copy.copy(self)
        other._link = Link(self._link.pool, checked_timeout(seconds))
        return other

    def close(self) -> None:
        """Close its connections. Calls under way finish first."""
        self._link.pool.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.socket!r})"

    def __copy__(self: Self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def __getstate__(self) -> dict[str, Any]:
        """A pickled client connects anew, and leaves a private daemon to the original."""
        pool, timeout = self._link
        return {"socket": pool.path, "timeout": timeout, "reconnect": pool.reconnect}

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self, **state)
