"""Kernels that are one function for a whole element. Each runs alone, and works in place."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sumac._pyfr import formulas, syntax
from sumac._pyfr.calls import Call, take
from sumac._pyfr.function import Parameter, constant
from sumac._pyfr.hoisting import Hoisting, Minima, Sums
from sumac._pyfr.operations import Elementwise, Reduce, Value, plain
from sumac._pyfr.rolling import rolled
from sumac._pyfr.storage import Buffer, Coefficients, Region
from sumac._pyfr.trace import Trace

_MAX_LITERALS = 40_000
"""Of a matrix in the source, which has at most 4 MiB."""


class ElementFunction:
    def __init__(
        self,
        name: str,
        parameters: tuple[Parameter, ...],
        scalars: tuple[str, ...],
        body: str,
        definitions: str = "",
        matrices: tuple[tuple[str, Coefficients], ...] = (),
    ) -> None:
        hoisting = Hoisting(body, parameters, dict(matrices))
        self.name, self.scalars, self.hoisted = name, scalars, hoisting.parts
        self.parameters = (*parameters, *self.hoisted)
        self.tables: list[str] = []
        """The matrices that it takes as arrays."""
        for own, matrix in matrices:
            if matrix.entries.size > _MAX_LITERALS:
                self.tables.append(own)
                self.parameters += (Parameter(own, matrix.entries.shape),)
            else:
                definitions += constant("fpdtype_t", own, matrix.entries.shape, matrix.entries)
        rest = _with_rare_work_apart(hoisting.rest, [one for one in parameters if one.is_written])
        has_integers = any(one.type != "fpdtype_t" for one in parameters)
        self._body = f"{definitions} {rest if has_integers else rolled(rest)}"

    def source(self, arrays: Mapping[str, str], scalars: Mapping[str, str]) -> str:
        before = [f"const real {name} = {scalars[name]};" for name in self.scalars]
        after = []
        for one in self.parameters:
            before.append(_alias(one, arrays[one.name] + "[0]" * (2 - len(one.dimensions))))
            if one.is_written and not one.dimensions:
                after.append(f"{arrays[one.name]}[0][0] = {one.name};")
        return " ".join([*before, f"{{\n{self._body}\n}}", *after])


def _alias(one: Parameter, target: str) -> str:
    """A pointer to an array's first row, or a copy of a number."""
    if len(one.dimensions) == 2:
        return f"{one.type} (*{one.name})[{one.dimensions[1]}] = {target};"
    return f"{one.type} {'*' * len(one.dimensions)}{one.name} = {target};"


def _with_rare_work_apart(statements: list[str], written: list[Parameter]) -> str:
    """If an array changes only in branches, an element that takes none of them need not touch it.
    One that does starts again on a copy of its own: a GPU's threads read those side by side."""
    arrays = [one for one in written if len(one.dimensions) == 2 and one.is_read]
    usual, branches = [], 0
    for place, statement in enumerate(statements):
        if not syntax.may_write(statement, written):
            usual.append(statement)
            continue
        condition = syntax.condition(statement)
        if not condition or syntax.may_write(condition, written):
            usual += statements[place:]
            break
        usual.append(f"if {condition} hoisted_is_rare = 1; else {{")
        branches += 1
    whole = "\n".join(statements)
    if not branches or not arrays:
        return whole
    before, after = [], []
    for one in arrays:
        own, (points, variables) = f"hoisted_copy_{one.name}", one.dimensions
        each = f"for (int hoisted_p = 0; hoisted_p < {points}; ++hoisted_p)"
        each += f" for (int hoisted_v = 0; hoisted_v < {variables}; ++hoisted_v)"
        theirs, ours = (f"{name}[hoisted_p][hoisted_v]" for name in (one.name, own))
        before.append(f"{one.type} {own}[{points}][{variables}]; {each} {ours} = {theirs};")
        after.append(f"{each} {theirs} = {ours};")
    aliases = [_alias(one, f"hoisted_copy_{one.name}") for one in arrays]
    lines = ["int hoisted_is_rare = 0; {", *usual, "}" * branches, "} if (hoisted_is_rare) {"]
    return "\n".join([*lines, *before, "{", *aliases, "{", whole, "}}", *after, "}"])


@dataclass(eq=False)
class WholeElementKernel(Call):
    function: ElementFunction
    arguments: dict[str, Region]
    tables: dict[str, Buffer] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.scalars = self.function.scalars
        for one in self.function.parameters:
            if not (region := self.arguments.get(one.name)):
                continue
            shape = region.store.shape
            fits = len(one.dimensions) < 2 or one.dimensions == (shape.points, shape.variables)
            if not fits or len(region.components) > 1:
                raise NotImplementedError(
                    f"{self.function.name} takes {one.name} in another shape than its matrix has"
                )

    def follow(self, trace: Trace, scalars: dict[str, int]) -> None:
        take(trace, self.arguments.values())
        own = [one for one in self.function.parameters if one.name in self.arguments]
        written = [one.name for one in own if one.is_written]
        for piece in self.arguments[written[0]].pieces():
            buffers = {name: one.buffers(piece)[0] for name, one in self.arguments.items()}
            inputs = {one.name: trace.value(buffers[one.name]) for one in own if one.is_read}
            inputs |= {name: trace.value(table) for name, table in self.tables.items()}
            for parameter, part in self.function.hoisted.items():
                made = (
                    _sums(trace, part, inputs)
                    if isinstance(part, Sums)
                    else _minima(trace, part, inputs)
                )
                inputs[parameter.name] = made
            outputs = {name: Value(buffers[name].shape) for name in written}
            trace.add_alone(
                Elementwise(self.function, inputs, outputs, scalars, count=piece[1] - piece[0])
            )
            for name, value in outputs.items():
                trace.write(buffers[name], value)


def _sums(trace: Trace, part: Sums, arrays: Mapping[str, Value]) -> Value:
    array = arrays[part.array]
    picked = Value(array.shape._replace(variables=1))
    trace.add(plain(formulas.variable(part.variable, array.shape.variables), picked, array))
    shape = picked.shape._replace(points=len(part.matrix.entries))
    return trace.product(shape, [(part.matrix, picked)])


def _minima(trace: Trace, part: Minima, arrays: Mapping[str, Value]) -> Value:
    inputs = []
    for name, matrix in part.inputs:
        shape = arrays[name].shape._replace(points=part.points)
        inputs.append(trace.product(shape, [(matrix, arrays[name])]) if matrix else arrays[name])
    results = Value(shape._replace(variables=part.formula.parameters[0].dimensions[0]))
    least = Value(results.shape._replace(points=1))
    trace.add(plain(part.formula, results, *inputs))
    trace.add(Reduce(least, results, "min", count=shape.count))
    return least
