"""Small cases that between them use every feature of PyFR."""

from cases import TIME, Case, Settings, dual_time
from meshes import Box

_ADAPTIVE = {"controller": "pi", "atol": 1e-6, "rtol": 1e-6}
# Across the stream: along it they flip between inflow and outflow, which stalls adaptive steps.
_FAR_FIELDS = ["char-riem-inv"], ["char-riem-inv"]
_JUMP = "tanh(20*(x*x + y*y - 3))"
_BLAST = {"rho": f"1.5 - 0.5*{_JUMP}", "p": f"14 - 6*{_JUMP}"}
_VISCOSITY: Settings = {
    "solver-artificial-viscosity": {"max-artvisc": 0.05, "s0": 1e-4, "kappa": 4},
    "soln-ics": _BLAST,
}


def _csv(name: str, **options: object) -> dict[str, object]:
    return {"nsteps": 2, "file": f"{name}.csv", **options}


FEATURES = {
    "hexahedra": Case(
        Box((4, 3, 3), ["hex"], shuffled=True),
        order=2,
        steps=4,
        settings={
            "soln-plugin-integrate": _csv("integrals")
            | {"quad-deg": 4, "int-shear": "rho*grad_u_y*grad_u_y"},
            "soln-plugin-nancheck": {"nsteps": 3},
        },
        restart={"soln-plugin-writer": {"write-gradients": True}},
    ),
    "mixed-curved": Case(
        Box(
            (3, 8, 7),
            ["hex", "pri", "pyr"],
            {"x": _FAR_FIELDS, "y": (["no-slp-isot-wall"], ["slp-adia-wall"])},
            curved=True,
        ),
        order=1,
        steps=4,
        settings={
            "constants": {"cpTref": 28, "cpTs": 11},
            "solver": {"viscosity-correction": "sutherland"},
            "solver-interfaces": {"ldg-beta": -0.5},
            TIME: {"scheme": "rk45", **_ADAPTIVE},
            "soln-plugin-fluidforce-no-slp-isot-wall": _csv("force") | {"quad-deg": 2},
        },
        tolerance=1e-9,
    ),
    "boundaries": Case(
        Box(
            (10, 9),
            ["quad", "tri"],
            {
                "x": (
                    ["sub-in-frv", "sub-in-ftpttang", "sup-in-fa"],
                    ["sub-out-fp", "sup-out-fn", "char-riem-inv-mass-flow"],
                ),
                "y": (["no-slp-adia-wall", "no-slp-isot-wall"], ["slp-adia-wall", "char-riem-inv"]),
            },
            curved=True,
        ),
        order=2,
        steps=4,
        settings={
            **_VISCOSITY,
            "solver": {"shock-capturing": "artificial-viscosity"},
            "solver-interfaces": {"ldg-beta": 0, "riemann-solver": "hllc"},
            TIME: {"scheme": "tvd-rk3"},
            "solver-plugin-source": {"rho": 0, "rhou": "sin(y + t)", "rhov": "-rho", "E": "-rhov"},
            "soln-plugin-residual": _csv("residual"),
            "soln-plugin-sampler": _csv("samples")
            | {"samp-pts": [(0.1, 0.2), (-2, 1)], "sample-gradients": True},
        },
    ),
    "anti-aliasing-ranks": Case(
        Box((8, 7), ["quad", "tri"], {"x": _FAR_FIELDS}, curved=True),
        order=2,
        steps=4,
        ranks=2,
        settings={
            **_VISCOSITY,
            "solver": {"anti-alias": "flux, surf-flux", "shock-capturing": "artificial-viscosity"},
            "solver-interfaces": {"riemann-solver": "roem"},
            TIME: {"scheme": "rk34", "errest-norm": "uniform", **_ADAPTIVE, "atol": 1e-3},
            "soln-filter": {"nsteps": 2, "alpha": 1, "order": 4, "cutoff": 1},
            "soln-plugin-dtstats": {"file": "steps.csv"},
        },
        tolerance=1e-9,
    ),
    "turbulence-single": Case(
        Box((4, 3, 3), ["hex"]),
        order=1,
        steps=8,
        settings={
            "backend": {"precision": "single"},
            "solver": {"anti-alias": "flux"},
            "solver-interfaces": {"riemann-solver": "hll"},
            TIME: {"scheme": "euler"},
            "solver-plugin-turbulence": {
                "avg-rho": 1,
                "avg-u": 40,  # so that eddies arrive within the run
                "avg-mach": 0.3,
                "turbulence-intensity": 1,
                "turbulence-length-scale": 1,
                "sigma": 0.7,
                "centre": (0, 0, 0),
                "y-dim": 5,
                "z-dim": 5,
                "rot-axis": (0, 0, 1),
                "rot-angle": 10,
            },
            "soln-plugin-tavg": {
                "nsteps": 2,
                "dt-out": 1 / 32,
                "basename": "mean-{n}",
                "avg-p": "p",
                "avg-shear": "grad_u_y",
            },
        },
        tolerance=1e-5,
    ),
    "entropy-filter": Case(
        Box(
            (8, 7),
            ["quad", "tri"],
            {
                "x": (["sup-in-fa"], ["sup-out-fn", "char-riem-inv-mass-flow"]),
                "y": (["slp-adia-wall"], ["char-riem-inv"]),
            },
        ),
        order=2,
        steps=4,
        settings={
            "solver": {"system": "euler", "shock-capturing": "entropy-filter"},
            "solver-interfaces": {"riemann-solver": "exact"},
            TIME: {"scheme": "tvd-rk3"},
            "soln-ics": _BLAST,
        },
        amplifies_rounding=True,
    ),
    "entropy-filter-ranks": Case(
        Box((6, 5), ["quad"], {"y": (["no-slp-adia-wall"], ["no-slp-adia-wall"])}),
        order=2,
        steps=4,
        ranks=2,
        settings={
            "solver": {"shock-capturing": "entropy-filter"},
            "solver-entropy-filter": {"formulation": "linearised"},
            "solver-interfaces": {"ldg-beta": 0},
            "soln-ics": _BLAST,
        },
        amplifies_rounding=True,
    ),
    "dual-time": Case(
        Box((3, 3, 3), ["tet"], {"y": (["slp-adia-wall"], ["slp-adia-wall"])}),
        order=1,
        steps=2,
        settings={
            **dual_time("backward-euler", "euler", "none", 2e-3),
            "solver": {"system": "euler"},
            "solver-interfaces": {"riemann-solver": "roe"},
            "soln-plugin-residual": _csv("residual", nsteps=1),
        },
        restart={
            TIME: {"scheme": "sdirk43", "pseudo-scheme": "rk4", "pseudo-resid-norm": "uniform"}
        },
    ),
    "ac-euler": Case(
        Box(
            (5, 4),
            ["tri"],
            {"x": (["ac-in-fv"], ["ac-out-fp"]), "y": (["slp-wall"], ["ac-char-riem-inv"])},
        ),
        order=2,
        steps=2,
        settings={
            **dual_time("sdirk33", "tvd-rk3", "none", 5e-4),
            # PyFR 3.1 runs this system only with flux anti-aliasing.
            "solver": {"system": "ac-euler", "anti-alias": "flux"},
        },
        restart={TIME: {"pseudo-scheme": "rk34", "pseudo-controller": "local-pi"}},
        amplifies_rounding=True,
    ),
    "ac-multigrid": Case(
        Box(
            (6, 6),
            ["quad"],
            {
                "x": (["ac-in-fv"], ["ac-out-fp", "ac-char-riem-inv"]),
                "y": (["no-slp-wall"], ["slp-wall"]),
            },
        ),
        order=1,
        steps=2,
        settings={
            **dual_time("sdirk33", "rk45", "local-pi", 1e-3),
            "solver": {"system": "ac-navier-stokes"},
            "solver-dual-time-integrator-multip": {
                "pseudo-dt-fact": 1.5,
                "cycle": [(1, 1), (0, 2), (1, 2)],
            },
            "soln-plugin-pseudostats": {"file": "pseudo-steps.csv"},
        },
        amplifies_rounding=True,
    ),
}
