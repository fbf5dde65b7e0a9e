"""One connection: its frames and its shared buffers. It serves one caller at a time."""

import array
import ctypes
import fcntl
import mmap
import os
import select
import socket
import struct
import threading
import time
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgpack

from ._inputs import encode
from ._tensors import Tensor
from ._waiting import Waiter, Watch
from .errors import (
    LOSSES,
    AkinError,
    ExhaustedError,
    InvalidError,
    LimitError,
    ProtocolError,
    TimedOutError,
    UnavailableError,
    UnsupportedError,
    error_of,
)

Message = dict[str, Any]

PROTOCOL = 1
INLINE_BYTES = 64 << 10  # Up to this size, the socket is as fast as a shared buffer.
# The most reply bytes in a shared buffer. Any more come through the socket.
MOST_REPLY_BYTES = 32 << 20
GRACE_SECONDS = 1.0  # Extra time for the daemon's own answer to a timeout.
_HEADER = struct.Struct("<IHH")
_ALIGNMENT = 256
_LEAST_BUFFER_BYTES = 1 << 20
_ROUNDED_BUFFER_BYTES = 64 << 20
_MOST_RECEIVED_BYTES = 1 << 20
_MOST_FILL_BYTES = 4 << 20
_FRAME_MARGIN = 1024  # Room for the keys that are added when a request is sent.
_MOST_VALUES = 1 << 20  # The daemon's limit on the values in a request.
_MOST_SPIN_MICROSECONDS = 10_000
# Builds of Python for an old C library, such as conda's, lack `os.memfd_create` and the seals'
# names even on a new system. So these go by the library that is running, and by Linux's numbers.
_MFD_CLOEXEC, _MFD_ALLOW_SEALING = 1, 2
_F_ADD_SEALS, _F_SEAL_SHRINK = 1033, 2
_memfd_create = getattr(ctypes.CDLL(None), "memfd_create", None)


def _sealed_memory(size: int) -> int:
    """Return the descriptor of memory that the daemon may map, or raise OSError."""
    flags = _MFD_CLOEXEC | _MFD_ALLOW_SEALING
    descriptor: int = _memfd_create(b"akin", flags) if _memfd_create else -1
    if descriptor < 0:
        raise OSError("memfd_create has failed")
    try:
        os.ftruncate(descriptor, size)
        fcntl.fcntl(descriptor, _F_ADD_SEALS, _F_SEAL_SHRINK)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


class _Buffer(NamedTuple):
    number: int
    size: int
    memory: mmap.mmap | None  # None if only the daemon has mapped it.


