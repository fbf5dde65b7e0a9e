"""Backups and restores. The client reads and writes the files, since the daemon opens no path."""

import contextlib
import fcntl
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from . import _reads as reads
from ._base import Path
from ._connection import Message
from ._execute import ReadRequest, Remembering, message, whole
from ._pool import Link
from .errors import (
    AkinError,
    CancelledError,
    DamagedError,
    DeniedError,
    ExistsError,
    InvalidError,
    NotFoundError,
    StorageError,
    UnavailableError,
)

_MODEL_PREFIX = "model@"
_SUFFIXES = (".akin", ".akin-wal", ".count")
_UNFINISHED = "unfinished-backup"
_PART_BYTES = 1 << 20
_MOST_ROUNDS = 10


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _names_in(folder: Path) -> list[str]:
    files = (os.path.splitext(file) for file in os.listdir(folder) if not file.startswith("."))
    return sorted({name for name, suffix in files if suffix in _SUFFIXES})


def _file_of(folder: Path, name: str) -> str:
    if not re.fullmatch(rf"({_MODEL_PREFIX})?\w[\w.-]*", name, re.ASCII):
        raise InvalidError(f'"{name}" cannot name a collection')
    return os.path.join(folder, name + _SUFFIXES[0])


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


@contextlib.contextmanager
def _locked(folder: Path, writes: bool) -> Iterator[None]:
    """Hold the lock of a data folder, as a daemon does. To be read, a folder needs none."""
    path = os.path.join(folder, "lock")
    if not writes and not os.access(path, os.R_OK):
        yield
        return
    with open(path, "ab" if writes else "rb") as lock:
        try:
            fcntl.flock(lock, (fcntl.LOCK_EX if writes else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            why = f"a daemon or a backup is using the folder {os.fspath(folder)}"
            raise StorageError(why) from None
        yield


class _PageWriter(Remembering):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def __call__(self, part: Message, _: object) -> int:
        for page in part["pages"]:
            self._file.seek(page["offset"])
            self._file.write(page["data"])
        return int(part["total"])

    def forget(self) -> None:
        self._file.truncate(0)


async def backup(link: Link, name: str, file: Path) -> int:
    """Write a collection as it is now into a new file, and return its number of rows.

    The file appears only once it is whole. `restore` takes it, as does a data folder.
    """
    return await _copy(link, name, None, file)


async def _copy(link: Link, name: str, serial: int | None, file: Path) -> int:
    if os.path.lexists(file):
        raise ExistsError(f"{os.fspath(file)} exists already; back up to a new file")
    folder = os.path.dirname(os.path.abspath(file))
    descriptor, unfinished = tempfile.mkstemp(".akin-new", dir=folder)
    try:
        with open(descriptor, "wb") as out:
            asked = message("backup", name=name, serial=serial)
            request = ReadRequest[int, int](asked, _PageWriter(out), max)
            rows = await whole(lambda: request)(link)
            out.flush()
            os.fsync(descriptor)
        os.rename(unfinished, file)
    except BaseException:
        os.unlink(unfinished)
        raise
    _sync_folder(folder)
    return rows


async def _serials(link: Link, names: list[str] | None) -> dict[str, int | None]:
    """Return the names to copy, each with the serial of the collection that has it now."""
    if names is not None and len(names) == 1:  # One name alone cannot be confused with another.
        return {names[0]: None}
    request = reads._plain(message("list", serials=True), lambda reply: reply["collections"])
    listed = await whole(lambda: request)(link)
    serials = {each["name"]: each["serial"] for each in listed}
    stored = [each["name"] for each in listed if not each["ephemeral"]]
    return {name: serials.get(name) for name in (stored if names is None else names)}


async def _copy_all(link: Link, folder: Path, names: list[str] | None) -> dict[str, int]:
    """Each file is of the collection that had its name in one list.

    If one has lost its name before its turn, a further round goes by a new list.
    """
    rows: dict[str, int] = {}
    serials = await _serials(link, names)
    for _ in range(_MOST_ROUNDS):
        for name, serial in serials.items():
            try:
                if name not in rows:
                    rows[name] = await _copy(link, name, serial, _file_of(folder, name))
            except NotFoundError:
                if serial is None:
                    raise
        if not (missed := serials.keys() - rows.keys()):
            return rows
        old, serials = serials, await _serials(link, names)
        if missed.isdisjoint(serials) and {old[n] for n in missed}.isdisjoint(serials.values()):
            return rows  # They have been dropped.
        for name in [name for name in rows if serials.get(name, 0) not in (old[name], None)]:
            os.unlink(_file_of(folder, name))
            del rows[name]
    raise CancelledError(
        "collections kept being renamed or replaced during the backup, which therefore lacks "
        "some; back up again, to a new folder"
    )


async def backup_all(
    link: Link, folder: Path, names: str | Iterable[str] | None = None
) -> dict[str, int]:
    """Write collections into a new folder, as `akin backup` does, and return the rows of each.

    By default those are all that are not ephemeral, and the models, which are called `model@NAME`.
    """
    os.makedirs(folder, 0o700, exist_ok=True)
    mark = os.path.join(folder, _UNFINISHED)
    with _locked(folder, writes=True):
        if _names_in(folder):
            why = f"{os.fspath(folder)} holds collections already; back up to a new folder"
            raise ExistsError(why)
        open(mark, "wb").close()
        _sync_folder(folder)
        rows = await _copy_all(link, folder, None if names is None else _listed(names))
        if names is None and (unserved := (await whole(reads.status)(link))["unserved"]):
            left_out = ", ".join(collection["name"] for collection in unserved)
            raise DamagedError(f"the backup has all but those that are not served: {left_out}")
        os.unlink(mark)
        _sync_folder(folder)
    return rows


def _parts(paths: list[str], sizes: list[int], most: int) -> Iterator[bytes]:
    if not any(sizes):
        yield b""
    for path, left in zip(paths, sizes, strict=True):
        if not left:
            continue
        with open(path, "rb") as file:
            while left:
                if not (part := file.read(min(left, most))):
                    raise StorageError(f"cannot read {path}: it has shrunk meanwhile")
                left -= len(part)
                yield part


async def _restore_file(link: Link, name: str, file: str, replace: bool) -> int:
    """A file from a data folder may have a log and a count beside it, which are sent after it."""
    if not os.path.isfile(file):
        raise NotFoundError("there is no such file; a model's name starts with model@")
    paths = [file, file + "-wal", file.removesuffix(_SUFFIXES[0]) + _SUFFIXES[2]]
    sizes = [os.path.getsize(path) if os.path.exists(path) else 0 for path in paths]
    request = message("restore", name=name, replace=replace, size=sizes[0])
    request |= {"log_size": sizes[1], "count_size": sizes[2]}
    connection = await link.pool.take(link.timeout)
    offset = 0
    try:
        for data in _parts(paths, sizes, min(_PART_BYTES, connection.frame_bytes // 2)):
            part = request | {"offset": offset, "data": data}
            offset += len(data)
            reply = await connection.ask(part, changes=offset == sum(sizes))
    except BaseException:
        connection.close()  # The daemon then discards what it has received.
        raise
    finally:
        link.pool.give_back(connection)
    return int(reply["rows"])


def _chosen_files(source: str, names: str | Iterable[str] | None) -> dict[str, str]:
    if names is not None:
        return {name: _file_of(source, name) for name in _listed(names)}
    if not os.path.isdir(source):
        return {os.path.basename(source).removesuffix(_SUFFIXES[0]): source}
    if os.path.lexists(os.path.join(source, _UNFINISHED)):
        raise DamagedError(
            "this backup failed or was interrupted, so it may lack collections; "
            "name those to restore"
        )
    if not (found := _names_in(source)):
        raise NotFoundError(f"{source} holds no backup, which has files NAME.akin")
    return _chosen_files(source, found)


async def restore(
    link: Link,
    source: Path,
    names: str | Iterable[str] | None = None,
    *,
    to: str | None = None,
    replace: bool = False,
) -> dict[str, int]:
    """Restore collections from a backup's folder, or one from its file. Return the rows of each.

    By default it restores all, models too. One alone can take the name `to`. Each appears whole or
    not at all. If some fail, the others are restored before the first error is raised.
    """
    source = os.fspath(source)
    rows, failures = {}, []
    with _locked(source if os.path.isdir(source) else os.path.dirname(source), writes=False):
        files = _chosen_files(source, names)
        if to is not None and len(files) != 1:
            raise InvalidError(f"to names one collection, but there are {len(files)} to restore")
        for name, file in files.items():
            own = name if to is None else to
            if name.startswith(_MODEL_PREFIX):
                own = _MODEL_PREFIX + own.removeprefix(_MODEL_PREFIX)
            try:
                rows[own] = await _restore_file(link, own, file, replace)
            except (UnavailableError, DeniedError):
                raise
            except AkinError as error:
                failures.append(type(error)(f"{file}: {error}", retryable=error.retryable))
    if failures:
        raise failures[0]
    return rows
