"""The pointwise functions that a back end brings itself."""

from collections.abc import Sequence
from functools import cache

from sumac._pyfr.function import Function, Parameter


@cache
def formula(
    name: str,
    text: str,
    variables: int,
    inputs: tuple[str, ...],
    scalars: tuple[str, ...] = (),
    subset: tuple[int, ...] | None = None,
) -> Function:
    """`y = text` for each variable, or each of a subset. `{x}` is that variable of the input x."""
    parameters = [Parameter("y", (variables,), is_written=True)]
    parameters += [Parameter(one, (variables,)) for one in inputs]
    lines = [
        f"y[{v}] = {text.format(**{one.name: f'{one.name}[{v}]' for one in parameters})};"
        for v in (range(variables) if subset is None else subset)
    ]
    return Function(name, tuple(parameters), scalars, "\n".join(lines))


def copy(variables: int) -> Function:
    return formula("copy", "{x}", variables, ("x",))


@cache
def variable(index: int, variables: int) -> Function:
    parameters = Parameter("y", (), is_written=True), Parameter("x", (variables,))
    return Function("variable", parameters, (), f"y = x[{index}];")


def add(variables: int, factor: float = 1.0) -> Function:
    return formula("add", f"(real){float(factor)!r}*{{x}} + {{z}}", variables, ("x", "z"))


def minimum(variables: int) -> Function:
    return formula("minimum", "fmin({x}, {z})", variables, ("x", "z"))


def combination(variables: int, terms: int, subset: Sequence[int] | None, keeps: bool) -> Function:
    """`y = a0*y + a1*x1 + ...`. Unless it keeps something of y, it does not read what it sets."""
    inputs = tuple(f"x{i}" for i in range(1, terms))
    products = ["a0*{y}"] * keeps + [f"a{i}*{{x{i}}}" for i in range(1, terms)]
    scalars = tuple(f"a{i}" for i in range(terms))
    chosen = tuple(subset) if subset else None
    return formula("axnpby", " + ".join(products) or "0", variables, inputs, scalars, chosen)


def squared(name: str, variables: int, terms: int, offset: float) -> Function:
    """The square of an error estimate, or of a residual with `offset` added to its time step."""
    plus = f"(real){offset!r} + " if offset else ""
    text, scalars = {
        ("errest", 3): ("{x2}/(atol + rtol*max(fabs({x0}), fabs({x1})))", ("atol", "rtol")),
        ("resid", 2): ("({x0} - {x1})/(" + plus + "factor)", ("factor",)),
        ("resid", 3): ("({x0} - {x1})/(" + plus + "factor*{x2})", ("factor",)),
    }[name, terms]
    inputs = tuple(f"x{i}" for i in range(terms))
    return formula(name, f"({text})*({text})", variables, inputs, scalars)