class Connection:
    def __init__(self, path: str, waiter: Waiter, timeout: float | None) -> None:
        self.path = path
        self.timeout = timeout
        self.pid = os.getpid()
        self.frame_bytes = 1 << 16  # A safe limit until the daemon's hello gives its own.
        self.reply_memory: mmap.mmap | None = None
        self.is_open = True
        # Requests that await their last part, and whether each may change something.
        self.pending: dict[int, bool] = {}
        self.buffers: dict[int, _Buffer] = {}
        self.has_shared = False  # Whether a buffer was used since the pool last looked.
        # A module in a chain may bring the GPU down, so a loss in that call is not retryable.
        self.has_sent_chain = False
        self._waiter = waiter
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        self._socket.setblocking(False)
        self._readable = Watch(self._socket.fileno(), select.POLLIN)
        self._writable = Watch(self._socket.fileno(), select.POLLOUT)
        self._packer = msgpack.Packer(default=encode)
        self._passes_descriptors = True  # False through a forwarder, such as socat or ssh -L.
        self._inbox = bytearray()
        self._early: dict[int, Message] = {}
        self._last_id = 0
        self._spin_seconds = 0.0
        _connections.add(self)

    def __del__(self) -> None:
        """A client that is never closed is no mistake, so it gives no ResourceWarning."""
        if hasattr(self, "_socket"):
            self._socket.close()

    async def open(self) -> None:
        started = time.monotonic()
        while True:
            try:
                self._socket.connect(self.path)
                break
            except BlockingIOError:  # The backlog is full, and poll cannot tell when it has room.
                if self.timeout and time.monotonic() - started > self.timeout:
                    raise self._lose(TimedOutError, "takes no connections") from None
                await self._waiter.sleep(0.01)
            except OSError as error:
                advice = "may this user open it?" if isinstance(error, PermissionError) else None
                raise UnavailableError(
                    f"cannot connect to akind at {self.path}: {error.strerror or error}; "
                    + (advice or "start it, set AKIN_SOCKET, or use akin_client.start()"),
                    retryable=True,
                ) from None
        hello = await self.ask({"op": "hello", "protocol": PROTOCOL})
        self.frame_bytes = hello["limits"]["frame_bytes"]

    def close(self) -> None:
        """Close the socket, at which the daemon cancels reads and aborts open writes."""
        self.is_open = False
        self._socket.close()
        self.buffers = {}
        self.reply_memory = None

    def has_ended(self) -> bool:
        """An idle connection is readable only if the daemon has closed it, or is about to."""
        return bool(self._readable.poll(0))

    async def ask(self, request: Message, *, changes: bool = False) -> Message:
        return await self.receive(await self.send(request, changes=changes))

    async def send(self, request: Message, *, changes: bool = False, descriptor: int = -1) -> int:
        if not self.is_open:
            raise UnavailableError(
                "this call's connection was lost, or stayed with the parent of a fork",
                retryable=not self.has_sent_chain,
            )
        self._last_id = id = self._last_id + 1
        # The id comes first, so that the daemon can refuse a frame before its end.
        message = {"id": id, **request}
        if self.timeout:
            message["timeout_ms"] = min(max(round(self.timeout * 1000), 1), 2**32 - 1)
        if "filters" in message:  # They are packed already, and take the place of the last nil.
            filters = message.pop("filters")
            body = self.pack(message | {"filters": None})[:-1] + filters
        else:
            body = self.pack(message)
        if len(body) > self.frame_bytes:
            limit = f"the daemon's limits.frame_bytes is {self.frame_bytes}"
            raise _too_large(request, f"{len(body)} bytes, but {limit}")
        # A value takes at least a byte.
        if len(body) > _MOST_VALUES and (values := _count_values(body)) > _MOST_VALUES:
            raise _too_large(request, f"{values} values, but a frame holds {_MOST_VALUES}")
        rest: bytes | memoryview = _HEADER.pack(len(body), descriptor >= 0, 0) + body
        self.pending[id] = changes
        if "chain" in request:
            self.has_sent_chain = True
        while True:
            try:
                if descriptor < 0:
                    sent = self._socket.send(rest, socket.MSG_NOSIGNAL)
                else:
                    rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [descriptor]))
                    sent = self._socket.sendmsg([rest], [rights], socket.MSG_NOSIGNAL)
                    descriptor = -1
            except BlockingIOError:
                await self._wait(self._writable)
                continue
            except ConnectionError:  # The request did not arrive whole. Receiving will tell why.
                self.pending[id] = False
                return id
            if sent == len(rest):
                return id
            rest = memoryview(rest)[sent:]

    def pack(self, value: Any) -> bytes:
        try:
            packed: bytes = self._packer.pack(value)
        except AkinError:
            raise
        except (ValueError, OverflowError) as error:
            raise InvalidError(f"the request cannot be sent: {error}") from None
        return packed

    async def receive(self, id: int) -> Message:
        """Return the next part of that request's answer, or raise its error."""
        reply = self._early.pop(id, None)
        while reply is None:
            frame = await self._next_frame()
            if frame["id"] == id:
                reply = frame
            else:
                self._early[frame["id"]] = frame
        if "error" in reply:
            raise self._error_of(reply)
        return reply

    def _error_of(self, reply: Message) -> AkinError:
        error = error_of(reply)
        if self.has_sent_chain and (isinstance(error, LOSSES) or reply["id"] is None):
            error.retryable = False
        return error

    async def settle(self) -> None:
        """Read and discard all that is still to come."""
        while self.pending:
            await self._next_frame()
        self._early.clear()

    async def _next_frame(self) -> Message:
        # Most frames come in one piece and alone, and so need not pass through the inbox.
        received = b"" if self._inbox else await self._receive(INLINE_BYTES)
        body = received[_HEADER.size :]
        if not (body and received.startswith(_HEADER.pack(len(body), 0, 0))):
            self._inbox += received
            body = await self._next_body()
        try:
            frame: Message = msgpack.unpackb(body)
            if (id := frame["id"]) is not None:
                if not frame.get("more"):
                    del self.pending[id]
                if "spin_us" in frame and self._waiter.blocks:
                    self._spin_seconds = 1e-6 * min(frame["spin_us"], _MOST_SPIN_MICROSECONDS)
                return frame
            error = self._error_of(frame)
        except (ValueError, LookupError, TypeError):
            raise self._lose(ProtocolError, "sent a broken reply") from None
        self.close()
        raise error

    async def _next_body(self) -> bytes:
        inbox = self._inbox
        while len(inbox) < _HEADER.size:
            inbox += await self._receive(INLINE_BYTES)
        length, descriptors, zero = _HEADER.unpack_from(inbox)
        if descriptors or zero:
            raise self._lose(ProtocolError, "sent a broken header")
        end = _HEADER.size + length
        while len(inbox) < end:
            inbox += await self._receive(_MOST_RECEIVED_BYTES)
        body = bytes(memoryview(inbox)[_HEADER.size : end])
        del inbox[:end]
        return body

    def _spin(self) -> None:
        """Spin to save a wake-up, unless other threads need the interpreter's lock."""
        end, self._spin_seconds = time.monotonic() + self._spin_seconds, 0.0
        if self.is_open and threading.active_count() == 1:
            while not self._readable.poll(0) and time.monotonic() < end:
                os.sched_yield()

    async def _receive(self, most: int) -> bytes:
        if self._spin_seconds:
            self._spin()
        while True:
            if self._waiter.blocks and self.is_open and not self.timeout:
                self._readable.poll()
            else:
                await self._wait(self._readable)
            try:
                if received := self._socket.recv(most):
                    return received
            except BlockingIOError:
                continue
            except ConnectionError:
                pass
            raise self._lose(UnavailableError, "closed the connection")

    async def _wait(self, watch: Watch) -> None:
        if not self.is_open:
            raise self._lose(UnavailableError, "is no longer connected to this process")
        seconds = self.timeout and self.timeout + GRACE_SECONDS
        if not await self._waiter.ready(watch, seconds):
            raise self._lose(TimedOutError, f"has been silent for {seconds:g} s")

    def _lose(self, kind: type[AkinError], what: str) -> AkinError:
        self.close()
        in_doubt = any(self.pending.values())
        doubt = "; the write may or may not have taken effect" if in_doubt else ""
        cause = "; a kernel of the chain may be the cause" if self.has_sent_chain else ""
        retryable = not (in_doubt or self.has_sent_chain)
        return kind(f"akind at {self.path} {what}{doubt}{cause}", retryable=retryable)

    async def share(
        self, request: Message, tensors: Sequence[Tensor], reply_bytes: int = 0, slot: int = 0
    ) -> None:
        """Move a request's tensors and its reply to a shared buffer, if they are worth it.

        Requests that are in flight together need different slots.
        """
        size = 0
        for tensor in tensors:
            tensor.place = None
            size += _aligned(tensor.nbytes)
        request.pop("reply_buffer", None)
        reply_bytes = min(reply_bytes, MOST_REPLY_BYTES)
        if size + reply_bytes <= INLINE_BYTES:
            return
        buffer = await self._shared_buffer(slot, size + reply_bytes)
        if buffer is None:
            await self._upload_unless_inline(request, tensors, size, slot)
            return
        assert buffer.memory is not None
        self.has_shared = True
        offset = 0
        for tensor in tensors:
            tensor.copy_to(buffer.memory, buffer.number, offset)
            offset += _aligned(tensor.nbytes)
        if reply_bytes:
            request["reply_buffer"] = {"buffer": buffer.number, "offset": size, "size": reply_bytes}
            self.reply_memory = buffer.memory

    async def _kept_buffer(self, slot: int, size: int, is_shared: bool) -> _Buffer | None:
        """Return the slot's buffer if it will do, and otherwise empty the slot."""
        if kept := self.buffers.get(slot):
            if kept.size >= size and (kept.memory is not None) == is_shared:
                return kept
            del self.buffers[slot]
            await self.ask({"op": "detach", "buffer": kept.number})
        return None

    async def _shared_buffer(self, slot: int, size: int) -> _Buffer | None:
        """Return None if there is no shared memory to be had, and the socket must do."""
        if not self._passes_descriptors:
            return None
        if kept := await self._kept_buffer(slot, size, is_shared=True):
            return kept
        if size < _ROUNDED_BUFFER_BYTES:  # Pinning is slow, so leave room to grow.
            size = max(1 << (size - 1).bit_length(), _LEAST_BUFFER_BYTES)
        try:
            descriptor = _sealed_memory(size)
        except OSError:
            return None
        try:
            memory = mmap.mmap(descriptor, size)
            reply = await self.receive(await self.send({"op": "attach"}, descriptor=descriptor))
        except UnsupportedError:
            self._passes_descriptors = False
            return None
        except (LimitError, ExhaustedError, OSError) as error:
            if not self.is_open or isinstance(error, TimedOutError):
                raise
            return None
        finally:
            os.close(descriptor)
        self.buffers[slot] = buffer = _Buffer(reply["buffer"], size, memory)
        return buffer

    async def _upload_unless_inline(
        self, request: Message, tensors: Sequence[Tensor], size: int, slot: int
    ) -> None:
        """Send tensors that overfill a frame ahead, in pieces, to a buffer that the daemon makes.

        Unlike several smaller requests, one request sees a single state of its collection.
        """
        for tensor in tensors:
            tensor.place = {"buffer": 0}  # So that the request is measured without its data.
        room = self.frame_bytes - _FRAME_MARGIN
        if not size or size + len(self.pack(request)) <= room:
            for tensor in tensors:
                tensor.place = None
            return
        buffer = await self._kept_buffer(slot, size, is_shared=False)
        if buffer is None:
            reply = await self.ask({"op": "allocate", "size": size})
            self.buffers[slot] = buffer = _Buffer(reply["buffer"], size, None)
        self.has_shared = True
        offset, step = 0, min(room, _MOST_FILL_BYTES)
        for tensor in tensors:
            data = memoryview(tensor.tobytes())
            for start in range(0, len(data), step):
                piece = {"offset": offset + start, "data": data[start : start + step]}
                await self.ask({"op": "fill", "buffer": buffer.number, **piece})
            tensor.place = {"buffer": buffer.number, "offset": offset}
            offset += _aligned(tensor.nbytes)


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def _leave_to_parent() -> None:
    """A child's copy of a socket would keep the daemon from seeing the parent leave."""
    for connection in list(_connections):
        connection.close()


_connections: weakref.WeakSet[Connection] = weakref.WeakSet()
os.register_at_fork(after_in_child=_leave_to_parent)


def _too_large(request: Message, excess: str) -> LimitError:
    advice = "send less at once"
    if "chain" in request and request["op"] in ("add", "append"):
        advice = "a chain cannot be cut, so send several chains with fewer rows in one `write`"
    return LimitError(f"the request has {excess}; {advice}")


def _count_values(body: bytes) -> int:
    """Count values as the daemon does, with keys and containers."""
    sizes = [1]
    msgpack.unpackb(
        body,
        strict_map_key=False,
        list_hook=lambda items: sizes.append(len(items)),
        object_pairs_hook=lambda pairs: sizes.append(2 * len(list(pairs))),
    )
    return sum(sizes)
