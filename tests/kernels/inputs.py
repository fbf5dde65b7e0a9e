"""The inputs of cases. A random one is stored as a seed, which kernel_cases_test.c expands."""

import math
import zlib
from dataclasses import dataclass, field

import numpy as np
import torch

TYPES = {
    "f32": torch.float32,
    "f64": torch.float64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f8": torch.float8_e4m3fn,
    "i8": torch.int8,
    "u8": torch.uint8,
    "i64": torch.int64,
    "bool": torch.bool,
    "c64": torch.complex64,
    "c128": torch.complex128,
}
TYPE_NAMES = {dtype: name for name, dtype in TYPES.items()}
FRACTION_BITS = {"f32": 23, "f64": 52, "f16": 10, "bf16": 7, "f8": 3, "c64": 23, "c128": 52}


def random_words(seed, count):
    """Returns successive values of random_bits in tests/support/random.h."""
    bits = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits += np.uint64(seed)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def bytes_of(tensor):
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.reshape(-1))
    return flat.view(torch.uint8).numpy().tobytes() if tensor.numel() else b""


def bit_masks(type, spread):
    """Which bits of a random word to keep, and which to set, for it to hold such values."""
    width = 8 * TYPES[type].itemsize // (2 if TYPES[type].is_complex else 1)
    sign = 1 << width - 1
    if spread == "any":
        keep, ones = 2 * sign - 1, 0
    elif spread == "mask" or type == "bool":
        keep, ones = 1, 0
    elif type not in FRACTION_BITS:
        keep, ones = (0x7F if type == "i64" else 0xFF), 0
    else:
        fraction = FRACTION_BITS[type]
        bias = (1 << width - fraction - 2) - 1
        keep = (4 << fraction) - 1 | (0 if spread in ("positive", "negative") else sign)
        ones = bias + (5 if spread == "large" else -3) << fraction
        ones |= sign if spread == "negative" else 0
    every_lane = sum(1 << shift for shift in range(0, 64, width))
    return keep * every_lane, ones * every_lane


@dataclass
class Random:
    """Floats have magnitudes from 1/8 to 2, and either sign unless `spread` says otherwise:
    "positive", "negative", "large" (32 to 512), "mask" (integers 0 and 1) or "any" (bits)."""

    type: str
    shape: tuple
    spread: str = ""
    changes: list = field(default_factory=list)

    def having(self, index, value):
        """The same, after `tensor[index] = value`."""
        return Random(self.type, self.shape, self.spread, [*self.changes, (index, value)])

    def __str__(self):
        values = dict.fromkeys(str(value) for _, value in self.changes)
        words = [f"{self.type}{list(self.shape)}", self.spread, values and "with", *values]
        return " ".join(filter(None, words))

    def make(self, label):
        """Returns the tensor and its stored form. The label is the seed, so that a new case leaves
        the others as they are."""
        seed, (keep, ones) = zlib.crc32(label.encode()), bit_masks(self.type, self.spread)
        dtype, count = TYPES[self.type], math.prod(self.shape)
        words = random_words(seed, count * dtype.itemsize // 8 + 2)
        drawn = (words & np.uint64(keep) | np.uint64(ones)).view(np.uint8)
        flat = torch.from_numpy(drawn[: count * dtype.itemsize].copy())
        if count == 0:
            flat = torch.empty(0, dtype=dtype)
        tensor = (flat != 0 if self.type == "bool" else flat.view(dtype)).reshape(self.shape)
        before = bytes_of(tensor)
        for index, value in self.changes:
            tensor[index] = value
        stored = {"type": self.type, "shape": self.shape, "seed": seed, "keep": keep, "set": ones}
        return tensor, stored | {"patches": patches(before, bytes_of(tensor), dtype.itemsize)}


def patches(before, after, size):
    """The runs of values that differ, each as its offset and its bytes."""
    differs = (np.frombuffer(before, np.uint8) != np.frombuffer(after, np.uint8)).reshape(-1, size)
    edges = size * np.flatnonzero(np.diff(differs.any(axis=1), prepend=False, append=False))
    return [
        {"offset": start, "data": after[start:end]} for start, end in edges.reshape(-1, 2).tolist()
    ]


@dataclass
class Given:
    """Values that are spelled out, under a name."""

    type: str
    values: object
    name: str = ""

    def tensor(self):
        dtype = TYPES[self.type]
        exact = torch.float64 if dtype.is_floating_point else dtype
        return torch.tensor(self.values, dtype=exact).to(dtype)

    def __str__(self):
        return f"{self.type}{list(self.tensor().shape)} {self.name or self.values}"

    def make(self, label):
        tensor = self.tensor()
        return tensor, {"type": self.type, "shape": list(tensor.shape), "data": bytes_of(tensor)}
