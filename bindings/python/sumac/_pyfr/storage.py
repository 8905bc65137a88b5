"""PyFR's matrices and views, as arrays of chains."""

import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

import sumac
from sumac._pyfr.links import Link, remembered

Array: TypeAlias = NDArray[Any]

_CACHED_BYTES = 256 << 10


class Shape(NamedTuple):
    """Of an array in a chain. Arrays with the same count of elements are in the same set."""

    count: int  # type: ignore[assignment]
    points: int
    variables: int
    components: int = 1
    integers: bool = False
    kind: Literal["elements", "pool", "global"] = "elements"

    @property
    def size(self) -> int:
        return self.count * self.points * self.variables * self.components


class Staging:
    """Host memory for one buffer at a time. Touching new pages takes longer than a transfer."""

    def __init__(self) -> None:
        self._bytes = np.empty(0, np.uint8)

    def like(self, array: sumac.ChainArray) -> Array:
        if len(self._bytes) < array.nbytes:
            self._bytes = np.empty(array.nbytes, np.uint8)
        return self._bytes[: array.nbytes].view(array.dtype).reshape(array.shape)


class Buffer:
    """An array that takes no memory on the device until a chain is bound to it."""

    def __init__(
        self,
        shape: Shape,
        values: Array | None = None,
        *,
        is_constant: bool = False,
        is_scratch: bool = False,
    ) -> None:
        self.shape, self.is_constant, self.is_scratch = shape, is_constant, is_scratch
        self._values = values
        self._array: sumac.ChainArray | None = None

    @remembered
    def all_points(self) -> Link:
        return Link.same(np.arange(self.shape.count * self.shape.points))

    def on_device(self, allocate: Callable[[], sumac.ChainArray]) -> sumac.ChainArray:
        if self._array is None:
            self._array = allocate()
            if self._values is not None:
                self.write(self._values)
            if not self.is_constant:
                self._values = None
        return self._array

    def read(self, staging: Staging | None = None) -> Array:
        """As `[element][variable][point]`."""
        if self._values is not None:
            return self._values
        if self._array is not None:
            return self._array.to_numpy(staging.like(self._array) if staging else None)
        return np.zeros((self.shape.count, self.shape.variables, self.shape.points), np.int32)

    def read_into(self, out: Array) -> None:
        if self._array is None:
            out[...] = self.read()
        else:
            self._array.to_numpy(out)

    def write(self, values: Array) -> None:
        if self._array is None:
            self._values = values.copy()
        else:
            if not values.flags.c_contiguous:
                values = _rearranged(values, np.empty(values.shape, values.dtype))
            self._array.copy_from(values)


class Coefficients:
    """A small matrix that is the same for all elements, and that compares by its entries."""

    def __init__(self, entries: Array) -> None:
        self.entries = np.ascontiguousarray(entries, np.float64)
        self._key = self.entries.shape, self.entries.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Coefficients) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


