"""A chain, planned as few kernels."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sumac import _core
from sumac._arguments import count, integers_as, is_scalar, real, text
from sumac._bound_chain import BoundChain, Names
from sumac._chain import Chain
from sumac._chain_array import ChainArray
from sumac._chain_operands import share, stream_of
from sumac._drawing import svg_of
from sumac._planned import Planned
from sumac._ranks import communicator_of


class ChainOperator(Planned):
    """A chain, planned as few kernels. Later changes to the chain do not reach it.

    It draws itself in a notebook, and is interrupted and pickled as an `Operator` is.

    Args:
        chain: The steps.
        device: As for `Operator`.
        elements: The number of elements to plan for; 0 means enough to fill the device.
        fuse: Whether steps may share a kernel.
        tuning_budget: Seconds to spend racing schedules, if no winner is stored yet.
        use_database: Whether to read and write the stored winners.
        exact: Whether matrices are applied as given, even where they are within rounding of a
            faster form.
        repeatable: Whether a scatter-add sums in a fixed order. If not, CUDA adds atomically.

    Raises:
        RuntimeError: A pointwise function has a mistake; the message has its name and line.
        ValueError: There is no such device, or the chain has no effect.
    """

    def __init__(
        self,
        chain: Chain,
        device: str = "auto",
        *,
        elements: int = 0,
        fuse: bool = True,
        tuning_budget: float = 0.0,
        use_database: bool = True,
        exact: bool = False,
        repeatable: bool = True,
    ) -> None:
        if not isinstance(chain, Chain):
            raise TypeError(f"chain must be a sumac.Chain, but is of type {type(chain).__name__}")
        self._chain = copy.copy(chain)
        self._options = (
            str(device),
            count("elements", elements),
            bool(fuse),
            real("tuning_budget", tuning_budget),
            bool(use_database),
            bool(exact),
            bool(repeatable),
        )
        self._plan()

    def _plan(self) -> None:
        kind = _core.ChainOperator32 if self._chain._dtype == "float32" else _core.ChainOperator64
        plans = kind(self._chain._statement.core, *self._options)
        self._plans: _core._ChainOperator = plans
        self._halos = frozenset(plans.halos)
        self._names = Names(tuple(plans.scalars), frozenset(plans.maps), frozenset(plans.written))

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
        """Each kernel's steps, bytes, registers and floor, a line each; its form may change."""
        return self._plans.description

    @property
    def ir(self) -> str:
        """The compiler's steps, and then each kernel's instructions; its form may change."""
        return self._plans.ir

    @property
    def sources(self) -> list[str]:
        """The generated source of each kernel that has any."""
        return self._plans.sources

    def _repr_svg_(self) -> str:
        return svg_of(self._plans.kernels)

    def __repr__(self) -> str:
        return f"<sumac.ChainOperator of {self.num_kernels} kernels, {self.device}>"

    def __call__(self, elements: int, /, **arguments: Any) -> None:
        """Runs the steps on the first `elements` elements, in place and without the GIL.

        Each keyword is a name of the chain: a number, an array as for `bind`, or, for a gathered
        array, a contiguous source and its int64 indices as a tuple. A chain with maps, further
        sets or a reduction over its elements needs `bind` instead.
        """
        scalars, arrays = [], {}
        for name, value in arguments.items():
            if is_scalar(value):
                scalars.append((name, real(name, value)))
            else:
                arrays[name] = value
        stream = stream_of(arrays, self._names.written)
        shared, any_foreign = share(arrays, self._names.written, stream)
        self._plans.apply(count("elements", elements), scalars, shared, stream, any_foreign)

    def allocate(self, name: str, elements: int) -> ChainArray:
        """Zeros on `device`, for an array that is not strided."""
        return ChainArray(self._plans.allocate(text("name", name), count("elements", elements)))

    def bind(
        self, sizes: int | Mapping[str, int], comm: Any = None, /, **arguments: Any
    ) -> BoundChain:
        """Checks the arrays, checks and copies the maps, and allocates a workspace. Blocks.

        Args:
            sizes: The number of elements of each set, or that of "elements" alone.
            comm: The ranks that the halos and each `all_reduce` span, as a communicator of mpi4py.
                This call and each launch are then collective.
            arguments: An array is a `ChainArray`, or a library's on the device: 2-D as for
                `Operator` if it is strided, and C-contiguous if it is element-major. A map is
                integers on the host, as `(elements, points)` or flat. A halo is a tuple of
                those and their ranks, unless all are this rank's.

        Raises:
            TypeError: An argument is not such an array, or has another dtype.
            ValueError: One is missing, unknown, too small or on another device, it overlaps one
                that is written, or an index is out of range.
        """
        given = sizes if isinstance(sizes, Mapping) else {"elements": sizes}
        counts = [
            (text("a set in sizes", name), count(f"the size of {name}", size))
            for name, size in given.items()
        ]
        maps = [
            (name, _with_ranks(name, arguments.pop(name), name in self._halos))
            for name in sorted(self._names.maps.intersection(arguments))
        ]
        ranks = communicator_of(comm)
        return BoundChain(
            self._names, arguments, lambda arrays: self._plans.bind(counts, arrays, maps, ranks), {}
        )

    def synchronize(self) -> None:
        """Waits for the work on the device, on every stream of a GPU.

        Raises:
            ValueError: A kernel found an index or a subscript out of range.
        """
        self._plans.synchronize()


def _with_ranks(name: str, given: Any, is_halo: bool) -> tuple[NDArray[Any], NDArray[Any]]:
    if not (is_halo and isinstance(given, tuple)):
        return _indices(name, given), np.empty(0, np.int32)
    if len(given) != 2:
        raise TypeError(f"the halo {name} must be its indices, or a tuple of those and their ranks")
    indices = _indices(name, given[0])
    ranks = integers_as(f"the ranks of {name}", given[1], np.dtype("int32"))
    if ranks.shape != indices.shape:
        raise ValueError(f"the halo {name} has {indices.shape} indices, but {ranks.shape} ranks")
    return indices, ranks


def _indices(name: str, given: Any) -> NDArray[Any]:
    is_narrow = isinstance(given, np.ndarray) and given.dtype == np.int32
    indices = integers_as(f"the map {name}", given, np.dtype("int32" if is_narrow else "int64"))
    if indices.ndim not in (1, 2):
        raise ValueError(
            f"the map {name} has the shape {indices.shape}, but must be flat or (elements, points)"
        )
    return indices
