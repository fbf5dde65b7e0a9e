"""The exchanges that docs/protocol.md shows, against a daemon's own replies."""

import json
import re
import socket
import struct

import msgpack

# Requests for the sections that show only a reply.
REQUESTS = {
    "Errors": {"id": 1, "op": "info", "name": "missing"},
    "hello": {"id": 1, "op": "hello"},
    "status": {"id": 1, "op": "status"},
}
ONLY_FROM_A_CARD = {
    "compute_capability",
    "multiprocessors",
    "watts",
    "limit_watts",
    "celsius",
    "megahertz",
}


def ask(path, request):
    body = msgpack.packb(request)
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
        connection.connect(path)
        connection.sendall(struct.pack("<IHH", len(body), 0, 0) + body)
        length, _, _ = struct.unpack("<IHH", replies.read(8))
        return msgpack.unpackb(replies.read(length))


def check_shape(shown, actual, where):
    """The page's values are made up, but its keys and their types are not."""
    assert type(shown) is type(actual), where
    if isinstance(shown, dict):
        for key in shown.keys() - ONLY_FROM_A_CARD:
            assert key in actual, f"{where}.{key}"
            check_shape(shown[key], actual[key], f"{where}.{key}")
    elif isinstance(shown, list) and actual:
        check_shape(shown[0], actual[0], f"{where}[0]")


def check_exchange(user, block):
    _, *pieces = re.split(r"(?m)^(->|<-|H:) ", block.text.replace(", ...", ""))
    parts = dict(zip(pieces[::2], pieces[1::2], strict=True))
    request = json.loads(parts["->"]) if "->" in parts else REQUESTS[block.heading]
    shown = json.loads(re.sub(r"(?<=: )H\b", parts.get("H:", ""), parts["<-"]))
    check_shape(shown, ask(user.env["AKIN_SOCKET"], request), block.heading)
