"""The one difference between the blocking client and asyncio's: how they wait.

Every operation is written once, as a coroutine. With `Waiter` it never suspends, so `finish` runs
it to its end without an event loop.
"""

import select
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class Watch:
    """A descriptor, and POLLIN or POLLOUT."""

    def __init__(self, descriptor: int, event: int) -> None:
        self.descriptor = descriptor
        self.event = event
        watched = select.poll()
        watched.register(descriptor, event)
        self.poll = watched.poll


class Waiter:
    """This one blocks. asyncio's suspends instead."""

    blocks = True
    _MOST_MILLISECONDS = 2**31 - 1

    async def ready(self, watch: Watch, seconds: float | None) -> bool:
        """Return False if the time ran out."""
        return bool(watch.poll(seconds and min(seconds * 1000, self._MOST_MILLISECONDS)))

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def finish(operation: Coroutine[Any, Any, T]) -> T:
    try:
        operation.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    raise AssertionError("a blocking operation was suspended")
