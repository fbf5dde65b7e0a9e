"""Kernels that run in one request."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ._inputs import kernel_input_of, kernel_type_of
from ._tensors import Tensor
from .errors import InvalidError


class Program(NamedTuple):
    """A chain as the protocol has it. Each request needs its own, as tensors note their place."""

    steps: list[dict[str, Any]]
    tensors: list[Tensor]

    def keys(self) -> dict[str, Any]:
        return {"chain": self.steps, "inputs": self.tensors}


class Chain:
    """A kernel with its inputs and parameters, which runs when it is given to a client.

    An input is an array, or another chain, whose result then stays on the device. An array or a
    chain that is used twice is sent or run once. A chain never changes, and holds no copies: it
    reads its arrays each time that it runs.
    """

    __slots__ = ("_earlier", "_inputs", "_kernel", "_params")

    def __init__(self, kernel: str, /, *inputs: Any, **params: Any) -> None:
        if not isinstance(kernel, str):
            raise InvalidError(f"a kernel is given by its name, not as a {type(kernel).__name__}")
        self._kernel = kernel
        self._inputs = [list(each) if isinstance(each, Iterator) else each for each in inputs]
        self._params = {key: _param(value) for key, value in params.items() if value is not None}
        chains = [each for each in inputs if isinstance(each, Chain)]
        self._earlier = list(dict.fromkeys(step for each in chains for step in each._steps()))

    def then(self, kernel: str, /, *inputs: Any, **params: Any) -> Chain:
        """Return a longer chain. Its new step takes this one's result, and then `inputs`."""
        return Chain(kernel, self, *inputs, **params)

    def __repr__(self) -> str:
        return f"<Chain of {', '.join(step._kernel for step in self._steps())}>"

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Refuse here, since every call that takes no chain converts its input to an array."""
        raise InvalidError(
            "only run, add and search take a Chain, and not inside a dict or a list; give it "
            "alone, with field= if it is for one field, or else run it first and give its result"
        )

    def _steps(self) -> list[Chain]:
        """Return the steps, each after those whose results it takes."""
        return [*self._earlier, self]

    def _program(self) -> Program:
        program, steps = Program([], []), self._steps()
        numbers: dict[int, int] = {}  # Each tensor's number, by the identity of its array.
        for place, step in enumerate(steps):
            taken = []
            for each in step._inputs:
                if isinstance(each, Chain):
                    taken.append(steps.index(each) - place)
                    continue
                if id(each) not in numbers:
                    numbers[id(each)] = len(program.tensors)
                    program.tensors.append(kernel_input_of(each, f"inputs of {step._kernel}"))
                taken.append(numbers[id(each)])
            program.steps.append({"kernel": step._kernel, "inputs": taken, "params": step._params})
        return program


def _param(value: Any) -> Any:
    """Convert a parameter, where NumPy's types stand for akin's."""
    is_class = isinstance(value, type)
    if isinstance(value, np.dtype) or is_class and issubclass(value, np.generic):
        return kernel_type_of(np.dtype(value))
    if is_class:
        raise InvalidError(f'a type is one of NumPy, or a name such as "f32", not {value.__name__}')
    return value
