"""Runs the feature cases in stock PyFR and in Sumac, unfused and fused, and compares all outputs.

Prints a line of JSON for each case, with each contender's difference from the first.
"""

import argparse
import contextlib
import csv
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cases
import launch
import numpy as np
from features import FEATURES

Outputs = dict[str, Any]


def solve(
    case: cases.Case,
    contender: str,
    backend: str,
    folder: Path,
    *changes: cases.Settings,
    timeout: float = 300,
) -> Outputs:
    """Runs the case in a new folder, which keeps its `log`. Throws RuntimeError if it fails."""
    folder.mkdir(parents=True)
    case.write_mesh(folder / "mesh.pyfrm")
    span = case.steps * case.time_step
    writer = {"soln-plugin-writer": {"dt-out": span, "basename": "solution-{n}"}}
    changes = (writer, launch.ONE_DEVICE, launch.CONTENDERS[contender], *changes)
    cases.save(folder / "case.ini", case.configuration(*changes))
    commands = [["run", "-b", backend, "mesh.pyfrm", "case.ini"]]
    if case.restart is not None:
        longer = {cases.TIME: {"tend": 2 * span}}
        renamed = {"soln-plugin-writer": {"basename": "restarted-{n}"}}
        settings = case.configuration(*changes, longer, renamed, case.restart)
        cases.save(folder / "restart.ini", settings)
        commands.append(["restart", "-b", backend, "mesh.pyfrm", "solution-1.pyfrs", "restart.ini"])
    ranks = ["mpiexec", "-n", str(case.ranks)] if case.ranks > 1 else []
    deadline = time.monotonic() + timeout
    for command in commands:
        _run([*ranks, sys.executable, launch.__file__, contender, *command], folder, deadline)
    return outputs(folder)


def _run(command: list[str], folder: Path, deadline: float) -> None:
    with (folder / "log").open("a") as log, tempfile.TemporaryDirectory() as scratch:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={"OMP_NUM_THREADS": "1"} | launch.environment(Path(scratch)),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            status = process.wait(deadline - time.monotonic())
            failure = status and f"ended with status {status}"
        except subprocess.TimeoutExpired:
            failure = "ran out of time"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            process.wait()
    if failure:
        ending = (folder / "log").read_text(errors="replace")[-1500:]
        raise RuntimeError(f"the run in {folder} {failure}:\n{ending}")


def outputs(folder: Path) -> Outputs:
    """The numbers in each solution, average and table that a run wrote."""
    import h5py

    found = {}
    for path in sorted(folder.glob("*.pyfrs")):
        with h5py.File(path) as file:
            for name, data in file["soln" if "soln" in file else "tavg"].items():
                if data.dtype.kind == "f":
                    found[f"{path.name}/{name}"] = data[()]
    for path in sorted(folder.glob("*.csv")):
        with path.open(newline="") as file:
            found[path.name] = np.array(_numbers(c for row in csv.reader(file) for c in row))
    return found


def _numbers(cells: Iterable[str]) -> list[float]:
    numbers = []
    for cell in cells:
        with contextlib.suppress(ValueError):
            numbers.append(float(cell))
    return numbers


def differences(actual: Outputs, expected: Outputs) -> dict[str, float]:
    """For each output, the largest difference over the largest value; infinite if they misfit."""
    found = dict.fromkeys(actual | expected, math.inf)
    for name in actual.keys() & expected.keys():
        if actual[name].shape == expected[name].shape:
            ratio = np.abs(actual[name] - expected[name]).max() / np.abs(expected[name]).max()
            found[name] = math.inf if np.isnan(ratio) else float(ratio)
    return found


def judge(case: cases.Case, results: dict[str, Outputs]) -> dict[str, Any]:
    """Compares each contender's outputs with those of the first."""
    (_, expected), *others = results.items()
    worst = {}
    for contender, actual in others:
        output, difference = max(differences(actual, expected).items(), key=lambda item: item[1])
        worst[contender] = difference, output
    rounding = worst.get("blas", [0])[0]
    limit = max(case.tolerance, rounding if math.isfinite(rounding) else 0)
    return {
        "agree": all(difference <= limit for difference, _ in worst.values()),
        "limit": float(f"{limit:.2g}"),
        **{name: f"{difference:.2g} in {output}" for name, (difference, output) in worst.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["openmp", "cuda", "hip", "opencl"])
    parser.add_argument("folder", type=Path, help="a new one, for the runs and their logs")
    parser.add_argument("--cases", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument(
        "--contenders", nargs="+", choices=launch.CONTENDERS, default=["stock", "unfused", "sumac"]
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many run at once")
    parser.add_argument("--timeout", type=float, default=300, help="in seconds, for each run")
    parser.add_argument("--explain", action="store_true", help="put Sumac's plans in its logs")
    args = parser.parse_args()
    if args.folder.exists():
        parser.error(f"{args.folder} exists; name a new folder")

    def run(name: str, contender: str) -> Outputs:
        folder, changes = args.folder / name / contender, [launch.EXPLAIN] * args.explain
        case = FEATURES[name]
        return solve(case, contender, args.backend, folder, *changes, timeout=args.timeout)

    def start(name: str) -> dict[str, Future[Outputs]]:
        extra = ["blas"] * (FEATURES[name].amplifies_rounding and args.backend != "openmp")
        return {
            who: threads.submit(run, name, who) for who in dict.fromkeys(args.contenders + extra)
        }

    all_agree = True
    with ThreadPoolExecutor(args.jobs) as threads:
        for name, jobs in {name: start(name) for name in args.cases}.items():
            errors = {who: str(job.exception()) for who, job in jobs.items() if job.exception()}
            results = {who: job.result() for who, job in jobs.items() if who not in errors}
            row = judge(FEATURES[name], results) if results else {}
            if errors:
                row |= {"agree": False, "failed": list(errors)}
                print(next(iter(errors.values())), file=sys.stderr)
            print(json.dumps({"case": name, **row}), flush=True)
            all_agree &= row["agree"]
    sys.exit(not all_agree)


if __name__ == "__main__":
    main()
