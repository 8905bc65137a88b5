"""Elastic waves on a periodic box of tetrahedra, by ADER-DG with Godunov's flux. A step is one
chain and two kernels: the time predictor with the volume and local flux, then the neighbours' flux.
The variables are the stresses xx, yy, zz, xy, yz and xz, and then the velocity."""

import argparse
import itertools
import json
import math
import sys
import time
from typing import Any

import numpy as np
from numpy.polynomial import legendre

import sumac

Array = np.ndarray[Any, Any]
# The plane wave's medium: the density, and Lame's lambda and mu.
MEDIUM = np.array([1.0, 2.0, 1.0])
WAVE_VECTOR = 2 * np.pi * np.ones(3)

# Each face's vertices, all in the same sense when seen from outside, and the one that it lacks.
FACES = np.array([[1, 0, 2], [0, 1, 3], [2, 0, 3], [1, 2, 3]])
OPPOSITE = np.array([3, 2, 1, 0])
# The directions of the reference derivatives, in barycentric coordinates. They follow the
# symmetries of the basis, so their matrices are sparser than those along three edges.
AXES = np.array([[-1, 1, 0, 0], [-1 / 2, -1 / 2, 1, 0], [-1 / 3, -1 / 3, -1 / 3, 1]])

# A stress's traction on the normal n is n[d] * TRACTION[d] @ stress.
TRACTION = np.eye(6)[[[0, 3, 5], [3, 1, 4], [5, 4, 2]]]
# The stiffness is lambda * STIFFNESS[0] + mu * STIFFNESS[1].
STIFFNESS = np.array([np.pad(np.ones((3, 3)), (0, 3)), np.diag([2, 2, 2, 1, 1, 1])])
# dq/dt is the sum of (1 / density, lambda, mu)[m] * JACOBIANS[m, d] @ dq/dx[d].
JACOBIANS = np.zeros((3, 3, 9, 9))
JACOBIANS[0, :, 6:, :6] = TRACTION
JACOBIANS[1:, :, :6, 6:] = STIFFNESS[:, None] @ TRACTION.swapaxes(1, 2)
STAR_ROWS, STAR_COLUMNS = np.nonzero(JACOBIANS.any((0, 1)))

LIBRARY = f"""
const int star_row[24] = {{{", ".join(map(str, STAR_ROWS))}}};
const int star_column[24] = {{{", ".join(map(str, STAR_COLUMNS))}}};
// y += a x
void multiply(const real a[], int rows, int columns, const real x[], real y[]) {{
    for (int i = 0; i < rows; ++i)
        for (int j = 0; j < columns; ++j) y[i] += a[i * columns + j] * x[j];
}}
"""
# Term k of the Taylor series, from the slopes of the term before it.
TERM = """
for (int j = 0; j < 3; ++j)
    for (int i = 0; i < 24; ++i) term{k}[star_row[i]] += star[j][i] * slope{k}[j][star_column[i]];
for (int v = 0; v < 9; ++v) term{k}[v] *= dt / {k};
"""
LOCAL_FLUX = """
for (int i = 0; i < 4; ++i) {
    real jump[3];
    multiply(to_share[i], 3, 9, trace[i], share[i]);
    for (int d = 0; d < 3; ++d) {
        share[i][d] *= dt;
        jump[d] = share[i][d] - dt * trace[i][6 + d];
    }
    multiply(to_flux[i], 9, 3, jump, local_flux[i]);
}
"""
NEIGHBOUR_FLUX = "\n".join(f"multiply(to_flux[{i}], 9, 3, turned{i}, flux[{i}]);" for i in range(4))


def quadrature(dimensions: int, count: int) -> tuple[Array, Array]:
    """Barycentric points in a simplex, and weights that give a mean."""
    x, w = legendre.leggauss(count)
    x = (x + 1) / 2
    points: Array = np.ones((1, 1))
    weights: Array = np.ones(1)
    for d in range(dimensions):
        points = np.vstack([np.kron(points, 1 - x), np.tile(x, len(weights))])
        weights = np.kron(weights, w * (1 - x) ** d)
    return points, weights / weights.sum()


