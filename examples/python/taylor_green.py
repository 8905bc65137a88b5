"""The Taylor-Green vortex at Mach 0.1: compressible Navier-Stokes on a periodic box of trilinear
hexahedra, by flux reconstruction with LDG and RK4. A stage is one chain, in which an element
computes the flux through its upper faces, and takes that through its lower ones from neighbours."""

import argparse
import json
import math
import sys
import time
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from periodic_box import Box, monomials

import sumac

Array = np.ndarray[Any, Any]
GAMMA, PRANDTL, MACH = 1.4, 0.71, 0.1
# For each stage: its weight in the step, and how far ahead the next stage looks.
RUNGE_KUTTA = [(1 / 6, 1 / 2), (1 / 3, 1 / 2), (1 / 3, 1.0), (1 / 6, 0.0)]

LIBRARY = f"const real heat_ratio = {GAMMA}, prandtl = {PRANDTL};"
LIBRARY += """
// j[d] is the tangent along direction d. c has the coefficients of 1, x, y, xy, z, ..., xyz.
void tangents(const real c[8][3], const real at[], real j[3][3]) {
    const real x = at[0], y = at[1], z = at[2];
    for (int i = 0; i < 3; ++i) {
        j[0][i] = c[1][i] + c[3][i] * y + (c[5][i] + c[7][i] * y) * z;
        j[1][i] = c[2][i] + c[3][i] * x + (c[6][i] + c[7][i] * x) * z;
        j[2][i] = c[4][i] + c[5][i] * x + (c[6][i] + c[7][i] * x) * y;
    }
}
real dot(const real a[3], const real b[3]) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
void cross(const real a[3], const real b[3], real n[3]) {
    for (int i = 0; i < 3; ++i)
        n[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}
// Gives the Jacobian, and in s[d] the normal of direction d, scaled by its area.
real metrics(const real c[8][3], const real at[], real s[3][3]) {
    real j[3][3];
    tangents(c, at, j);
    for (int d = 0; d < 3; ++d) cross(j[(d + 1) % 3], j[(d + 2) % 3], s[d]);
    return dot(j[0], s[0]);
}
real kinetic(const real u[5]) { return dot(u + 1, u + 1) * (1 / u[0]) / 2; }
real pressure(const real u[5]) { return (heat_ratio - 1) * (u[4] - kinetic(u)); }
// These two add a flux through n to f.
void add_inviscid(const real u[5], const real n[3], real factor, real f[5]) {
    const real p = factor * pressure(u), speed = factor * dot(u + 1, n) * (1 / u[0]);
    for (int v = 0; v < 5; ++v) f[v] += speed * u[v];
    for (int i = 0; i < 3; ++i) f[i + 1] += p * n[i];
    f[4] += speed * pressure(u);
}
void add_viscous(const real u[5], const real g[3][5], real viscosity, const real n[3], real f[5]) {
    const real r = 1 / u[0], scale = viscosity * r;
    real v[3], dv[3][3], heat[3], stress[3];
    for (int i = 0; i < 3; ++i) v[i] = r * u[i + 1];
    for (int d = 0; d < 3; ++d) {
        for (int i = 0; i < 3; ++i) dv[d][i] = g[d][i + 1] - v[i] * g[d][0];
        heat[d] = g[d][4] - r * u[4] * g[d][0] - dot(v, dv[d]);
    }
    const real bulk = (dv[0][0] + dv[1][1] + dv[2][2]) * (2.0 / 3);
    f[4] -= scale * (heat_ratio / prandtl) * dot(heat, n);
    for (int i = 0; i < 3; ++i) {
        for (int d = 0; d < 3; ++d) stress[d] = i <= d ? dv[i][d] + dv[d][i] : dv[d][i] + dv[i][d];
        stress[i] -= bulk;
        const real traction = scale * dot(stress, n);
        f[i + 1] -= traction;
        f[4] -= v[i] * traction;
    }
}
"""
GRADIENT = """
real s[3][3];
const real r = 1 / metrics(shape, inside, s);
for (int i = 0; i < 3; ++i)
    for (int v = 0; v < 5; ++v)
        g[i][v] = r * s[0][i] * du[0][v] + r * s[1][i] * du[1][v] + r * s[2][i] * du[2][v];
"""
VOLUME_FLUX = """
real s[3][3];
metrics(shape, inside, s);
for (int d = 0; d < 3; ++d) {
    add_inviscid(u, s[d], 1, f[d]);
    add_viscous(u, g, viscosity, s[d], f[d]);
}
"""
# Roe's subsonic flux at the mean state, with the viscous flux of this side alone and a penalty.
FACE_FLUX = """
real j[3][3], n[3];
tangents(shape, upper, j);
cross(upper[3] == 0 ? j[1] : upper[3] == 1 ? j[2] : j[0],
      upper[3] == 0 ? j[2] : upper[3] == 1 ? j[0] : j[1], n);
add_inviscid(own, n, 0.5, flux);
add_inviscid(beyond, n, 0.5, flux);
add_viscous(own, own_g, viscosity, n, flux);
real mean[5], jump[5];
const real r = 1 / (own[0] + beyond[0]), both = r * (pressure(own) + pressure(beyond));
for (int v = 0; v < 5; ++v) mean[v] = r * (own[v] + beyond[v]), jump[v] = own[v] - beyond[v];
const real per_area = rsqrt(dot(n, n)), half = dot(n, n) * per_area / 2;
const real slow = rsqrt(heat_ratio * both), speed = dot(mean + 1, n) * per_area;
const real rest = heat_ratio * both * slow - fabs(speed);
const real press = (pressure(own) - pressure(beyond)) * slow;
const real push = dot(jump + 1, n) * per_area - speed * jump[0];
const real a = (rest * press + speed * push) * slow, b = speed * press + rest * push;
for (int v = 0; v < 5; ++v) flux[v] += half * ((fabs(speed) + 0.2) * jump[v] + a * mean[v]);
for (int i = 0; i < 3; ++i) flux[i + 1] += b / 2 * n[i];
flux[4] += half * (a * both + b * speed);
"""
UPDATE = """
real s[3][3];
const real scale = -dt / metrics(shape, inside, s);
for (int v = 0; v < 5; ++v) {
    const real change = scale * divergence[v];
    sum[v] = (stage == 0 ? start[v] : sum[v]) + weight * change;
    u[v] = stage == 3 ? sum[v] : start[v] + ahead * change;
}
"""
INTEGRANDS = """
real s[3][3];
const real volume = inside[3] * metrics(shape, inside, s);
part[0] = volume * u[0], part[1] = volume * kinetic(u);
"""


