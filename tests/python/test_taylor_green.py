"""The Navier-Stokes example, run as a user runs it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/python/taylor_green.py"
REYNOLDS, TIME = 100, 0.02


def run(*options):
    command = [sys.executable, EXAMPLE, "--device", "omp", *map(str, options)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def solve(time, *options):
    box = ["--order", 3, "--elements", 6, "--warp", 0.1, "--reynolds", REYNOLDS]
    done = run(*box, "--time", time, "--json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def start():
    return solve(0)


@pytest.fixture(scope="module")
def fused():
    return solve(TIME)


def test_the_kinetic_energy_starts_at_an_eighth(start):
    assert start["kinetic_energy"] == pytest.approx(0.125, rel=1e-6)


def test_the_kinetic_energy_falls_at_first_as_viscosity_demands(start, fused):
    dissipation = (start["kinetic_energy"] - fused["kinetic_energy"]) / TIME
    assert dissipation == pytest.approx(3 / (4 * REYNOLDS), rel=0.02)


def test_mass_is_conserved_on_a_warped_mesh(fused):
    assert fused["points_per_second"] > 0
    assert fused["mass_drift"] < 1e-13


def test_a_stage_takes_at_most_three_kernels(fused):
    assert fused["kernels_per_stage"] <= 3


def test_separate_kernels_agree_to_rounding(fused):
    separate = solve(TIME, "--no-fusion")
    assert separate["kernels_per_stage"] > 3
    assert separate["kinetic_energy"] == pytest.approx(fused["kinetic_energy"], rel=1e-12)


@pytest.mark.parametrize(
    ("ranks", "elements", "options"),
    [(1, 4, ["--loopback", "--device", "omp"]), (2, 3, []), (3, 2, []), (4, 3, []), (8, 3, [])],
)
def test_any_number_of_ranks_gives_one_solution(mpiexec, ranks, elements, options):
    # Of three ranks with two elements a side, one has none.
    case = ["--order", 1, "--elements", elements, "--warp", 0.1, "--time", 0.03, "--json"]
    case += ["--device", "reference"]
    alone = json.loads(run(*case).stdout)
    done = mpiexec(ranks, sys.executable, EXAMPLE, *case, *options)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["kinetic_energy"] == pytest.approx(
        alone["kinetic_energy"], rel=1e-12
    )


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--order", 0, "invalid choice"),
        ("--elements", 0, "must be positive"),
        ("--reynolds", "nan", "must be positive"),
        ("--time", -1, "must not be negative"),
        ("--warp", 0.5, "below 0.5"),
        ("--device", "abacus", "abacus"),
    ],
)
def test_a_bad_option_gives_a_message(option, value, words):
    done = run(option, value)
    assert done.returncode != 0
    assert words in done.stderr
    assert "Traceback" not in done.stderr
