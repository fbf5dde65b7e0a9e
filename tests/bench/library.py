"""The calls of libakin that the benchmarks time, on NumPy arrays."""

import ctypes as c
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

TYPES = {"float32": 1, "float16": 2}
METRICS = {"cosine": 1, "dot": 2, "l2": 3}
EPHEMERAL, HOST_ROWS = 1, 4
ERROR_BYTES, MESSAGE_AT = 512, 5


def struct(**members: Any) -> Any:
    return type("Struct", (c.Structure,), {"_fields_": list(members.items())})


size, pointer, text, count = c.c_size_t, c.c_void_p, c.c_char_p, c.c_uint64
Matrix = struct(type=c.c_int, rows=size, dim=size, data=pointer)
Ids = struct(count=size, integers=pointer, strings=pointer)
FieldOptions = struct(name=text, dim=size, metric=c.c_int, type=c.c_int, flags=count)
FieldVectors = struct(name=text, vectors=Matrix, present=pointer)
ConnectOptions = struct(size=size, socket=text)
CreateOptions = struct(
    size=size, dim=size, metric=c.c_int, type=c.c_int, flags=count, fields=pointer, count=size
)
Rows = struct(
    size=size, vectors=Matrix, ids=pointer, attributes=pointer, fields=pointer, count=size
)
SearchOptions = struct(size=size, k=size)
HopfieldOptions = struct(size=size, beta=c.c_double)
Part = struct(
    size=size,
    first=count,
    done=count,
    total=count,
    hits=pointer,
    ids=Ids,
    others=Ids,
    scores=pointer,
    clusters=pointer,
    values=Matrix,
)


def sized(kind: Any, **members: Any) -> Any:
    return c.byref(kind(size=c.sizeof(kind), **members))


def address(array: Any) -> Any:
    return pointer(array.ctypes.data)


def matrix(array: Any) -> Any:
    return Matrix(TYPES[array.dtype.name], *array.shape, address(array))


def array_of(items: Sequence[Any]) -> Any:
    return (type(items[0]) * len(items))(*items)


def view(at: int | None, dtype: Any, *shape: int) -> Any:
    length = math.prod(shape) * np.dtype(dtype).itemsize
    memory = (c.c_char * length).from_address(at) if at else b""
    return np.frombuffer(memory, dtype).reshape(shape)


