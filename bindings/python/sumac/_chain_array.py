"""Arrays that Sumac allocates for chains."""

import math
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from sumac import _core
from sumac._arguments import count, integers_as, numbers_in
from sumac._matrix import as_precision


class ChainArray:
    """An array on a device, in one of the layouts of a chain; from `empty` or `allocate`.

    It suits any array of its shape and layout, in any chain of that precision on that device. Its
    copies wait for the device's work, and raise as `ChainOperator.synchronize` does.
    """

    def __init__(self, values: _core.ChainArray) -> None:
        if not isinstance(values, _core.ChainArray):
            raise TypeError("a ChainArray comes from sumac.empty or ChainOperator.allocate")
        self._values = values

    @property
    def shape(self) -> tuple[int, ...]:
        """`(elements, components, variables, points)`, without the components if there is one."""
        elements, components, variables, points = extents = self._values.extents
        return (elements, variables, points) if components == 1 else extents

    @property
    def dtype(self) -> np.dtype[Any]:
        """The chain's, or int32."""
        return np.dtype(self._values.dtype)

    @property
    def nbytes(self) -> int:
        """The size of its values, without the padding of its layout."""
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def device(self) -> str:
        """Where it is, such as "cuda:0"."""
        return self._values.device

    def copy_from(self, values: ArrayLike) -> "ChainArray":
        """Fills it from the host, and returns it. `values` has its shape, but for axes of 1."""
        if self.dtype.kind == "i":
            plain = integers_as("values", values, self.dtype)
        else:
            plain = np.require(numbers_in("values", values), self.dtype, ["C", "A"])
        if plain.squeeze().shape != tuple(extent for extent in self.shape if extent != 1):
            raise ValueError(f"values has the shape {plain.shape}, but the array has {self.shape}")
        self._values.copy_from(plain)
        return self

    def to_numpy(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """A copy on the host: a new one, or `out`, which has its shape and dtype in C order."""
        plain = np.empty(self.shape, self.dtype) if out is None else out
        fits = isinstance(plain, np.ndarray) and plain.flags.carray
        if not fits or (plain.shape, plain.dtype) != (self.shape, self.dtype):
            raise ValueError(f"out must be a writable {self.dtype} array {self.shape} in C order")
        self._values.copy_to(plain)
        return plain

    def __reduce__(self) -> NoReturn:
        raise TypeError("a ChainArray cannot be copied or pickled; use to_numpy and copy_from")

    def __repr__(self) -> str:
        return f"<sumac.ChainArray {self.shape}, {self.dtype}, {self.device}>"


def empty(shape: Sequence[int], dtype: DTypeLike = np.float64, device: str = "auto") -> ChainArray:
    """An array in the layout that the device prefers, for any chain there. Its values are not set.

    Args:
        shape: `(elements, points)`, `(elements, variables, points)` or
            `(elements, components, variables, points)`.
        dtype: float32 or float64. Integers come from `ChainOperator.allocate`, since their layout
            depends on the chain's precision.
        device: As for `ChainOperator`.
    """
    if not isinstance(shape, Sequence) or not 2 <= len(shape) <= 4:
        raise ValueError(
            f"shape is {shape!r}, but must be (elements, [[components,] variables,] points)"
        )
    elements, *within = (count("an extent of shape", extent) for extent in shape)
    points, variables, components = [*within[::-1], 1, 1][:3]
    each = _core.ArrayShape(points, variables, components)
    return ChainArray(_core.ChainArray.preferred(str(device), as_precision(dtype), each, elements))


def empty_pinned(
    shape: Sequence[int], dtype: DTypeLike = np.float64, device: str = "auto"
) -> NDArray[Any]:
    """A NumPy array that a CUDA or HIP device copies to and from at the full speed of its link.

    For other devices it is an ordinary one. Its values are not set.

    Args:
        shape: As for NumPy, as a sequence.
        dtype: A type of numbers.
        device: As for `ChainOperator`.
    """
    extents, numbers = [count("an extent of shape", extent) for extent in shape], np.dtype(dtype)
    if numbers.kind not in "iuf":
        raise TypeError(f"dtype is {numbers}, but must be that of integers or reals")
    size = count("the array's size in bytes", math.prod(extents) * numbers.itemsize)
    memory = _core.pinned_bytes(str(device), size)
    return np.empty(extents, numbers) if memory is None else memory.view(numbers).reshape(extents)