class Element:
    """The operators of a hexahedron with Gauss points. The first direction runs fastest."""

    def __init__(self, order: int) -> None:
        x, w = legendre.leggauss(order + 1)
        modes = np.linalg.inv(legendre.legvander(x, order))
        low, high = legendre.legvander([-1.0, 1.0], order) @ modes
        slope = legendre.legval(x, legendre.legder(modes)).T
        same = np.eye(order + 1)

        def each_direction(line: Array) -> list[Array]:
            factors = [[same, same, line], [same, line, same], [line, same, same]]
            return [np.kron(a, np.kron(b, c)) for a, b, c in factors]

        self.to_lower = np.vstack(each_direction(low[None]))
        self.to_upper = np.vstack(each_direction(high[None]))
        # The common solution is the neighbour's on an upper face, and this element's on a lower.
        one_sided = slope - np.outer(high / w, high)
        self.gradient = np.vstack(each_direction(one_sided))
        self.divergence = np.hstack(each_direction(one_sided + np.outer(low / w, low)))
        self.from_lower = np.hstack(each_direction(-(low / w)[:, None]))
        self.from_upper = np.hstack(each_direction((high / w)[:, None]))
        direction = np.repeat(range(3), len(x) ** 2)
        self.gradient_from_upper = np.vstack([self.from_upper * (direction == d) for d in range(3)])
        points = np.array(np.meshgrid(x, x, x, indexing="ij")[::-1]).reshape(3, -1)
        self.inside = np.vstack([points, np.kron(w, np.kron(w, w))])
        self.upper = np.vstack([points @ self.to_upper.T, direction])
        self.points, self.face_points = self.from_upper.shape