def basis(order: int, points: Array) -> Array:
    """Dubiner's polynomials of a degree below `order`, the lowest first, at barycentric points.
    Each has a mean square of 1."""
    every = itertools.product(range(order), repeat=len(points) - 1)
    modes = []
    for degrees in sorted((one for one in every if sum(one) < order), key=sum):
        mode = np.ones_like(points[0])
        for d, n in enumerate(degrees):
            alpha, x, y = 2 * sum(degrees[:d]) + d, -points[: d + 1].sum(0), points[d + 1]
            jacobi = [math.comb(n + alpha, s) * math.comb(n, s) for s in range(n + 1)]
            mode *= sum(c * x ** (n - s) * y**s for s, c in enumerate(jacobi))
            mode *= math.sqrt((2 * n + alpha + 1) / (d + 1))
        modes.append(mode)
    return np.array(modes)


class Element:
    """The modal operators of a tetrahedron. The mass matrices are identities."""

    def __init__(self, order: int) -> None:
        def project(onto: Array, weights: Array, functions: Array) -> Array:
            matrix = onto * weights @ functions.T
            return np.where(abs(matrix) < 1e-10, 0, matrix)

        self.order, self.face_modes = order, math.comb(order + 1, 2)
        # How many modes each term of the Taylor series has.
        self.modes = [math.comb(order + 2 - k, 3) for k in range(order)]
        points, weights = quadrature(3, order + 1)
        # A step along the imaginary axis differentiates to within rounding.
        slopes = [basis(order, points + 1e-30j * axis[:, None]).imag / 1e-30 for axis in AXES]
        whole = np.array([project(basis(order, points), weights, one) for one in slopes])
        self.slopes = [whole[:, :m, :n].reshape(-1, n) for n, m in itertools.pairwise(self.modes)]

        points, weights = quadrature(2, order + 1)
        on_face = basis(order, points)
        traces = [basis(order, np.eye(4)[:, face] @ points) for face in FACES]
        self.to_faces = np.vstack([project(on_face, weights, one) for one in traces])
        # In rotation h, a face's vertex k is vertex h - k of the neighbour's face.
        turned = [basis(order, points[(h - np.arange(3)) % 3]) for h in range(3)]
        self.rotations = [project(on_face, weights, one) for one in turned]


class Box:
    """The periodic unit cube, as n^3 cubes of six tetrahedra. Each numbers its vertices at random,
    so that faces meet in all 48 ways, as in an unstructured mesh."""

    def __init__(self, n: int) -> None:
        paths = [np.eye(3, dtype=int)[list(axes)] for axes in itertools.permutations(range(3))]
        six = [np.cumsum([[0, 0, 0], *path], 0) for path in paths]
        numbered = np.array([one for corners in six for one in itertools.permutations(corners)])
        shapes = numbered[np.linalg.det(numbered[:, 1:] - numbered[:, :1]) > 0]
        cells = np.repeat(np.indices((n, n, n))[::-1].reshape(3, -1).T, 6, 0)
        self.count = len(cells)
        # An element's vertices are origins[e] + shapes[shape[e]].
        self.origins, self.shapes = cells / n, shapes / n
        self.shape = np.random.default_rng(0).integers(12, size=self.count)
        self.shape += np.arange(self.count) % 6 * 12
        self.of_shape = [np.flatnonzero(self.shape == shape) for shape in range(len(shapes))]

        # Two faces meet if they have one centre. Face i of element e has the number 4 e + i.
        centres = shapes[:, FACES].sum(2)
        places = (3 * cells[:, None] + centres[self.shape]) % (3 * n) @ (3 * n) ** np.arange(3)
        pairs = np.argsort(places, None).reshape(-1, 2)
        self.across = np.empty((self.count, 4), int)
        self.across.flat[pairs] = pairs[:, ::-1]
        # Seen from that centre, a vertex is at the same place for both.
        vertices = ((3 * shapes[:, FACES] - centres[:, :, None]) @ [1, 8, 64])[self.shape]
        self.rotation = (vertices.reshape(-1, 3)[self.across] == vertices[..., :1]).argmax(2)

        # Each face's outer normal, times its area over the element's volume.
        gradients = np.linalg.inv(np.pad(self.shapes, [(0, 0), (0, 0), (0, 1)], constant_values=1))
        self.normals = -3 * gradients[:, :3, OPPOSITE].swapaxes(1, 2)


