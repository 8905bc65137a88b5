"""The ADER-DG example: run as a user runs it, and against the scheme written out in monomials."""

import itertools
import json
import math
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import sumac

EXAMPLE = Path(__file__).parents[2] / "examples/python/elastic_waves.py"
example = SimpleNamespace(**runpy.run_path(str(EXAMPLE)))


def run(*options):
    command = [sys.executable, EXAMPLE, "--device", "omp", *map(str, options)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def solve(order, elements, precision, *options):
    case = ["--order", order, "--elements", elements, "--precision", precision]
    done = run(*case, "--time", 0.05, "--json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(("order", "precision"), [(3, "f32"), (4, "f64"), (5, "f64")])
def test_the_plane_wave_converges_at_its_order_in_two_kernels_a_step(order, precision):
    coarse, fine = solve(order, 4, precision), solve(order, 8, precision)
    assert math.log2(coarse["l2_error"] / fine["l2_error"]) > order - 0.5
    assert fine["kernels_per_step"] == 2
    assert fine["elements_per_second"] > 0


@pytest.mark.parametrize("order", [2, 7])
def test_a_few_steps_in_single_precision_agree_to_its_rounding(order):
    options = ["--steps", 2, "--device", "reference"]
    single, double = solve(order, 1, "f32", *options), solve(order, 1, "f64", *options)
    assert single["steps"] == 2
    assert single["l2_error"] != double["l2_error"]
    assert single["l2_error"] == pytest.approx(double["l2_error"], rel=1e-5)


def jacobian(material, normal):
    """A of dq/dt + A dq/dn = 0."""
    density, lame, shear = material
    a = np.zeros((9, 9))
    for row, (i, j) in enumerate([(0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (0, 2)]):
        a[row, 6:] -= lame * normal * (i == j)
        a[row, 6 + i] -= shear * normal[j]
        a[row, 6 + j] -= shear * normal[i]
        a[6 + i, row], a[6 + j, row] = -normal[j] / density, -normal[i] / density
    return a


def godunov_state(own, other, normal, inside, outside):
    """Three waves run into each side, and leave the same traction and velocity on both."""

    def waves(material, sign):
        speeds, vectors = np.linalg.eig(jacobian(material, normal))
        chosen = vectors[:, np.argsort(-sign * speeds.real)[:3]]
        return np.linalg.svd(np.hstack([chosen.real, chosen.imag]))[0][:, :3]

    shared = np.vstack([jacobian([1, 0, 0], normal)[6:], np.eye(9)[6:]])
    left, right = waves(own, -1), waves(other, 1)
    strengths = np.linalg.solve(shared @ np.hstack([left, -right]), shared @ (outside - inside).T)
    return inside + (left @ strengths[:3]).T


def weak_step(order, vertices, materials, values, dt):
    """One step of the values at the quadrature's points."""
    powers = np.array([p for p in np.ndindex(order, order, order) if sum(p) < order])
    lowered = [powers[:, None] == powers - one for one in np.eye(3)]
    slopes = [one.all(2) * powers[:, d] for d, one in enumerate(lowered)]
    points, weights = example.quadrature(3, order + 1)
    face_points, face_weights = example.quadrature(2, order + 1)
    centres = vertices.mean(1)

    def monomials(e, x):
        return np.prod(((x - centres[e] + 0.5) % 1 - 0.5)[:, None] ** powers, 2)

    integrals, sides = [], {}
    for e, corners in enumerate(vertices):
        term = dt * np.linalg.lstsq(monomials(e, points.T @ corners), values[e], rcond=None)[0]
        integrals.append(0)
        for k in range(order):
            integrals[e] += term
            parts = [slopes[d] @ term @ jacobian(materials[e], np.eye(3)[d]).T for d in range(3)]
            term = -dt / (k + 2) * sum(parts)
        for face in itertools.combinations(corners, 3):
            place = tuple(np.rint(np.mean(face, 0) * 900) % 900)
            sides.setdefault(place, []).append((e, np.array(face)))

    changes = np.zeros_like(integrals)
    for pair in sides.values():
        for (e, face), (other, _) in itertools.permutations(pair):
            normal = np.cross(*(face[1:] - face[0])) / 2
            normal *= np.sign(normal @ (face[0] - centres[e]))
            here, there = (monomials(one, face_points.T @ face) for one in (e, other))
            states = here @ integrals[e], there @ integrals[other]
            state = godunov_state(materials[e], materials[other], normal, *states)
            changes[e] -= here.T * face_weights @ state @ jacobian(materials[e], normal).T
    result = values.copy()
    for e, corners in enumerate(vertices):
        inside = monomials(e, points.T @ corners)
        mass = inside.T * weights @ inside * abs(np.linalg.det(corners[1:] - corners[0])) / 6
        for d, axis in enumerate(np.eye(3)):
            changes[e] += slopes[d].T @ mass @ integrals[e] @ jacobian(materials[e], axis).T
        result[e] += inside @ np.linalg.solve(mass, changes[e])
    return result


def test_a_step_through_random_materials_is_that_of_the_weak_form():
    order = 4
    element, box = example.Element(order), example.Box(3)
    random = np.random.default_rng(order)
    materials = random.uniform(0.3, 3, (box.count, 3))
    start = random.standard_normal((box.count, 9, element.modes[0]))
    dt = example.longest_step(order, box, materials)
    op = sumac.ChainOperator(example.step_chain(element, np.float64), "omp")
    q = op.allocate("q", box.count).copy_from(start)
    example.bind(op, element, box, materials, q)(dt=dt)

    modes = example.basis(order, example.quadrature(3, order + 1)[0])
    before, after = ((one @ modes).swapaxes(1, 2) for one in (start, q.to_numpy()))
    expected = weak_step(order, box.origins[:, None] + box.shapes[box.shape], materials, before, dt)
    assert abs(after - expected).max() < 1e-7 * abs(expected - before).max()


def test_faces_meet_in_all_48_ways():
    box = example.Box(3)
    assert len(np.unique(12 * np.arange(4) + 3 * (box.across % 4) + box.rotation)) == 48


def test_the_error_is_the_l2_norm_of_the_difference_from_the_wave():
    box = example.Box(2)
    wave, (points, weights) = example.PlaneWave(3, box), example.quadrature(3, 10)
    phases = box.shapes[box.shape] @ example.WAVE_VECTOR @ points
    exact = wave.amplitudes(0.3) @ np.stack([np.cos(phases), np.sin(phases)], 1)
    q = wave.modes(0.29, np.float64)
    squares = (q @ example.basis(3, points) - exact) ** 2 @ weights
    assert wave.error(q, 0.3) == pytest.approx(math.sqrt(squares.sum() / box.count), rel=1e-4)


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--order", 1, "invalid choice"),
        ("--precision", "f16", "invalid choice"),
        ("--elements", 0, "must be positive"),
        ("--time", "nan", "--time must be finite"),
        ("--steps", -1, "not negative"),
        ("--tune", "inf", "--tune must be finite"),
        ("--device", "abacus", "abacus"),
    ],
)
def test_a_bad_option_gives_a_message(option, value, words):
    done = run(option, value)
    assert done.returncode != 0
    assert words in done.stderr
    assert "Traceback" not in done.stderr