class Call:
    """A call with its arguments converted once, so that timing it counts little of Python."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self.error = c.create_string_buffer(ERROR_BYTES)
        self.function = function
        self.arguments = (*arguments, self.error)

    def __call__(self) -> None:
        if self.function(*self.arguments):
            raise SystemExit(self.error.raw[MESSAGE_AT:].split(b"\0")[0].decode())


class Search(Call):
    """Each call leaves hits, which the caller frees."""

    def __init__(self, client: "Client", name: str, queries: Any, k: int) -> None:
        self.lib, self.hits = client.lib, pointer()
        arguments = c.byref(matrix(queries)), sized(SearchOptions, k=k), c.byref(self.hits)
        super().__init__(self.lib.akin_search, client.handle, name.encode(), *arguments)

    def hits_of(self, query: int) -> tuple[Any, Any]:
        at = self.hits, size(query)
        found = self.lib.akin_hits_count(*at)
        ids = view(self.lib.akin_hits_ids(*at), np.int64, found)
        return ids.copy(), view(self.lib.akin_hits_scores(*at), np.float32, found).copy()

    def free(self) -> None:
        self.lib.akin_hits_free(self.hits)


class Client:
    def __init__(self, build: Path, socket: Path) -> None:
        self.lib = c.CDLL(str(build.resolve() / "libakin.so.0"))
        for name in ("akin_buffer_data", "akin_hits_ids", "akin_hits_scores"):
            getattr(self.lib, name).restype = pointer
        self.handle = pointer()
        Call(
            self.lib.akin_connect, sized(ConnectOptions, socket=bytes(socket)), c.byref(self.handle)
        )()

    def call(self, function: str, name: str, *arguments: Any) -> Call:
        return Call(getattr(self.lib, function), self.handle, name.encode(), *arguments)

    def shared(self, array: Any) -> Any:
        """Return a copy in a shared buffer."""
        buffer = pointer()
        Call(self.lib.akin_buffer_new, self.handle, size(array.nbytes), c.byref(buffer))()
        copy = view(self.lib.akin_buffer_data(buffer), array.dtype, *array.shape)
        copy[...] = array
        return copy

    def add(self, name: str, fields: Sequence[Any], metric: str) -> None:
        """Make an ephemeral collection of f16 rows, which is a plain one for a single array."""
        form = {"metric": METRICS[metric], "type": TYPES["float16"], "flags": EPHEMERAL}
        names = [f"f{i}".encode() for i in range(len(fields))]
        shapes = array_of([FieldOptions(n, f.shape[1]) for n, f in zip(names, fields, strict=True)])
        vectors = array_of([FieldVectors(n, matrix(f)) for n, f in zip(names, fields, strict=True)])
        if len(fields) == 1:
            options = sized(CreateOptions, dim=fields[0].shape[1], **form)
            rows = sized(Rows, vectors=matrix(fields[0]))
        else:
            options = sized(CreateOptions, fields=c.addressof(shapes), count=len(fields), **form)
            rows = sized(Rows, fields=c.addressof(vectors), count=len(fields))
        self.call("akin_create", name, options)()
        self.call("akin_upsert", name, rows, None, None)()

    def create(self, name: str, dim: int, dtype: str, metric: str, host_rows: bool) -> None:
        flags = EPHEMERAL | HOST_ROWS * host_rows
        form = sized(CreateOptions, dim=dim, metric=METRICS[metric], type=TYPES[dtype], flags=flags)
        self.call("akin_create", name, form)()

    def write(self, name: str, chunks: Iterable[Any], first_id: int = 0) -> None:
        write = pointer()
        self.call("akin_write_begin", name, None, c.byref(write))()
        for chunk in chunks:
            numbers = first_id + np.arange(len(chunk))
            ids = Ids(len(chunk), address(numbers))
            rows = sized(Rows, vectors=matrix(chunk), ids=c.addressof(ids))
            Call(self.lib.akin_write_upsert, write, rows)()
            first_id += len(chunk)
        Call(self.lib.akin_write_commit, write, None)()

    def search(self, name: str, queries: Any, k: int) -> Search:
        return Search(self, name, queries, k)

    def add_model(self, name: str, gate: Any, experts: Sequence[Any]) -> None:
        matrices = array_of([matrix(expert) for expert in experts])
        self.call("akin_model_add", name, c.byref(matrix(gate)), matrices, size(len(experts)))()

    def pairs(self, name: str, ids: Any, out: Any) -> Call:
        return self.call(
            "akin_pairs", name, c.byref(Ids(ids.size, address(ids))), None, address(out)
        )

    def hopfield(self, name: str, queries: Any, beta: float, out: Any) -> Call:
        options = sized(HopfieldOptions, beta=beta)
        return self.call(
            "akin_hopfield", name, c.byref(matrix(queries)), options, address(out), None
        )

    def fuse(self, name: str, inputs: Sequence[Any], out: Any) -> Call:
        matrices = array_of([matrix(each) for each in inputs])
        return self.call(
            "akin_fuse", name, matrices, size(len(inputs)), address(out), size(out.shape[1])
        )

    def parts(self, function: str, name: str, *arguments: Any) -> Iterator[Any]:
        stream, part = pointer(), c.POINTER(Part)()
        self.call(function, name, *arguments, c.byref(stream))()
        take = Call(self.lib.akin_stream_next, stream, c.byref(part))
        take()
        while part:
            yield part.contents
            take()
        self.lib.akin_stream_free(stream)

    def dedupe(self, name: str, threshold: float) -> set[tuple[int, int]]:
        found: set[tuple[int, int]] = set()
        for part in self.parts("akin_dedupe_begin", name, c.c_float(threshold), None):
            a, b = (
                view(ids.integers, np.int64, ids.count).tolist() for ids in (part.ids, part.others)
            )
            found.update(zip(a, b, strict=True))
        return found

    def graph(self, name: str, k: int) -> Any:
        """Return [rows, k] ids, for a collection of more than k rows."""
        found = []
        for part in self.parts("akin_graph_begin", name, sized(SearchOptions, k=k)):
            ids = self.lib.akin_hits_ids(pointer(part.hits), size(0))
            found.append(view(ids, np.int64, part.ids.count * k).copy())
        return np.concatenate(found).reshape(-1, k)

    def matrix(self, name: str, queries: Any) -> Any:
        parts = self.parts("akin_matrix_begin", name, c.byref(matrix(queries)), None)
        pieces = [
            view(p.values.data, np.float32, p.values.rows * p.values.dim).copy() for p in parts
        ]
        return np.concatenate(pieces).reshape(len(queries), -1)
