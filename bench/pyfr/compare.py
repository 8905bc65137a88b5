"""Times whole steps of `sumac-pyfr` beside stock PyFR from empty caches, and compares solutions.

Prints a line of JSON for each case as it ends. Many cases set up at once; while one is timed, the
processes of the others are stopped. For times to the first step on a quiet machine, use --jobs 1.
"""

import argparse
import contextlib
import json
import math
import multiprocessing
import os
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import benchmarks
import cases
import launch
import numpy as np
import published
from machine import Machine, seconds_outside

ROUND_SECONDS = 0.06  # of the slowest contender
CASE_SECONDS = 2.5  # only the first three rounds begin after this

AnyCase = cases.Case | published.Published


def prepare(case: AnyCase, name: str, folder: Path, args: argparse.Namespace) -> list[str]:
    """Makes a contender's folder, and returns the command to run there."""
    folder.mkdir()
    changes = [launch.ONE_DEVICE, launch.CONTENDERS[name], *[launch.EXPLAIN] * args.explain]
    cases.save(folder / "case.ini", case.configuration(*changes))
    script = Path(__file__).resolve().with_name("contender.py")
    return [sys.executable, str(script), name, args.backend, "../mesh.pyfrm", "case.ini"]


@contextlib.contextmanager
def empty_caches() -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        names = ["XDG_CACHE_HOME", "SUMAC_CACHE_DIR", "CUDA_CACHE_PATH"]
        names += [f"PYFR_{backend}_CACHE_DIR" for backend in ["OMP", "CUDA", "HIP", "OCL"]]
        yield launch.environment(Path(scratch)) | {name: f"{scratch}/{name}" for name in names}


class Contender:
    """A process of `contender.py`, which lasts as long as `stack`."""

    def __init__(
        self,
        command: list[str],
        folder: Path,
        machine: Machine,
        timeout: float,
        stack: contextlib.ExitStack,
    ) -> None:
        self.log, self._machine, self._timeout = folder / "log", machine, timeout
        self._connection, theirs = multiprocessing.Pipe()
        stack.enter_context(self._connection)
        with theirs, self.log.open("w") as log:
            self.process = machine.start(
                [*command, "--connection", str(theirs.fileno()), "--lock", str(machine.lock)],
                cwd=folder,
                env=stack.enter_context(empty_caches()),
                pass_fds=[theirs.fileno()],
                stdout=log,
                stderr=log,
            )
        self._started = time.monotonic()
        stack.callback(machine.end, self.process)

    def seconds_to_first_step(self) -> float:
        """Leaves out the time for which it stood aside for other cases' measurements."""
        reached, waits = self._answer(self._running_seconds)
        return seconds_outside((self._started, reached), self._machine.pauses + waits)

    def time(self, steps: int) -> tuple[float, float]:
        """The seconds of a step, and of the plugins in it."""
        self._connection.send(steps)
        start = time.monotonic()
        seconds, in_plugins, self.reached = self._answer(lambda: time.monotonic() - start)
        return seconds / steps, in_plugins / steps

    def finish(self, end: float) -> tuple[list[Any], int]:
        """The solution at that time, and the peak bytes of host memory."""
        self._connection.send(("finish", end))
        before = self._running_seconds()
        solution, host_bytes = self._answer(lambda: self._running_seconds() - before)
        while self.process.poll() is None and self._running_seconds() - before < self._timeout:
            time.sleep(0.02)
        if self.process.returncode != 0:
            raise self._failure("did not end well")
        return solution, host_bytes

    def _running_seconds(self) -> float:
        return seconds_outside((self._started, time.monotonic()), self._machine.pauses)

    def _answer(self, seconds: Callable[[], float]) -> Any:
        while not self._connection.poll(0.2):
            if self.process.poll() is not None and not self._connection.poll():
                raise self._failure("failed")
            if seconds() > self._timeout:
                raise self._failure("ran out of time")
        try:
            return self._connection.recv()
        except (EOFError, OSError):
            raise self._failure("failed") from None

    def _failure(self, what: str) -> RuntimeError:
        ending = self.log.read_text(errors="replace")[-500:]
        return RuntimeError(f"{self.log.parent.name} {what}; {self.log} ends in: {ending}")


def plugin_period(case: AnyCase) -> int:
    """A round is a multiple of this many steps, so that it pays its share of the plugins."""
    sections = case.configuration().items()
    return max([1, *(own.getint("nsteps", 1) for name, own in sections if "-plugin-" in name)])


def time_steps(contenders: list[Contender], period: int, rounds: int) -> list[Any]:
    """For each contender, the result of `time` in each round. They take turns to go first."""
    slowest = max(contender.time(2)[0] for contender in contenders)
    steps = period * math.ceil(ROUND_SECONDS / slowest / period)
    results: dict[Contender, list[tuple[float, float]]] = {each: [] for each in contenders}
    start = time.monotonic()
    for turn in range(rounds):
        for contender in contenders[:: -1 if turn % 2 else 1]:
            time.sleep(0.01)  # until the other's OpenMP threads stop spinning
            results[contender].append(contender.time(steps))
        if turn >= 2 and time.monotonic() - start > CASE_SECONDS:
            break
    return [np.array(result) for result in results.values()]


def difference(actual: list[Any], expected: list[Any]) -> float:
    """The largest difference over the largest value."""
    largest = np.max([np.abs(a - b).max() for a, b in zip(actual, expected, strict=True)])
    return float(largest / np.max([np.abs(part).max() for part in expected]))