def vortex(x: Array, y: Array, z: Array) -> Array:
    mean = 1 / (GAMMA * MACH**2)
    pressure = mean + (np.cos(2 * x) + np.cos(2 * y)) * (np.cos(2 * z) + 2) / 16
    density = pressure / mean
    u, v = np.sin(x) * np.cos(y) * np.cos(z), -np.cos(x) * np.sin(y) * np.cos(z)
    energy = pressure / (GAMMA - 1) + density * (u**2 + v**2) / 2
    return np.stack([density, density * u, density * v, 0 * u, energy], 1)


def chains(element: Element, halo: bool) -> tuple[sumac.Chain, sumac.Chain]:
    """A stage; and the mass and kinetic energy, with the values on the lower faces for a start."""
    points, faces = element.points, element.face_points
    chain, sums = sumac.Chain(layout="preferred"), sumac.Chain(layout="preferred")
    for one in (chain, sums):
        one.library(LIBRARY).constant("inside", element.inside).array("shape", 1, 3, 8)
        one.array("u", points, 5).array("lower", faces, 5)
    chain.constant("upper", element.upper).map("above", halo=halo).map("below", halo=halo)
    chain.array("start", points, 5).array("sum", points, 5).temporary("divergence", points, 5)
    chain.scalar("viscosity").scalar("dt").scalar("stage").scalar("weight").scalar("ahead")
    chain.temporary("du", points, 5, 3).temporary("g", points, 5, 3).temporary("f", points, 5, 3)
    chain.temporary("own", faces, 5).temporary("own_g", faces, 5, 3).temporary("beyond", faces, 5)
    chain.temporary("flux", faces, 5).temporary("lower_flux", faces, 5)
    chain.gather("beyond", "lower", "above")
    chain.product("du", [(element.gradient, "u"), (element.gradient_from_upper, "beyond")])
    chain.pointwise("gradient", ["du", "shape", "inside"], "g", GRADIENT)
    chain.pointwise("volume_flux", ["u", "g", "shape", "inside"], "f", VOLUME_FLUX)
    chain.product("own", [(element.to_upper, "u")])
    chain.product("own_g", [(np.kron(np.eye(3), element.to_upper), "g")])
    chain.pointwise("face_flux", ["own", "own_g", "beyond", "shape", "upper"], "flux", FACE_FLUX)
    chain.product("divergence", [(element.divergence, "f"), (element.from_upper, "flux")])
    chain.gather("lower_flux", "flux", "below")
    chain.product("divergence", [(element.from_lower, "lower_flux")], beta=1)
    reads = ["divergence", "start", "sum", "shape", "inside"]
    chain.pointwise("update", reads, ["sum", "u"], UPDATE)
    chain.product("lower", [(element.to_lower, "u")])
    sums.temporary("part", points, 2).array("totals", 1, 2, set="global")
    sums.pointwise("integrands", ["u", "shape", "inside"], "part", INTEGRANDS)
    return chain, sums.all_reduce("totals", "part").product("lower", [(element.to_lower, "u")])


