"""A run of `pyfr` or `sumac-pyfr` that `compare.py` starts and stops between steps.

It reports after its first step. Then it answers each whole number with the seconds that so many
steps took, and ("finish", t) with its solution at time t. With no connection it takes a few steps,
the last of them between cuProfilerStart and cuProfilerStop.
"""

import argparse
import ctypes
import importlib
import resource
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from unittest import mock

import launch
import numpy as np
from machine import Interval, exclusive

# Enough to meet every order of the integrator's registers, and so every plan.
WARM_UP_STEPS = 4


class Finished(Exception):
    pass


def cuda_call(name: str, *arguments: object) -> None:
    if status := getattr(ctypes.CDLL("libcuda.so.1"), name)(*arguments):
        raise RuntimeError(f"{name} failed with status {status}")


def race_in_turn(lock: Path, waits: list[Interval]) -> None:
    """Stock PyFR chooses its products by timing them, which needs the GPU to itself."""

    def in_turn(benchmark: Callable[..., float]) -> Callable[..., float]:
        def run(*given: Any, **named: Any) -> float:
            with exclusive(lock) as wait:
                waits.append(wait)
                return benchmark(*given, **named)

        return run

    for name, kind in [("cuda", "CUDA"), ("hip", "HIP"), ("opencl", "OpenCL")]:
        module = importlib.import_module(f"pyfr.backends.{name}.provider")
        provider = getattr(module, f"{kind}KernelProvider")
        provider._benchmark = in_turn(provider._benchmark)


def plugin_seconds(solver: Any) -> float:
    return float(sum(t for (name, _), t in solver._plugin_wtimes.items() if name != "other"))


def serve(solver: Any, connection: Connection, waits: list[Interval]) -> Iterator[None]:
    """Resumes after each step. Sumac leaves it running, until a second wait."""
    solver.backend.wait()
    first_step = time.monotonic()
    yield from [None] * WARM_UP_STEPS
    solver.backend.wait()
    connection.send((first_step, waits))
    while isinstance(request := connection.recv(), int):
        start, in_plugins = time.perf_counter(), plugin_seconds(solver)
        yield from [None] * request
        solver.backend.wait()
        seconds = time.perf_counter() - start
        connection.send((seconds, plugin_seconds(solver) - in_plugins, solver.tcurr))
    raise Finished(request[1])


def profile(contender: str, backend: str) -> Iterator[None]:
    yield from [None] * WARM_UP_STEPS
    if backend == "cuda":
        if contender in ("sumac", "unfused"):  # which leave no context current
            context = ctypes.c_void_p()
            cuda_call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
            cuda_call("cuCtxSetCurrent", context)
        cuda_call("cuProfilerStart")
    yield
    if backend == "cuda":
        cuda_call("cuProfilerStop")
    raise Finished(None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contender", choices=launch.CONTENDERS)
    for name in ["backend", "mesh", "config"]:
        parser.add_argument(name)
    parser.add_argument("--connection", type=int, help="a file descriptor")
    parser.add_argument("--lock", type=Path)
    args = parser.parse_args()

    importlib.import_module("pyfr.__main__")  # first: it keeps MPI from starting on import
    integrator = importlib.import_module("pyfr.integrators.base").BaseIntegrator
    connection = Connection(args.connection) if args.connection else None
    waits: list[Interval] = []
    if args.lock:
        race_in_turn(args.lock, waits)

    def run(solver: Any, to_the_end: Callable[[Any], None] = integrator.run) -> None:
        script = (
            serve(solver, connection, waits)
            if connection
            else profile(args.contender, args.backend)
        )
        solver.plugins.append(lambda _: next(script))
        try:
            to_the_end(solver)
            raise RuntimeError("the case ended before it had been timed; raise its tend")
        except Finished as finished:
            (end,) = finished.args
        solver.plugins.pop()
        if connection:
            solver.advance_to(end)
            host_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            connection.send(([np.array(part) for part in solver.soln], host_bytes))
        solver._finalise_plugins()

    with mock.patch.object(integrator, "run", run):
        launch.run(args.contender, ["run", "-b", args.backend, args.mesh, args.config])


if __name__ == "__main__":
    main()
