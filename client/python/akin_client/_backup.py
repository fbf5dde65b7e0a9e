"""Writes a collection's backup into a file. The coroutine is a method of both clients."""

import os
import tempfile

from ._base import Path
from ._connection import Message
from ._execute import ReadRequest, message, whole
from ._pool import Link
from .errors import ExistsError


async def backup(link: Link, name: str, file: Path) -> int:
    """Write a collection as it is now into a new file, and return its number of rows.

    The file appears only once it is whole. A daemon loads it from its data folder as `NAME.akin`.
    """
    if os.path.lexists(file):
        raise ExistsError(f"{os.fspath(file)} exists already; back up to a new file")
    folder = os.path.dirname(os.path.abspath(file))
    descriptor, unfinished = tempfile.mkstemp(".akin-new", dir=folder)
    try:
        with open(descriptor, "wb") as out:

            def write(part: Message, _: object) -> int:
                for page in part["pages"]:
                    out.seek(page["offset"])
                    out.write(page["data"])
                return int(part["total"])

            request: ReadRequest[int, int] = ReadRequest(message("backup", name=name), write, max)
            rows = await whole(lambda: request)(link)
            out.flush()
            os.fsync(descriptor)
        os.rename(unfinished, file)
    except BaseException:
        os.unlink(unfinished)
        raise
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
    return rows
