"""The socket protocol, with frames made beforehand and replies left unparsed."""

import socket
import struct
from pathlib import Path
from typing import Any

import msgpack

MORE = msgpack.packb("more") + msgpack.packb(True)
ERROR = msgpack.packb("error")


def frame(op: str, **keys: Any) -> bytes:
    body: bytes = msgpack.packb({"id": 1, "op": op, **keys})
    return struct.pack("<Q", len(body)) + body


def tensor(values: Any) -> dict[str, Any]:
    kind = {"float32": "f32", "int64": "i64"}[values.dtype.name]
    return {"type": kind, "shape": list(values.shape), "data": values.tobytes()}


class Connection:
    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *exception: object) -> None:
        self.socket.close()

    def part(self) -> bytes:
        (length,) = struct.unpack("<Q", self.socket.recv(8, socket.MSG_WAITALL))
        return self.socket.recv(length, socket.MSG_WAITALL)

    def outcome(self) -> str:
        """Read one answer to its end, and return "ok" or the error's code."""
        while (body := self.part()).endswith(MORE):
            pass
        return str(msgpack.unpackb(body)["error"]["code"]) if ERROR in body[:24] else "ok"

    def ask(self, op: str, **keys: Any) -> Any:
        self.socket.sendall(frame(op, **keys))
        reply = msgpack.unpackb(self.part())
        if "error" in reply:
            raise RuntimeError(reply["error"]["message"])
        return reply
