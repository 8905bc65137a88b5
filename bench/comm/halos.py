"""Times the halos of one rank whose periodic neighbours are itself, through real MPI messages.

mpiexec -n 1 python bench/comm/halos.py DEVICE [ELEMENTS ...]

For each size, a row has the microseconds of a stage of taylor_green.py at order 3 with no messages,
of its messages alone, and of both. The last line compares halos of 4,000 and 40,000 messages.
"""

import argparse
import importlib
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from mpi4py import MPI

import sumac

sys.path.insert(0, str(Path(__file__).parents[2] / "examples/python"))
import taylor_green  # noqa: E402
from periodic_box import Box  # noqa: E402

ORDER, VARIABLES, STEPS = 3, 5, 300


def stage_seconds(device: str, elements: int, loopback: bool) -> float:
    options = argparse.Namespace(device=device, order=ORDER, elements=elements, reynolds=1600.0)
    options.warp, options.no_fusion, options.time = 0.1, False, STEPS / (50 * elements)
    box = Box(elements, loopback)
    box.comm = box.comm if loopback else None
    runs = [taylor_green.solve(options, box)[0]["points_per_second"] for _ in range(3)]
    return float((elements * (ORDER + 1)) ** 3 / statistics.median(runs))


def halo_seconds(device: str, messages: list[tuple[int, int, Any]], rounds: int) -> float:
    """Of one exchange, from one array into another."""
    library = np if device == "omp" else importlib.import_module("cupy")
    wait: Callable[[], None] = (
        (lambda: None) if library is np else library.cuda.Device().synchronize
    )
    halo = sumac.Halo(MPI.COMM_SELF, messages, messages, device=device)
    source = library.arange(sum(len(one[2]) for one in messages), dtype=float)
    target, times = library.zeros_like(source), []
    for _ in range(5):
        began = time.perf_counter()
        for _ in range(rounds):
            halo.start(source)
            halo.finish(target)
        wait()
        times.append((time.perf_counter() - began) / rounds)
    assert (source == target).all()
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("elements", type=int, nargs="*", default=[12, 25, 36])
    given = parser.parse_args()
    print("| points | MB a stage | no messages | messages alone | both | over the longer |")
    print("| --- | --- | --- | --- | --- | --- |")
    for n in given.elements:
        values = 3 * (n * (ORDER + 1)) ** 2 * VARIABLES
        bare = 2 * halo_seconds(given.device, [(0, 0, np.arange(values))], 100)
        alone, both = (stage_seconds(given.device, n, loopback) for loopback in (False, True))
        print(
            f"| {(n * (ORDER + 1)) ** 3} | {16e-6 * values:.2f} | {1e6 * alone:.1f} | "
            f"{1e6 * bare:.1f} | {1e6 * both:.1f} | {both / max(alone, bare):.2f} |",
            flush=True,
        )
    few, many = (
        halo_seconds(given.device, [(0, i, range(8 * i, 8 * i + 8)) for i in range(count)], 20)
        for count in (4000, 40000)
    )
    print(f"\n4,000 messages of 64 bytes: {1e6 * few:.0f} us; 40,000: {many / few:.1f} times that")


if __name__ == "__main__":
    main()
