"""Products and pointwise functions, fused into few kernels."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sumac import _arrays, _core
from sumac._arguments import count, is_scalar, real, text
from sumac._matrix import MatrixLike, as_matrix, as_precision


def _field(name: str, points: int, variables: int, components: int) -> tuple[str, int, int, int]:
    return (
        text("name", name),
        count("points", points),
        count("variables", variables),
        count("components", components),
    )


def _names(role: str, given: str | Iterable[str]) -> list[str]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [text(f"a name in {role}", name) for name in (given if several else [given])]


class Chain:
    """Products and pointwise functions on named arrays, which run in the order they are added.

    An array has `components * points` rows, and `variables` columns for each element. Each method
    returns the chain, or raises ValueError and changes nothing.

    Args:
        variable_stride: With K, variable v of element e is in column
            `(e // K * variables + v) * K + e % K` of every array.
        dtype: float32 or float64.
    """

    def __init__(self, variable_stride: int = 1, dtype: DTypeLike = np.float64) -> None:
        self._dtype = as_precision(dtype).name
        kind = _core.Chain32 if self._dtype == "float32" else _core.Chain64
        self._steps: _core._Chain = kind(count("variable_stride", variable_stride))
        self._written: frozenset[str] = frozenset()

    def array(self, name: str, points: int, variables: int = 1, components: int = 1) -> "Chain":
        """Declares an array that the caller passes to each call."""
        self._steps = self._steps.array(*_field(name, points, variables, components))
        return self

    def temporary(self, name: str, points: int, variables: int = 1, components: int = 1) -> "Chain":
        """Declares an array that lives only between steps."""
        self._steps = self._steps.temporary(*_field(name, points, variables, components))
        return self

    def gathered(self, name: str, points: int, variables: int = 1, components: int = 1) -> "Chain":
        """Declares an array that pointwise functions read through indices."""
        self._steps = self._steps.gathered(*_field(name, points, variables, components))
        return self

    def scalar(self, name: str) -> "Chain":
        """Declares a number that the caller passes to each call, and that every function sees."""
        self._steps = self._steps.scalar(text("name", name))
        return self

    def product(
        self, output: str, terms: Iterable[tuple[MatrixLike, str]], beta: float = 0.0
    ) -> "Chain":
        """Adds `output = sum(A @ input for A, input in terms) + beta * output`."""
        checked = []
        for term in terms:
            if not (isinstance(term, tuple | list) and len(term) == 2 and isinstance(term[1], str)):
                raise TypeError('terms must be a list of pairs, such as [(A, "x")]')
            checked.append((as_matrix(term[0], self._dtype), term[1]))
        self._steps = self._steps.product(text("output", output), checked, real("beta", beta))
        self._written |= {output}
        return self

    def pointwise(
        self, name: str, reads: str | Iterable[str], writes: str | Iterable[str], source: str
    ) -> "Chain":
        """Adds `source`, the body of a C function, to run at each point of each element.

        It sees each array as `name[variable]`, or `name[component][variable]` if it has several,
        of type `real`.
        """
        outputs = _names("writes", writes)
        self._steps = self._steps.pointwise(
            text("name", name), _names("reads", reads), outputs, text("source", source)
        )
        self._written |= set(outputs)
        return self


class ChainOperator:
    """A chain, planned as few kernels. Later changes to the chain do not reach it.

    Args:
        chain: The steps.
        device: As for `Operator`.
        elements: The number of elements to plan for; 0 means enough to fill the device.
        fuse: Whether steps may share a kernel.

    Raises:
        RuntimeError: A pointwise function does not compile; the message is the compiler's.
        ValueError: There is no such device, or the chain has no effect.
    """

    def __init__(
        self, chain: Chain, device: str = "auto", *, elements: int = 0, fuse: bool = True
    ) -> None:
        if not isinstance(chain, Chain):
            raise TypeError(f"chain must be a sumac.Chain, but is of type {type(chain).__name__}")
        self._written = chain._written
        self._plans = chain._steps.plan(str(device), count("elements", elements), bool(fuse))

    @property
    def device(self) -> str:
        """The device that was planned for first, which the other properties describe too."""
        return self._plans.device

    @property
    def num_kernels(self) -> int:
        """How many kernels the steps were fused into."""
        return self._plans.num_kernels

    @property
    def bytes_per_element(self) -> int:
        """What all kernels together read from main memory and write to it."""
        return self._plans.bytes_per_element

    @property
    def description(self) -> str:
        """A line for each kernel, with its steps and its bytes; its form may change."""
        return self._plans.description

    def __call__(self, elements: int, /, **arguments: Any) -> None:
        """Runs the steps on the first `elements` elements, in place and without the GIL.

        Each keyword is a name of the chain: a number, a 2-D array as for `Operator`, or, for a
        gathered array, a contiguous source and its int64 indices as a tuple.
        """
        written = [
            _arrays.library_of(type(value))
            for name, value in arguments.items()
            if name in self._written
        ]
        stream = written[0].stream if written and written[0] else _arrays.default_stream
        foreign = []

        def share(name: str, array: Any) -> tuple[Any, Callable[[Any], object]]:
            library = _arrays.library_of(type(array))
            if library and library.stream is stream:
                return array, library.export
            if name in self._written and not library:
                raise TypeError(
                    f"{name} is written, so it must be an array of NumPy, CuPy or PyTorch"
                )
            foreign.append(name)
            return array, _arrays.foreign_export(name, array, stream)

        scalars, arrays, gathered = [], [], []
        for name, value in arguments.items():
            if is_scalar(value):
                scalars.append((name, real(name, value)))
            elif isinstance(value, tuple) and len(value) == 2:
                gathered.append((name, share(name, value[0]), share(name, value[1])))
            else:
                arrays.append((name, share(name, value), name in self._written))
        self._plans.apply(
            count("elements", elements), scalars, arrays, gathered, stream, bool(foreign)
        )
