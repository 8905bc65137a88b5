"""The generated cases that are timed."""

from collections.abc import Sequence
from typing import Any

from cases import TIME, Case, dual_time
from meshes import Box, points_per_cube

_BOXES = [("hex", 5), ("hex", 4), ("pri", 4), ("hex", 3), ("pri", 3), ("hex", 2)]
_BOXES += [("tet", 3), ("tet", 4)]

ON_A_CPU = [f"{shape}-p{order}" for shape, order in _BOXES if order in (3, 4)]


def table(points: float) -> dict[str, Case]:
    """All but the last have about this many points. Those that set up slowest come first."""

    def box(shape: str, order: int, **options: Any) -> Box:
        dimensions = 2 if shape == "quad" else 3
        cubes = round((points / points_per_cube(shape, order)) ** (1 / dimensions))
        return Box((max(cubes, 3),) * dimensions, [shape], **options)

    def both(name: str) -> tuple[Sequence[str], Sequence[str]]:
        return [name], [name]

    channel = {"x": both("char-riem-inv"), "y": both("no-slp-adia-wall")}
    thin = {"constants": {"mu": 1e-3}}  # so that viscosity never limits the time step
    jump = "tanh(1000*(x*x + y*y - 3))"
    return {
        "anti-aliasing": Case(box("hex", 3), 3, {**thin, "solver": {"anti-alias": "flux"}}),
        **{
            f"{shape}-p{order}{suffix}": Case(box(shape, order, shuffled=bool(suffix)), order, thin)
            for shape, order in _BOXES
            for suffix in ["", "-shuffled"]
        },
        "curved-walls": Case(box("hex", 3, ends=channel, curved=True), 3, thin),
        "entropy-filter": Case(
            box("quad", 3),
            3,
            {
                "solver": {"system": "euler", "shock-capturing": "entropy-filter"},
                "solver-interfaces": {"riemann-solver": "hllc"},
                TIME: {"scheme": "tvd-rk3"},
                "soln-ics": {"rho": f"1.5 - 0.5*{jump}", "p": f"14 - 6*{jump}"},
            },
            amplifies_rounding=True,
        ),
        "dual-time": Case(
            Box((24, 24), ["quad", "tri"], {"y": both("no-slp-wall")}),
            3,
            {
                TIME: {**dual_time("sdirk33", "rk45", "local-pi", 5e-4)[TIME], "dt": 2**-6},
                "solver": {"system": "ac-navier-stokes"},
                "solver-dual-time-integrator-multip": {
                    "pseudo-dt-fact": 1.5,
                    "cycle": [(3, 1), (2, 1), (1, 1), (0, 2), (1, 1), (2, 1), (3, 3)],
                },
            },
            amplifies_rounding=True,
        ),
    }