class Store:
    """A matrix, whose values are `[component][point][variable][element]` on the host.

    On the device each component of each range of elements is a buffer. The ranges lie between the
    `cuts`, which slices add to, and which matrices with as many elements share.
    """

    def __init__(
        self,
        shape: Shape,
        dtype: np.dtype[Any],
        values: Array | None,
        cuts: set[int],
        *,
        is_constant: bool = False,
        is_scratch: bool = False,
    ) -> None:
        if shape.count * shape.points >= 2**31:
            raise ValueError("a matrix has 2^31 points or more; use more ranks")
        self.shape, self.dtype, self.cuts = shape, dtype, cuts
        self.is_constant, self.is_scratch = is_constant, is_scratch
        self._extents = shape.components, shape.points, shape.variables, shape.count
        self._values = None if values is None else values.reshape(self._extents)
        self._ranges: dict[tuple[int, int], list[Buffer]] = {}

    @property
    def ranges(self) -> dict[tuple[int, int], list[Buffer]]:
        if not self._ranges:
            for start, stop in itertools.pairwise(sorted({0, self.shape.count, *self.cuts})):
                shape = self.shape._replace(count=stop - start, components=1)
                self._ranges[start, stop] = [
                    Buffer(
                        shape,
                        None if self._values is None else self._values[c, ..., start:stop].T,
                        is_scratch=self.is_scratch,
                    )
                    for c in range(self.shape.components)
                ]
            self._values = None
        return self._ranges

    def buffers(self) -> list[Buffer]:
        """Those that exist so far."""
        return [buffer for buffers in self._ranges.values() for buffer in buffers]

    def read(self, staging: Staging | None = None) -> Array:
        if self._values is not None:
            return self._values if self.is_constant else self._values.copy()
        values = (np.empty if self._ranges else np.zeros)(self._extents, self.dtype)
        for (start, stop), buffers in self._ranges.items():
            for component, buffer in zip(values, buffers, strict=True):
                _rearranged(buffer.read(staging), component[..., start:stop].T)
        return values

    def write(self, values: Array) -> None:
        values = values.reshape(self._extents)
        if not self._ranges:
            self._values = values.copy()
        for (start, stop), buffers in self._ranges.items():
            for component, buffer in zip(values, buffers, strict=True):
                buffer.write(component[..., start:stop].T)

    @remembered
    def component(self, index: int, start: int, stop: int) -> Buffer:
        """Of a constant, which needs no cuts."""
        shape = self.shape._replace(count=stop - start, components=1)
        return Buffer(shape, self.read()[index, ..., start:stop].T, is_constant=True)

    @remembered
    def flattened(self, first: int, size: int, start: int, stop: int) -> Buffer:
        """`size` of a constant's values in each element, as the variables of one point."""
        values = self.read().reshape(-1, 1, self.shape.count)[first : first + size, :, start:stop]
        shape = Shape(stop - start, 1, size, integers=self.shape.integers)
        return Buffer(shape, values.transpose(2, 0, 1), is_constant=True)

    @remembered
    def for_all_elements(self) -> Buffer:
        """Of a constant operator: its rows as points, and its columns as variables."""
        entries = self.read().reshape(-1, self.shape.count)
        shape = Shape(1, len(entries), self.shape.count, kind="global")
        return Buffer(shape, entries.T[None], is_constant=True)

    @remembered
    def blocks(self, factor: float, rows: int, columns: int) -> list[list[Coefficients]]:
        """Of a constant operator, times a factor."""
        entries = factor * self.read().reshape(-1, self.shape.count).astype(np.float64)
        return [
            [Coefficients(block) for block in np.hsplit(band, entries.shape[1] // columns)]
            for band in np.vsplit(entries, entries.shape[0] // rows)
        ]


def _rearranged(source: Array, target: Array) -> Array:
    """Copies between two layouts of elements, in pieces that stay in a core's cache."""
    piece = max(_CACHED_BYTES * len(source) // source.nbytes, 1)

    def copy(first: int) -> None:
        target[first : first + piece] = source[first : first + piece]

    firsts = range(0, len(source), piece)
    if len(firsts) < 32:
        list(map(copy, firsts))
    else:
        with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 8)) as threads:
            list(threads.map(copy, firsts))
    return target


@dataclass(frozen=True)
class Region:
    """Some components of a range of a matrix's elements."""

    store: Store
    components: range
    start: int
    stop: int

    def pieces(self) -> list[tuple[int, int]]:
        """The ranges of its buffers, counted from its start."""
        inside = [(a, b) for a, b in self.store.ranges if self.start <= a and b <= self.stop]
        if sum(b - a for a, b in inside) != self.stop - self.start:
            raise NotImplementedError("a matrix was sliced after kernels had run on it")
        return [(a - self.start, b - self.start) for a, b in inside]

    def buffers(self, piece: tuple[int, int]) -> list[Buffer]:
        start, stop = (self.start + end for end in piece)
        if self.store.is_constant:
            return [self.store.component(c, start, stop) for c in self.components]
        if (start, stop) not in self.store.ranges:
            raise NotImplementedError("the matrices of a kernel are sliced in different places")
        return [self.store.ranges[start, stop][c] for c in self.components]


class PointList:
    """A view: for each of its points a region, and a row and an element in that."""

    def __init__(self, regions: list[Region], which: Array, rows: Array, elements: Array) -> None:
        self.count = len(which)
        self._points = (
            regions,
            which.astype(np.int8),
            rows.astype(np.int32),
            elements.astype(np.int32),
        )

    def addresses(self) -> Array:
        """One row of numbers that ascend as the points do in memory."""
        _, which, rows, elements = self._points
        return np.ravel_multi_index((which, elements, rows), [2**7, 2**31, rows.max() + 1])[None]

    @cached_property
    def _targets(self) -> list[tuple[list[Buffer], Link]]:
        regions, which, rows, elements = self._points
        targets = []
        for index, region in enumerate(regions):
            points = region.store.shape.points
            for first, (start, stop) in itertools.product(region.components, region.pieces()):
                row = rows - (first - region.components.start) * points
                own = (which == index) & (elements >= start) & (elements < stop)
                own = np.flatnonzero(own & (row >= 0) & (row < points))
                if len(own):
                    link = Link(own, (elements[own] - start) * points + row[own])
                    buffers = region.buffers((start, stop))
                    targets.append((buffers[first - region.components.start :], link))
        return targets

    def targets(self, component: int) -> list[tuple[Buffer, Link]]:
        """Each buffer that it looks into, with a link from the view's points to the buffer's."""
        return [(buffers[component], link) for buffers, link in self._targets]

    def buffers(self) -> list[Buffer]:
        return [buffer for buffers, _ in self._targets for buffer in buffers]
