"""A PyFR case on a generated box: its mesh, and the settings that most cases share."""

import configparser
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import meshes

Settings = Mapping[str, Mapping[str, object]]

TIME = "solver-time-integrator"

_POINTS = {
    "solver-interfaces-line": {"flux-pts": "gauss-legendre"},
    "solver-interfaces-quad": {"flux-pts": "gauss-legendre"},
    "solver-interfaces-tri": {"flux-pts": "williams-shunn"},
    "solver-elements-quad": {"soln-pts": "gauss-legendre"},
    "solver-elements-tri": {"soln-pts": "williams-shunn"},
    "solver-elements-hex": {"soln-pts": "gauss-legendre"},
    "solver-elements-pri": {"soln-pts": "williams-shunn~gauss-legendre"},
    "solver-elements-pyr": {"soln-pts": "gauss-legendre"},
    "solver-elements-tet": {"soln-pts": "shunn-ham"},
}

# Each boundary is named after its condition.
_STREAM = {"rho": 1, "u": "1 + 0.1*sin(y)*cos(t)", "v": 0, "w": 0, "p": 8}
_BOUNDARIES: Settings = {
    "ac-char-riem-inv": _STREAM | {"ac-zeta": 4},
    "ac-in-fv": _STREAM,
    "ac-out-fp": {"p": 8},
    "char-riem-inv": _STREAM,
    # PyFR divides by zero if two updates of this one fall on the same time.
    "char-riem-inv-mass-flow": _STREAM | {"mass-flow-rate": 2, "alpha": 0.5, "eta": 1, "nsteps": 9},
    "no-slp-isot-wall": {"cpTw": 28, "u": 0.5},
    "no-slp-wall": {"u": 0.5},
    "sub-in-frv": _STREAM,
    "sub-in-ftpttang": {"pt": 8.5, "cpTt": 28.5, "theta": 5, "phi": 90},
    "sub-out-fp": {"p": 8},
    "sup-in-fa": _STREAM,
}


@dataclass(frozen=True)
class Case:
    """By default, vortices in a stream, with the Navier-Stokes equations, RK4 and f64."""

    box: meshes.Box
    order: int
    settings: Settings = field(default_factory=dict)
    steps: int = 1 << 20
    ranks: int = 1
    # If given, the run restarts from its last solution for as long again, with these changes.
    restart: Settings | None = None
    # The largest difference that rounding explains, over the largest value.
    tolerance: float = 1e-11
    amplifies_rounding: bool = False

    @property
    def time_step(self) -> float:
        """Stable for every shape, and a power of two so that times add up exactly."""
        return 2.0 ** math.floor(math.log2(0.15 / max(self.box.cubes) / (self.order + 1) ** 2))

    def write_mesh(self, path: Path) -> None:
        meshes.write(path, self.box, self.ranks)

    def configuration(self, *changes: Settings) -> configparser.ConfigParser:
        depth = "cos(z)" if len(self.box.cubes) == 3 else "1"
        degree = 2 * self.order + 2
        common: Settings = {
            "constants": {"gamma": 1.4, "mu": 0.01, "Pr": 0.7, "nu": 0.01, "ac-zeta": 4},
            "solver": {"system": "navier-stokes", "order": self.order},
            TIME: {
                "scheme": "rk4",
                "controller": "none",
                "tend": self.steps * self.time_step,
                "dt": self.time_step,
            },
            "solver-interfaces": {"riemann-solver": "rusanov", "ldg-beta": 0.5, "ldg-tau": 0.1},
            "soln-ics": {
                "rho": "1 + 0.05*cos(x + y)",
                "u": f"1 + 0.5*sin(x)*cos(y)*{depth}",
                "v": f"-0.5*cos(x)*sin(y)*{depth}",
                "w": "0.1*sin(x + y)",
                "p": f"8 + (cos(2*x) + cos(2*y))*({depth} + 2)/64",
            },
        }
        quadratures = {
            section: {"quad-deg": degree}
            | {"quad-pts": "witherden-vincent" if "tet" in section or "pyr" in section else rule}
            for section, options in _POINTS.items()
            for rule in options.values()
        }
        boundaries = {
            f"soln-bcs-{name}": {"type": name, "quad-deg": degree, **_BOUNDARIES.get(name, {})}
            for name in self.box.boundaries
        }
        layers = [common, _POINTS, quadratures, boundaries, self.settings, *changes]
        return merged(*layers)


def merged(*layers: Settings) -> configparser.ConfigParser:
    """Later layers override earlier ones."""
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=[";", "#"])
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    for layer in layers:
        parser.read_dict(layer)
    return parser


def save(path: Path, settings: Settings) -> None:
    with path.open("w") as file:
        merged(settings).write(file)


def dual_time(scheme: str, pseudo_scheme: str, controller: str, pseudo_dt: float) -> Settings:
    """Every stage takes the same number of pseudo-steps."""
    return {
        TIME: {
            "formulation": "dual",
            "scheme": scheme,
            "pseudo-scheme": pseudo_scheme,
            "pseudo-controller": controller,
            "pseudo-dt": pseudo_dt,
            "pseudo-niters-min": 2,
            "pseudo-niters-max": 3,
            "pseudo-resid-tol": 1e-14,
            "atol": 1e-6,
        }
    }
