"""Tensors as the protocol has them, to and from NumPy."""

import mmap
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# NumPy has no bf16 or f8, so those are handled as their bits.
DTYPES: dict[str, np.dtype[Any]] = {
    "f32": np.dtype("<f4"),
    "f16": np.dtype("<f2"),
    "f64": np.dtype("<f8"),
    "bf16": np.dtype("<u2"),
    "f8": np.dtype("u1"),
    "i8": np.dtype("i1"),
    "u8": np.dtype("u1"),
    "i64": np.dtype("<i8"),
    "bool": np.dtype("?"),
    "c64": np.dtype("<c8"),
    "c128": np.dtype("<c16"),
}
_AS_BITS = {"bf16", "f8"}


@dataclass(slots=True)
class Tensor:
    """Rows to send, or a kernel's input of any rank.

    They keep the caller's layout and byte order until they are copied out.
    """

    values: Array
    type: str
    present: Array | None = None
    place: dict[str, int] | None = None  # Where the values lie in a shared buffer.

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | Array) -> "Tensor":
        present = None if self.present is None else self.present[rows]
        return Tensor(self.values[rows], self.type, present)

    @property
    def dim(self) -> int:
        return int(self.values.shape[1])

    @property
    def nbytes(self) -> int:
        return self.values.size * DTYPES[self.type].itemsize

    def copy_to(self, memory: mmap.mmap, buffer: int, offset: int) -> None:
        self._write(np.ndarray(self.values.shape, DTYPES[self.type], memory, offset))
        self.place = {"buffer": buffer, "offset": offset}

    def _write(self, there: Array) -> None:
        np.copyto(there, self.values, casting="unsafe")

    def tobytes(self) -> bytes:
        return np.asarray(self.values, DTYPES[self.type]).tobytes()

    def encode(self) -> dict[str, Any]:
        values, type = self.values, self.type
        encoded: dict[str, Any]
        if self.place:
            encoded = {"type": type, "shape": values.shape, **self.place}
        else:
            encoded = {"type": type, "shape": values.shape, "data": self.tobytes()}
        if self.present is not None:
            encoded["present"] = self.present.tobytes()
        return encoded


class JoinedIntegers(Tensor):
    """Arrays of integers, one after another. They are joined only in the place that they go to."""

    def __init__(self, pieces: list[Array], count: int) -> None:
        # The values only give the shape, and take no memory.
        super().__init__(np.ndarray(count, DTYPES["i64"], bytes(8), strides=(0,)), "i64")
        self._pieces = pieces

    def _write(self, there: Array) -> None:
        np.concatenate(self._pieces, out=there)

    def tobytes(self) -> bytes:
        return np.concatenate(self._pieces, dtype=DTYPES["i64"]).tobytes()


def _f8_values() -> Array:
    """e4m3: a bias of 7, no infinities, and NaN where all seven bits are set."""
    exponent, mantissa = np.divmod(np.arange(128), 8)
    values = np.where(exponent, 8 + mantissa, 2 * mantissa) * 2.0 ** (exponent - 10)
    values[127] = np.nan
    return np.concatenate([values, -values]).astype(np.float32)


_F8_VALUES = _f8_values()


def widen(values: Array, type: str) -> Array:
    """Turn the bits of bf16 and f8 into float32, which holds them exactly."""
    if type == "bf16":
        return (values.astype(np.uint32) << 16).view(np.float32)
    return _F8_VALUES[values] if type == "f8" else values


def decode(tensor: dict[str, Any], shared: mmap.mmap | None) -> Array:
    """Return an array of its own, which outlives the frame and the buffer."""
    shape, type = tensor["shape"], tensor["type"]
    values: Array
    if "data" in tensor:
        values = np.ndarray(shape, DTYPES[type], bytearray(tensor["data"]))
    else:
        values = np.ndarray(shape, DTYPES[type], shared, tensor["offset"]).copy()
    return widen(values, type) if type in _AS_BITS else values
