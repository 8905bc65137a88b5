"""Times `sumac-euler` beside stock PyFR on the Euler equations, with Roe's flux, on one box.

PyFR is timed on its right-hand side alone, and on whole stages of its low-storage Runge-Kutta
scheme. `sumac-euler` always runs whole stages.
"""

import argparse
import importlib
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cases
import meshes

STAGES = 5


def euler_case(order: int, cubes: int) -> cases.Case:
    settings = {
        "solver": {"system": "euler"},
        "solver-interfaces": {"riemann-solver": "roe"},
        cases.TIME: {"scheme": "rk45"},
    }
    return cases.Case(meshes.Box((cubes,) * 3, ["hex"], warped=False), order, settings)


def pyfr_solver(backend: str, folder: Path, case: cases.Case) -> Any:
    pyfr = importlib.import_module("pyfr.__main__")
    pyfr.init_mpi()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        ini, path = Path(scratch, "box.ini"), Path(scratch, "box.pyfrm")
        case.write_mesh(path)
        cases.save(ini, case.configuration())
        config, mesh = pyfr.Inifile.load(str(ini)), pyfr.NativeReader(str(path)).mesh
        return pyfr.get_solver(pyfr.get_backend(backend, config), mesh, None, config)


def seconds_for(call: Callable[[], object], backend: Any, calls: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        backend.wait()
        return (time.perf_counter() - start) / calls

    once()
    return statistics.median(once() for _ in range(7))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of sumac-euler")
    parser.add_argument("folder", type=Path, help="for the mesh")
    parser.add_argument("--backend", choices=["openmp", "cuda", "hip"], default="cuda")
    parser.add_argument("--order", type=int, default=3)
    parser.add_argument("--cubes", type=int, default=40)
    args = parser.parse_args()

    # First, since a process that has started MPI must not start another that does.
    device = "omp" if args.backend == "openmp" else args.backend
    options = f"--device {device} --order {args.order} --elements {args.cubes} --depth {args.cubes}"
    report = json.loads(
        subprocess.check_output([args.program, *options.split(), "--time", "0.5", "--json"])
    )
    rate = report["points_per_second"]
    print(f"sumac-euler: {rate:.4g} points a second, with an error of {report['l2_error']:.2g}")

    case = euler_case(args.order, args.cubes)
    solver = pyfr_solver(args.backend, args.folder, case)
    points = args.cubes**3 * meshes.points_per_cube("hex", args.order)
    dt = case.time_step
    for what, seconds in [
        ("right-hand side", seconds_for(lambda: solver.system.rhs(0.0, 0, 1), solver.backend, 20)),
        ("stage", seconds_for(lambda: solver.step(0.0, dt), solver.backend, 4) / STAGES),
    ]:
        ratio = rate * seconds / points
        print(f"PyFR's {what}: {points / seconds:.4g} points a second; sumac-euler is {ratio:.2f}x")


if __name__ == "__main__":
    main()