def element_matrices(box: Box, materials: Array, dtype: np.dtype[Any]) -> dict[str, Array]:
    """The non-zeros of each element's star matrices, and the factors of its flux matrices.

    Between impedances Z and Z', a face moves at the sum of its two sides' shares, each of which is
    (Z + Z')^-1 (Z velocity - traction). The jump from a side's own velocity to that gives its flux.
    So the local and the neighbour's flux matrix have rank 3, and one factor in common."""
    density, lame, shear = materials.T
    factors = np.stack([1 / density, lame, shear], 1)
    # For pressure waves and for shear waves.
    impedances = np.sqrt(density[:, None] * np.stack([lame + 2 * shear, shear], 1))
    sums = impedances[:, None] + impedances[box.across // 4]
    sizes = [(3, 24), (4, 3, 9), (4, 9, 3)]
    star, to_share, to_flux = (np.empty((box.count, *size), dtype) for size in sizes)
    for e, vertices, normals in zip(box.of_shape, box.shapes, box.normals, strict=True):
        jacobians = np.linalg.inv(AXES @ vertices).T @ JACOBIANS[..., STAR_ROWS, STAR_COLUMNS]
        star[e] = np.tensordot(factors[e], jacobians, 1)
        for i, normal in enumerate(normals):
            area = np.linalg.norm(normal)
            along = np.outer(normal, normal) / area**2
            waves = np.array([along, np.eye(3) - along])
            traction = np.tensordot(normal / area, TRACTION, 1)
            to_share[e, i, :, :6] = np.tensordot(-1 / sums[e, i], waves @ traction, 1)
            to_share[e, i, :, 6:] = np.tensordot(impedances[e] / sums[e, i], waves, 1)
            to_flux[e, i, :6] = np.tensordot(materials[e, 1:], area * STIFFNESS @ traction.T, 1)
            to_flux[e, i, 6:] = np.tensordot(impedances[e] / density[e, None], area * waves, 1)
    return {"star": star, "to_share": to_share, "to_flux": to_flux}


def step_chain(element: Element, dtype: type) -> sumac.Chain:
    modes, face_modes = element.modes[0], element.face_modes
    chain = sumac.Chain(dtype=dtype, layout="preferred").library(LIBRARY).scalar("dt")
    chain.array("q", modes, 9).array("star", 1, 24, 3)
    chain.array("to_share", 1, 27, 4).array("to_flux", 1, 27, 4)
    chain.temporary("mean", modes, 9).temporary("sent", 4 * face_modes, 3)
    chain.temporary("trace", face_modes, 9, 4).temporary("share", face_modes, 3, 4)
    chain.temporary("local_flux", face_modes, 9, 4).temporary("flux", face_modes, 9, 4)

    terms = [(np.eye(modes), "q")]
    for k, slopes in enumerate(element.slopes, 1):
        slope, term, rows = f"slope{k}", f"term{k}", element.modes[k]
        chain.temporary(slope, rows, 9, 3).temporary(term, rows, 9)
        chain.product(slope, [(slopes, terms[-1][1])])
        chain.pointwise(f"derivative{k}", [slope, "star"], term, TERM.format(k=k))
        terms.append((np.eye(modes, rows), term))
    chain.product("mean", [(pad / (k + 1), term) for k, (pad, term) in enumerate(terms)])
    chain.product("trace", [(element.to_faces, "mean")])
    reads = ["trace", "to_share", "to_flux"]
    chain.pointwise("own_side", reads, ["share", "local_flux"], LOCAL_FLUX)
    # In the strong form the volume term is the Taylor series itself, and needs no product.
    chain.product("q", [*terms[1:], (element.to_faces.T, "local_flux")], beta=1)
    # A map names points, so the faces turn from components into points.
    chain.product("sent", [(np.eye(4 * face_modes), "share")])

    for i in range(4):
        chain.map(f"across{i}").array(f"rotation{i}", 1, integers=True)
        chain.temporary(f"beyond{i}", face_modes, 3).temporary(f"turned{i}", face_modes, 3)
        chain.gather(f"beyond{i}", "sent", f"across{i}")
        chain.table_product(f"turned{i}", element.rotations, f"rotation{i}", f"beyond{i}")
    reads = [*(f"turned{i}" for i in range(4)), "to_flux"]
    chain.pointwise("other_side", reads, "flux", NEIGHBOUR_FLUX)
    return chain.product("q", [(element.to_faces.T, "flux")], beta=1)


def least_work(element: Element, dtype: type) -> dict[str, int]:
    """What the two kernels must move for one element, and their multiplications by non-zeros."""
    modes, faces, higher = element.modes[0], 4 * element.face_modes, sum(element.modes[1:])
    # Each kernel reads q and to_flux, writes q, and has one end of the shares.
    numbers = 2 * (2 * 9 * modes + 4 * 27 + 3 * faces) + 3 * 24 + 4 * 27
    products = sum(map(np.count_nonzero, element.slopes)) + 3 * np.count_nonzero(element.to_faces)
    turns = 4 * np.count_nonzero(element.rotations)  # Three variables, in one rotation of three.
    return {
        "least_bytes_per_element": numbers * np.dtype(dtype).itemsize + 8 * 4,
        "fmas_per_element": int(9 * products + (3 * 24 + 2 * 9) * higher + 3 * 27 * faces + turns),
    }


def bind(
    op: sumac.ChainOperator, element: Element, box: Box, materials: Array, q: sumac.ChainArray
) -> sumac.BoundChain:
    """The step of q, with a row of `materials` for each element."""
    given = element_matrices(box, materials, q.dtype)
    given |= {f"rotation{i}": box.rotation[:, i] for i in range(4)}
    arrays = {name: op.allocate(name, box.count) for name in given}
    for name, array in arrays.items():
        array.copy_from(given.pop(name).reshape(array.shape))
    points = box.across.T[..., None] * element.face_modes + np.arange(element.face_modes)
    return op.bind(box.count, q=q, **arrays, **{f"across{i}": points[i] for i in range(4)})


def longest_step(order: int, box: Box, materials: Array) -> float:
    density, lame, shear = materials.T
    inner_radius = 3 / np.linalg.norm(box.normals, axis=2).sum(1)[box.shape]
    return float((inner_radius / np.sqrt((lame + 2 * shear) / density)).min() / (2 * order - 1))


class PlaneWave:
    """A pressure wave along the cube's diagonal, and a shear wave against it. In an element each
    variable is a cosine and a sine of the phase from its origin, which are projected once for each
    shape."""

    def __init__(self, order: int, box: Box) -> None:
        points, weights = quadrature(3, order + 6)
        phases, values = box.shapes @ WAVE_VECTOR @ points, basis(order, points)
        pair = np.stack([np.cos(phases), np.sin(phases)], 1)
        self.box, self.projected = box, pair * weights @ values.T
        rest = pair - self.projected @ values
        self.rest_squared = rest * weights @ rest.swapaxes(1, 2)

    def amplitudes(self, t: float) -> Array:
        """Those of the cosine and the sine, for each element and variable."""
        (density, lame, shear), k = MEDIUM, np.linalg.norm(WAVE_VECTOR)
        speeds = np.sqrt(np.array([lame + 2 * shear, shear]) / density) * [1, -1]
        velocities = np.array([WAVE_VECTOR / k, np.array([1, 2, -3]) / math.sqrt(14)])
        strains = velocities @ np.tensordot(WAVE_VECTOR / k, TRACTION, 1) / -speeds[:, None]
        waves = np.hstack([strains @ np.tensordot([lame, shear], STIFFNESS, 1), velocities])
        phases = (self.box.origins @ WAVE_VECTOR)[:, None] - speeds * k * t
        return np.stack([np.sin(phases) @ waves, np.cos(phases) @ waves], 2)

    def modes(self, t: float, dtype: type) -> Array:
        amplitudes = self.amplitudes(t)
        q: Array = np.empty((self.box.count, 9, self.projected.shape[2]), dtype)
        for e, projected in zip(self.box.of_shape, self.projected, strict=True):
            q[e] = np.tensordot(amplitudes[e], projected, 1)
        return q

    def error(self, q: Array, t: float) -> float:
        """The L2 norm over all variables: that within the basis, and that of what it lacks."""
        amplitudes, total = self.amplitudes(t), 0.0
        for shape, e in enumerate(self.box.of_shape):
            within = np.tensordot(amplitudes[e], self.projected[shape], 1) - q[e]
            beyond = np.tensordot(amplitudes[e], self.rest_squared[shape], 1)
            total += np.vdot(within, within) + np.vdot(beyond, amplitudes[e])
        return math.sqrt(total / self.box.count)


def solve(options: argparse.Namespace) -> dict[str, Any]:
    dtype = {"f32": np.float32, "f64": np.float64}[options.precision]
    element, box = Element(options.order), Box(options.elements)
    plan = {"device": options.device, "elements": box.count, "tuning_budget": options.tune}
    op = sumac.ChainOperator(step_chain(element, dtype), **plan)
    if options.explain:
        print(f"On {op.device}:\n{op.description}", end="", file=sys.stderr)
    wave, materials = PlaneWave(options.order, box), np.tile(MEDIUM, (box.count, 1))
    q = op.allocate("q", box.count).copy_from(wave.modes(0, dtype))
    step = bind(op, element, box, materials, q)

    steps, dt = options.steps, longest_step(options.order, box, materials)
    if steps is None:
        steps = math.ceil(options.time / dt)
        dt = options.time / max(steps, 1)
    # This changes nothing, and keeps the costs of a first launch out of the time.
    step(dt=0)
    op.synchronize()
    began = time.perf_counter()
    for _ in range(steps):
        step(dt=dt)
    op.synchronize()
    seconds = time.perf_counter() - began
    return {
        "elements": box.count,
        "steps": steps,
        "l2_error": wave.error(q.to_numpy(), steps * dt),
        "kernels_per_step": op.num_kernels,
        "elements_per_second": steps * box.count / seconds,
    } | least_work(element, dtype)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--order", type=int, default=4, choices=range(2, 8), help="degree + 1")
    parser.add_argument("--elements", type=int, default=8, help="cubes along each side")
    parser.add_argument("--time", type=float, default=0.1)
    parser.add_argument("--steps", type=int, help="take so many steps, whatever --time says")
    parser.add_argument("--precision", default="f64", choices=["f32", "f64"])
    parser.add_argument("--tune", type=float, default=0, metavar="SECONDS")
    parser.add_argument("--explain", action="store_true", help="describe the kernels")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.elements < 1:
        parser.error("--elements must be positive")
    for name in ("time", "steps", "tune"):
        if not 0 <= (getattr(options, name) or 0) < math.inf:
            parser.error(f"--{name} must be finite, and not negative")
    try:
        results = solve(options)
    except (ValueError, OverflowError, RuntimeError, MemoryError) as error:
        sys.exit(f"elastic_waves.py: {error}")
    table = "\n".join(f"{k}: {v}" for k, v in results.items())
    print(json.dumps(results) if options.json else table)


if __name__ == "__main__":
    main()
