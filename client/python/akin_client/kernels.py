"""What `kernels`, `tune` and `run` return, other than arrays."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._tensors import Array
from .results import _known


@dataclass(frozen=True)
class KernelInput:
    name: str
    shape: str  # A rule, for people.
    optional: bool


@dataclass(frozen=True)
class KernelParam:
    name: str
    kind: str  # "number", "integer", "switch", "sizes", "type" or "choice"
    required: bool
    default: str | None = None
    choices: str | None = None


@dataclass(frozen=True)
class Kernel:
    name: str
    summary: str
    origin: str  # "builtin", "module", or "engine" for a stage of other requests
    inputs: list[KernelInput]
    output: str
    params: list[KernelParam]
    types: list[str]
    limit: str  # "memory" or "compute"
    tensor_cores: bool
    block: int
    shared_bytes: int
    tunable: bool
    tuned: bool
    backends: dict[str, str]
    available: bool
    implementation: str  # How it runs on this daemon, or why it does not.

    @staticmethod
    def _of(reply: Mapping[str, Any]) -> Kernel:
        inputs = [_known(KernelInput, each) for each in reply["inputs"]]
        params = [_known(KernelParam, each) for each in reply["params"]]
        return _known(Kernel, {**reply, "inputs": inputs, "params": params})


@dataclass(frozen=True)
class Library:
    name: str
    available: bool
    detail: str


@dataclass(frozen=True)
class ModuleProblem:
    """What is wrong with a file or folder of the operator's modules."""

    file: str
    message: str


class Kernels(dict[str, Kernel]):
    """A daemon's kernels by their names."""

    libraries: list[Library]
    warnings: list[ModuleProblem]

    @staticmethod
    def _of(reply: Mapping[str, Any]) -> Kernels:
        kernels = Kernels((each["name"], Kernel._of(each)) for each in reply["kernels"])
        kernels.libraries = [_known(Library, each) for each in reply["libraries"]]
        kernels.warnings = [_known(ModuleProblem, each) for each in reply["warnings"]]
        return kernels


@dataclass(frozen=True)
class Tuning:
    block: int  # The threads to a block that are kept.
    trials: dict[int, float]  # The seconds that each candidate took.

    @staticmethod
    def _of(reply: Mapping[str, Any]) -> Tuning:
        return Tuning(reply["block"], {each["block"]: each["seconds"] for each in reply["trials"]})


@dataclass(frozen=True)
class Form:
    """What a chain's result would be."""

    type: str
    shape: tuple[int, ...]

    @staticmethod
    def _of(reply: Mapping[str, Any]) -> Form:
        return Form(reply["type"], tuple(reply["shape"]))


@dataclass(eq=False)
class Profile:
    """A chain's result, and for each step its kernel and its median time on the device."""

    result: Array
    kernels: list[str]
    seconds: list[float]
