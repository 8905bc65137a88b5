"""Times products and chains on a CPU with plain NumPy arrays, over those aligned to a cache line.

NumPy's large arrays start 16 bytes into a line. The two kinds take turns, and a time is the median.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

import sumac

ELEMENTS, POINTS, VARIABLES = 40_000, 64, 5
Array = NDArray[np.float64]


def ones(shape: tuple[int, int], offset: int) -> Array:
    """An array that starts `offset` bytes into a cache line."""
    room = np.ones(shape[0] * shape[1] + 16)
    first = (offset - room.ctypes.data) % 64 // 8
    return room[first : first + shape[0] * shape[1]].reshape(shape)


def divergence() -> Array:
    """That of a hexahedron of order 3, with made-up entries."""
    d, one = np.arange(1.0, 17).reshape(4, 4), np.eye(4)
    factors = [(one, one, d), (one, d, one), (d, one, one)]
    return np.hstack([np.kron(x, np.kron(y, z)) for x, y, z in factors])


def fluxes(steps: sumac.Chain) -> Callable[[Array, Array], object]:
    steps.array("u", POINTS, VARIABLES).array("rate", POINTS, VARIABLES)
    steps.temporary("f", POINTS, VARIABLES, 3)
    steps.pointwise(
        "flux",
        "u",
        "f",
        "for (int i = 0; i < 3; ++i) for (int v = 0; v < 5; ++v) f[i][v] = u[v] * u[i + 1] / u[0];",
    )
    op = sumac.ChainOperator(steps.product("rate", [(divergence(), "f")]), "omp")
    return lambda u, rate: op(ELEMENTS, u=u, rate=rate)


def report(name: str, run: Callable[[Array, Array], object], shape: tuple[int, int]) -> None:
    calls = [partial(run, ones(shape, offset), ones(shape, offset)) for offset in (0, 16)]
    seconds: list[list[float]] = [[], []]
    for _ in range(11):
        for call, samples in zip(calls, seconds, strict=True):
            start = time.perf_counter()
            call()
            samples.append(time.perf_counter() - start)
    aligned, plain = map(statistics.median, seconds)
    print(f"{name:28} {aligned * 1e3:7.2f} ms aligned; plain takes {plain / aligned:.2f} of it")


if __name__ == "__main__":
    strided = POINTS, ELEMENTS * VARIABLES
    report("an operator", sumac.Operator(divergence()[:, :POINTS], "omp"), strided)
    for stride in 1, 32, ELEMENTS:
        report(f"a chain with K = {stride}", fluxes(sumac.Chain(stride)), strided)
    element_major = fluxes(sumac.Chain(layout="element_major"))
    report("an element-major chain", element_major, (ELEMENTS, POINTS * VARIABLES))
