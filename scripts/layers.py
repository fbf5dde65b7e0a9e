#!/usr/bin/env python3
"""Check that no source file includes a layer above its own, and that includes form no cycle."""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# For each folder, the folders that it may include directly. It may also include what those may.
BELOW: dict[str, list[str]] = {
    "daemon": ["daemon/server"],
    "daemon/server": ["daemon/ops"],
    "daemon/ops": ["daemon/request"],
    "daemon/request": ["daemon/query", "daemon/tensor"],
    "daemon/query": ["daemon/store"],
    "daemon/store": ["daemon/engine"],
    "daemon/tensor": ["daemon/engine"],
    "daemon/engine": ["daemon/backends"],
    "daemon/backends": ["daemon/util", "kernels"],
    "daemon/util": ["protocol"],
    "kernels": ["protocol"],
    "client/cli": ["client/lib", "kernels"],  # It widens stored values as the kernels do.
    "client/lib": ["client/json"],
    "client/json": ["protocol"],
    "protocol": [],
}
# Searches and writes do not need the kernel library, so only these modules may include it.
TENSOR_HEADERS = ("daemon/tensor/", "daemon/request/chains.h")
TENSOR_USERS = (
    "daemon/tensor/",
    "daemon/request/chains.",
    "daemon/ops/run.",
    "daemon/ops/tune.",
    "daemon/ops/kernels.",
    "daemon/server/server.",
)
SUFFIXES = {".c", ".h", ".cu", ".cuh"}


def layer_of(path: Path) -> str:
    return next(str(folder) for folder in path.parents if str(folder) in BELOW)


def reachable(layer: str) -> set[str]:
    return {layer}.union(*(reachable(lower) for lower in BELOW[layer]))


def includes_of(path: Path) -> list[Path]:
    """Public headers are left out, since they are named without a folder."""
    return [Path(name) for name in re.findall(r'^#include "(.+/.+)"', path.read_text(), re.M)]


def find_faults() -> list[str]:
    files = {path for layer in BELOW for path in Path(layer).rglob("*") if path.suffix in SUFFIXES}
    faults = []
    # A source file and its header count as one module.
    uses: dict[Path, set[Path]] = {}
    for path in sorted(files):
        for header in includes_of(path):
            if layer_of(header) not in reachable(layer_of(path)):
                faults.append(f"{path} includes {header}, which is not below {layer_of(path)}")
            if str(header).startswith(TENSOR_HEADERS) and not str(path).startswith(TENSOR_USERS):
                faults.append(f"{path} includes {header}; use daemon/request/vector_source.h")
            if header.with_suffix("") != path.with_suffix(""):
                uses.setdefault(path.with_suffix(""), set()).add(header.with_suffix(""))
    while True:
        try:
            TopologicalSorter(uses).prepare()
            return faults
        except CycleError as error:
            cycle = error.args[1][::-1]
            faults.append("an include cycle: " + " -> ".join(map(str, cycle)))
            uses[cycle[0]].remove(cycle[1])


if __name__ == "__main__":
    sys.exit("\n".join(find_faults()) or None)