def compare(
    case: AnyCase, folder: Path, machine: Machine, args: argparse.Namespace
) -> dict[str, Any]:
    names = ["stock", "sumac"] + ["blas"] * (case.amplifies_rounding and args.backend != "openmp")
    with contextlib.ExitStack() as stack:
        contenders = [
            Contender(prepare(case, name, own, args), own, machine, args.timeout, stack)
            for name, own in [(name, folder / name) for name in names]
        ]
        # Sumac first, so that a failure there does not wait for stock's compiler.
        first_steps = [each.seconds_to_first_step() for each in contenders[::-1]][::-1]
        with machine.only([contender.process for contender in contenders]):
            stock, sumac, *_ = time_steps(contenders, plugin_period(case), args.rounds)
        end = max(contender.reached for contender in contenders)
        with ThreadPoolExecutor() as threads:
            finished = threads.map(lambda contender: contender.finish(end), contenders)
            (expected, *others), host_bytes = zip(*finished, strict=True)

    with machine.turn:
        actual, *rounding = (difference(solution, expected) for solution in others)
    limit = max([case.tolerance, *rounding])
    device_bytes = [machine.peak_device_bytes.get(each.process.pid) for each in contenders]
    speedups = stock[:, 0] / sumac[:, 0]
    return {
        "points": sum(part[:, 0].size for part in expected),
        "speedup": statistics.median(speedups),
        "speedup_range": [speedups.min(), speedups.max()],
        "rounds": len(speedups),
        # Each of these is stock's figure, and then Sumac's.
        "step_ms": [1e3 * statistics.median(times[:, 0]) for times in (stock, sumac)],
        "plugins_ms": [1e3 * statistics.median(times[:, 1]) for times in (stock, sumac)],
        "first_step_s": first_steps[:2],
        "device_mib": [size and size >> 20 for size in device_bytes[:2]],
        "host_mib": [size >> 20 for size in host_bytes[:2]],
        "difference": actual,
        "limit": limit,
        "agree": actual <= limit,
    }


def rounded(value: Any) -> Any:
    if isinstance(value, list):
        return [rounded(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.3g}") if math.isfinite(value) else None
    return value


def write_mesh(case: AnyCase, folder: Path) -> None:
    folder.mkdir(parents=True)
    case.write_mesh(folder / "mesh.pyfrm")


def compare_all(chosen: dict[str, AnyCase], args: argparse.Namespace) -> bool:
    """Returns whether every case ran and agreed."""
    with ProcessPoolExecutor(min(args.jobs * 2, len(chosen))) as pool:
        written = {
            name: pool.submit(write_mesh, case, args.folder / name) for name, case in chosen.items()
        }
    machine = Machine(args.folder / "lock")
    if args.backend == "cuda":
        try:
            machine.watch_nvidia_memory()
        except Exception as error:
            print(f"device memory is not measured; it needs nvidia-ml-py: {error}", file=sys.stderr)

    def row_for(name: str) -> dict[str, Any]:
        try:
            written[name].result()
            row = compare(chosen[name], args.folder / name, machine, args)
        except Exception as error:
            row = {"agree": False, "error": str(error)}
        return {"case": name, "backend": args.backend, **row}

    all_agree = True
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ThreadPoolExecutor(args.jobs) as threads, contextlib.closing(machine):
        for done in as_completed([threads.submit(row_for, name) for name in chosen]):
            row = done.result()
            all_agree &= row["agree"]
            print(json.dumps({key: rounded(value) for key, value in row.items()}), flush=True)
            if args.explain and "error" not in row:
                print((args.folder / row["case"] / "sumac/log").read_text(), file=sys.stderr)
    return all_agree


def profile(chosen: dict[str, AnyCase], args: argparse.Namespace) -> bool:
    statuses = []
    for name, case in chosen.items():
        write_mesh(case, args.folder / name)
        folder = args.folder / name / args.profile
        command = shlex.split(args.profiler) + prepare(case, args.profile, folder, args)
        with empty_caches() as environment:
            statuses.append(subprocess.call(command, cwd=folder, env=environment))
    return not any(statuses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("backend", choices=["openmp", "cuda", "hip", "opencl"])
    add("folder", type=Path, help="a new one, for the runs and their logs")
    add("--cases", nargs="+", help=f"any of --published, and {', '.join(benchmarks.table(1))}")
    add("--published", nargs="+", type=Path, default=[], metavar="FOLDER", help=published.__doc__)
    add("--points", type=float, help="about how many in a box (3e6, or 1e6 on openmp)")
    add("--rounds", type=int, default=7)
    add("--jobs", type=int, default=((os.cpu_count() or 1) + 1) // 2, help="cases at once")
    add("--timeout", type=float, default=300, help="in seconds, for a set-up or a round")
    add("--explain", action="store_true", help="print Sumac's plans on standard error")
    add("--profile", choices=launch.CONTENDERS, help="run only this one, under --profiler")
    add("--profiler", default="ncu --profile-from-start off", help="default: %(default)s")
    args = parser.parse_args()
    if args.folder.exists():
        parser.error(f"{args.folder} exists; name a new folder")
    if min(args.rounds, args.jobs) < 1:
        parser.error("--rounds and --jobs must be at least 1")
    args.folder = args.folder.resolve()

    on_a_cpu = args.backend == "openmp"
    generated = benchmarks.table(args.points or (1e6 if on_a_cpu else 3e6))
    try:
        given = {name: case for at in args.published for name, case in published.find(at).items()}
    except ValueError as error:
        parser.error(str(error))
    known: dict[str, AnyCase] = {**generated, **given}
    names = args.cases or [*given, *(benchmarks.ON_A_CPU if on_a_cpu else generated)]
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no case {unknown[0]}; choose from {', '.join(known)}")
    chosen = {name: known[name] for name in names}
    sys.exit(not (profile if args.profile else compare_all)(chosen, args))


if __name__ == "__main__":
    main()
