#!/usr/bin/env python3
"""Writes cases.msgpack.gz: the cases of case_list.py, with the results that PyTorch gives.
tests/system/tensor/kernel_cases_test.c runs them. This needs PyTorch, NumPy and msgpack.

A result counts as a list of numbers, two for each complex value. It is stored as:

  samples    Numbers that are spread evenly from the first to the last; all, if there are few.
  digest     The CRC-32 of all the numbers as float64, or as they are for i64. Unless the result is
             exact, finite ones count as 0, which leaves the places of NaN and the infinities.
  sums       Unless it is exact or stored whole: sum k is of the finite numbers k, k + SUMS, ...,
             each with a random sign. So a wrong number shows even if it is no sample.
  tolerance  Of the error in norm, as a share of the norm. 0 if it is exact.
  typical    The mean magnitude, which bounds the error of a single number.
  norm       Of all the finite numbers.
  leeway     Only where correct algorithms differ: a byte for each value. Those with leeway count
             as 0 in all of the above.
"""

import gzip
import math
import zlib
from collections import Counter
from pathlib import Path

import msgpack
import numpy as np
import torch
from case_list import all_cases
from inputs import TYPE_NAMES, random_words
from reference import run_chain

WHOLE, SAMPLES, SUMS = 40, 8, 16
# Rounding to bf16 alone is off by up to 2^-8.
TOLERANCES = {torch.float64: 1e-6, torch.complex128: 1e-6, torch.bfloat16: 1e-3 + 2**-8}
TOLERANCE = 1e-3


def numbers_of(tensor):
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor.resolve_conj())
    return tensor.double().reshape(-1).numpy().copy()


def samples_of(numbers):
    count = len(numbers)
    return numbers if count <= WHOLE else numbers[np.arange(SAMPLES) * (count - 1) // (SAMPLES - 1)]


def signed_sums(numbers):
    signed = np.where(random_words(0, len(numbers)) >> np.uint64(63), -numbers, numbers)
    return np.array([math.fsum(signed[first::SUMS]) for first in range(SUMS)])


def digest_of(numbers):
    return zlib.crc32(np.where(np.isnan(numbers), np.nan, numbers).tobytes())


def stored_list(numbers, type):
    data = numbers.astype({"f32": "<f4", "f64": "<f8"}[type]).tobytes()
    return {"type": type, "shape": [len(numbers)], "data": data}


def exact_result(result):
    numbers = numbers_of(result)
    is_i64 = result.dtype == torch.int64
    digest = zlib.crc32(result.numpy().tobytes()) if is_i64 else digest_of(numbers)
    return {"tolerance": 0, "digest": digest, "samples": stored_list(samples_of(numbers), "f64")}


def close_result(result, wide, tolerance, leeway):
    rounded = numbers_of(result)
    numbers = np.where(np.isfinite(rounded), numbers_of(wide), rounded)
    stored = {"tolerance": tolerance}
    if leeway is not None:
        marks = leeway.expand(result.shape).to(torch.uint8).reshape(-1).numpy()
        numbers.reshape(len(marks), -1)[marks != 0] = 0
        stored["leeway"] = marks.tobytes()
    finite = np.where(np.isfinite(numbers), numbers, 0)
    type = "f64" if tolerance < TOLERANCE else "f32"
    stored["digest"] = digest_of(np.where(np.isfinite(numbers), 0, numbers))
    stored["samples"] = stored_list(samples_of(numbers), type)
    stored["typical"] = math.fsum(abs(finite)) / max(len(finite), 1)
    if len(numbers) > WHOLE:
        stored["sums"] = stored_list(signed_sums(finite), type)
        stored["norm"] = math.hypot(*finite)
    return stored


def expected_result(case, inputs):
    result, wide, rounded_to = run_chain(case.chain, inputs)
    form = {"type": TYPE_NAMES[result.dtype], "shape": list(result.shape)}
    if not rounded_to:
        return form | exact_result(result)
    tolerance = max(TOLERANCES.get(dtype, TOLERANCE) for dtype in [*rounded_to, result.dtype])
    return form | close_result(result, wide, tolerance, case.leeway)


def pytorch_refuses(case, inputs):
    try:
        run_chain(case.chain, inputs)
    except (RuntimeError, IndexError):
        return True
    return False


def stored_case(case, name):
    made = [given.make(f"{name} {place}") for place, given in enumerate(case.inputs)]
    inputs = [tensor for tensor, _ in made]
    stored = {
        "name": name,
        "kernels": [step["kernel"] for step in case.chain],
        "chain": msgpack.packb(case.chain),
        "inputs": [form for _, form in made],
    }
    if not case.is_refused:
        return stored | {"result": expected_result(case, inputs)}
    assert pytorch_refuses(case, inputs), name
    return stored


def main():
    torch.set_num_threads(1)  # The order of a sum may depend on their number.
    cases, seen = [], Counter()
    for case in all_cases():
        name = str(case)
        seen[name] += 1
        cases.append(stored_case(case, name if seen[name] == 1 else f"{name} #{seen[name]}"))
    packed = msgpack.packb({"pytorch": str(torch.__version__), "cases": cases})
    path = Path(__file__).with_name("cases.msgpack.gz")
    path.write_bytes(gzip.compress(packed, mtime=0))
    print(f"{len(cases)} cases from PyTorch {torch.__version__}, {path.stat().st_size} bytes")


if __name__ == "__main__":
    main()
