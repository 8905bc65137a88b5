"""Times the kernels of `sumac-pyfr` as one of two ranks, and as one rank with as many elements.

The other rank is on the CPU. Each has three slabs of a box, so as many faces go through MPI as a
cube has. Times are the sums that PyTorch's profiler records on the GPU. The solution is checked
against that of two CPU ranks.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

sys.path.insert(0, str(Path(__file__).parents[1] / "pyfr"))
import agree  # noqa: E402
import cases  # noqa: E402
import launch  # noqa: E402
import meshes  # noqa: E402
from contender import WARM_UP_STEPS  # noqa: E402

TIMED_STEPS = 8


def profile_steps(solver: Any) -> Iterator[None]:
    """Resumes after each step, and writes the microseconds of one."""
    torch = importlib.import_module("torch")
    yield from [None] * WARM_UP_STEPS
    solver.backend.wait()
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        yield from [None] * TIMED_STEPS
        solver.backend.wait()
        torch.cuda.synchronize()
    on_gpu = [one for one in profile.events() if one.device_type.name == "CUDA"]
    on_gpu.sort(key=lambda one: one.time_range.start)
    kernels = [one.device_time for one in on_gpu if not one.name.startswith("Mem")]
    if not kernels:
        raise RuntimeError("the profiler saw no kernel")
    copies = sum(one.device_time for one in on_gpu) - sum(kernels)
    times = {"kernels": sum(kernels) / TIMED_STEPS, "copies": copies / TIMED_STEPS}
    each = [round(time, 1) for time in kernels[: len(kernels) // TIMED_STEPS]]
    Path("times.json").write_text(json.dumps(times | {"each": each}))


def be_a_rank(backend: str) -> None:
    importlib.import_module("pyfr.__main__")  # first: it keeps MPI from starting on import
    integrator = importlib.import_module("pyfr.integrators.base").BaseIntegrator

    def run(solver: Any, to_the_end: Any = integrator.run) -> None:
        script = iter(()) if backend == "openmp" else profile_steps(solver)
        solver.plugins.append(lambda _: next(script, None))
        to_the_end(solver)

    with mock.patch.object(integrator, "run", run):
        launch.run("sumac", ["run", "-b", backend, "../mesh.pyfrm", "../case.ini"])


def prepare(folder: Path, side: int, order: int, ranks: int) -> Path:
    box = meshes.Box((ranks * side, side, side), ["hex"])
    steps = WARM_UP_STEPS + TIMED_STEPS + 2
    case = cases.Case(box, order, {"constants": {"mu": 1e-3}}, steps, ranks)
    folder.mkdir()
    case.write_mesh(folder / "mesh.pyfrm")
    writer = {"soln-plugin-writer": {"dt-out": steps * case.time_step, "basename": "solution-{n}"}}
    cases.save(folder / "case.ini", case.configuration(launch.ONE_DEVICE, writer))
    return folder


def solve(folder: Path, *backends: str) -> Path:
    folder.mkdir()
    command = ["mpiexec"]
    for backend in backends:
        command += [
            "-n",
            "1",
            sys.executable,
            str(Path(__file__).resolve()),
            "--rank",
            backend,
            ":",
        ]
    threads = {"OMP_NUM_THREADS": str(max(len(os.sched_getaffinity(0)) // 4, 1))}
    environment = threads | launch.environment(folder)
    subprocess.run(command[:-1], cwd=folder, env=environment, stdin=subprocess.DEVNULL, check=True)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["cuda", "hip"])
    parser.add_argument("--side", type=int, default=24, help="of a rank's cube of elements")
    parser.add_argument("--order", type=int, default=3)
    given = parser.parse_args()
    if given.side < 3 or given.order < 1:
        parser.error("--side must be at least 3, and --order at least 1")
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as threads:
        one, two = (prepare(Path(scratch, str(n)), given.side, given.order, n) for n in (1, 2))
        expected = threads.submit(solve, two / "cpus", "openmp", "openmp")
        runs = [solve(one / "gpu", given.backend), solve(two / "gpu", given.backend, "openmp")]
        outputs = agree.outputs(runs[1]), agree.outputs(expected.result())
        difference = max(agree.differences(*outputs).values())
        alone, shared = (json.loads((run / "times.json").read_text()) for run in runs)
    print("| ranks | kernels, us a step | over one rank | copies, us | each kernel, us |")
    print("| --- | --- | --- | --- | --- |")
    for ranks, times in enumerate([alone, shared], 1):
        print(
            f"| {ranks} | {times['kernels']:.0f} | {times['kernels'] / alone['kernels']:.2f} | "
            f"{times['copies']:.0f} | {' '.join(map(str, times['each']))} |"
        )
    print(f"\nThe solution differs from that of two CPU ranks by {difference:.2g}")
    sys.exit(not difference <= cases.Case.tolerance)


if __name__ == "__main__":
    be_a_rank(sys.argv[2]) if sys.argv[1:2] == ["--rank"] else main()