def solve(options: argparse.Namespace, box: Box) -> tuple[dict[str, Any], Array]:
    """Gives the results, and the times with the mean kinetic energy at each."""
    element, count = Element(options.order), box.count
    shape = box.shapes(options.warp)
    above, below = (box.neighbours(step, element.face_points) for step in (1, -1))
    plan = {"device": box.device(options.device), "fuse": not options.no_fusion, "elements": count}
    stage, measure = (sumac.ChainOperator(one, **plan) for one in chains(element, bool(box.comm)))
    initial = vortex(*np.einsum("emi,mp->iep", shape, monomials(element.inside[:3])))
    u, start, total = (stage.allocate("u", count).copy_from(initial) for _ in range(3))
    shared = {"u": u, "lower": stage.allocate("lower", count)}
    shared["shape"] = stage.allocate("shape", count).copy_from(shape[..., None])
    totals = measure.allocate("totals", 1)
    measured = measure.bind(count, box.comm, totals=totals, **shared)
    # A step's sum is the next step's start.
    even = stage.bind(count, box.comm, start=start, sum=total, above=above, below=below, **shared)
    steps = [sumac.ChainGraph(4 * [one]) for one in (even, even.replace(start=total, sum=start))]

    def means() -> Array:
        measured()
        return np.asarray(totals.to_numpy().ravel() / (2 * np.pi) ** 3)

    spacing = 2 * np.pi / options.elements * (1 - options.warp) / (options.order + 1) ** 2
    viscosity = 1 / options.reynolds
    rate = (1 + 1 / MACH) / (0.6 * spacing) + 3 * GAMMA / PRANDTL * viscosity / spacing**2
    step_count = math.ceil(options.time * rate)
    dt, between = options.time / max(step_count, 1), math.ceil(0.05 * rate)
    scalars = [x for i, factors in enumerate(RUNGE_KUTTA) for x in (viscosity, dt, i, *factors)]
    first = last = means()
    history, seconds = [(0.0, first[1])], 0.0
    for done in range(0, step_count, between):
        began, end = time.perf_counter(), min(done + between, step_count)
        for step in range(done, end):
            steps[step % 2].run(scalars)
        stage.synchronize()
        seconds += time.perf_counter() - began
        last = means()
        if not np.isfinite(last).all():
            sys.exit(f"\nthe solution has blown up by t = {end * dt:.3f}; take more elements")
        history.append((end * dt, last[1]))
        box.report(f"t = {end * dt:.2f}, kinetic energy {last[1]:.6f}\r")
    box.report(f"\nOn {stage.device}:\n{stage.description}")

    points = options.elements**3 * element.points
    held = sum(one.nbytes for one in (start, total, *shared.values())) + even.allocated_bytes
    results = {
        "kinetic_energy": last[1],
        "mass_drift": abs(last[0] / first[0] - 1),
        "kernels_per_stage": stage.num_kernels,
        "numbers_per_point": held / 8 / max(count * element.points, 1),
        "points_per_second": 4 * step_count * points / seconds if seconds else 0.0,
    }
    return results, np.array(history).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--order", type=int, default=3, choices=range(1, 9))
    parser.add_argument("--elements", type=int, default=8, help="along each side")
    parser.add_argument("--reynolds", type=float, default=1600)
    parser.add_argument("--time", type=float, default=1)
    parser.add_argument("--warp", type=float, default=0, help="how far vertices move; below 0.5")
    parser.add_argument("--plot", help="a picture of the dissipation to write")
    parser.add_argument("--loopback", action="store_true", help="all six sides go through MPI")
    parser.add_argument("--no-fusion", action="store_true")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if not (options.elements > 0 and options.reynolds > 0 and 0 <= options.time < math.inf):
        parser.error("--elements and --reynolds must be positive, and --time must not be negative")
    if not 0 <= options.warp < 0.5:
        parser.error("--warp must be from 0 to below 0.5")
    box = Box(options.elements, options.loopback)
    try:
        results, (times, energy) = solve(options, box)
    except (ValueError, RuntimeError, MemoryError) as error:
        box.abort(f"taylor_green.py: {error}")
    if box.rank > 0:
        return
    table = "\n".join(f"{k}: {v}" for k, v in results.items())
    print(json.dumps(results) if options.json else table)
    if options.plot:
        from matplotlib import pyplot

        figure, axes = pyplot.subplots(figsize=(6, 3.5), layout="constrained")
        axes.plot((times[1:] + times[:-1]) / 2, -np.diff(energy) / np.diff(times))
        axes.set(xlabel="time", ylabel="dissipation of kinetic energy")
        figure.savefig(options.plot, dpi=110)


if __name__ == "__main__":
    main()
