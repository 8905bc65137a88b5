"""A stage as a chain, in names that do not depend on its buffers, so that stages can share it."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import sumac
from sumac._pyfr import formulas
from sumac._pyfr.function import LIBRARY, Expression
from sumac._pyfr.links import Link
from sumac._pyfr.operations import (
    Elementwise,
    Gather,
    Operand,
    Pointwise,
    Product,
    Reduce,
    Scatter,
    Spread,
    Value,
    plain,
)
from sumac._pyfr.schedule import Stage
from sumac._pyfr.storage import Buffer, Coefficients, Shape

_MASKS_IN_AN_INTEGER = 31

Line = tuple[Any, ...]
"""The name of a method of `sumac.Chain`, and what it takes."""


class Masks(NamedTuple):
    """An integer for each point, with a bit for each of these sets of points."""

    shape: Shape
    sets: tuple[Link, ...]

    def buffer(self) -> Buffer:
        bits = np.zeros(self.shape.size, np.int32)
        for bit, points in enumerate(self.sets):
            bits[points.targets] |= 1 << bit
        return Buffer(self.shape, bits.reshape(self.shape.count, 1, -1))


class Table(NamedTuple):
    """Constants that are needed at different points, in one array."""

    shape: Shape
    spreads: tuple[Spread, ...]

    def buffer(self) -> Buffer:
        count, points, variables = self.shape[:3]
        values = np.zeros((count, variables, points), self.spreads[0].constant.read().dtype)
        for constant, link in self.spreads:
            elements, own = np.divmod(link.targets, points)
            starts = elements.astype(np.intp) * (variables * points) + own
            for variable, plane in enumerate(constant.read().swapaxes(0, 1)):
                values.ravel()[variable * points :][starts] = plane.ravel()[link.sources]
        return Buffer(self.shape, values)


class Statement:
    def __init__(self, stage: Stage, places: dict[Value, Buffer]) -> None:
        self.count = stage[0].count
        self.lines: list[Line] = []
        self.sizes = {"elements": self.count}
        self.arrays: dict[str, Buffer | Masks | Table] = {}
        self.maps: dict[str, tuple[Link, int]] = {}
        """Each with the number of points that it leads from."""
        self.scalars: list[int] = []
        self._places = places
        self._names: dict[object, str] = {}
        self._counts: Counter[str] = Counter()
        for one in stage:
            match one:
                case Pointwise():
                    self._pointwise(one)
                case Elementwise():
                    self._elementwise(one)
                case Product():
                    terms = tuple((a, self._name(value)) for a, value in one.terms)
                    self.lines.append(("product", self._name(one.output), terms))
                case Gather(layers=[(pool, link)]):
                    self._move("gather", one.output, pool, link, one.output.shape)
                case Scatter():
                    self._move("scatter", one.output, one.input, one.link, one.input.shape)
                case Reduce():
                    input_name = self._name(one.input)
                    self.lines.append(("reduce", self._name(one.output), input_name, one.how))

    def chain(self, dtype: np.dtype[Any]) -> sumac.Chain:
        chain = sumac.Chain(dtype=dtype, layout="preferred").library(LIBRARY)
        for method, name, *rest in self.lines:
            match method, rest:
                case "pool", [points, variables, set]:
                    chain.array(name, points, variables, set=set, layout="element_major")
                case "array" | "temporary", [points, variables, components, integers, kind]:
                    declare = chain.array if method == "array" else chain.temporary
                    declare(name, points, variables, components, set=kind, integers=integers)
                case "constant", [values]:
                    chain.constant(name, values.entries.T)
                case "map", [partial]:
                    chain.map(name, partial=partial)
                case "product", [terms]:
                    chain.product(name, [(a.entries, input_name) for a, input_name in terms])
                case _:
                    getattr(chain, method)(name, *rest)
        return chain

    def _declare(self, method: str, noun: str, *rest: object) -> str:
        name = f"{noun}{self._counts[noun]}"
        self._counts[noun] += 1
        self.lines.append((method, name, *rest))
        return name

    def _name(self, value: Value) -> str:
        buffer = self._places.get(value)
        key, shape = buffer or value, value.shape
        if key not in self._names:
            if buffer is None:
                self._names[key] = self._declare("temporary", "value", *shape[1:])
                return self._names[key]
            if shape.kind == "pool":
                name = self._declare(
                    "pool", "pool", shape.points, shape.variables, self._set(shape)
                )
            else:
                name = self._declare("array", "array", *shape[1:])
            self._names[key], self.arrays[name] = name, buffer
        return self._names[key]

    def _set(self, pool: Shape) -> str:
        """Pools of one size are in one set, so that one map can serve them all."""
        key = pool.count, pool.points
        if key not in self._names:
            self._names[key] = self._declare("set", "set")
            self.sizes[self._names[key]] = pool.count
        return self._names[key]

    def _move(self, method: str, output: Value, source: Value, link: Link, own: Shape) -> None:
        pool = output if method == "scatter" else source
        key, size = (link, own.points, self._set(pool.shape)), own.count * own.points
        if key not in self._names:
            self._names[key] = self._declare("map", "map", len(link) < size)
            self.maps[self._names[key]] = link, size
        source_name = self._name(source)
        self.lines.append((method, self._name(output), source_name, self._names[key]))

    def _mask(self, points: Link, shape: Shape, reads: list[str]) -> str:
        shape = Shape(shape.count, shape.points, 1, integers=True)
        with_room = (
            (name, one.sets)
            for name, one in self.arrays.items()
            if isinstance(one, Masks)
            and one.shape == shape
            and (points in one.sets or len(one.sets) < _MASKS_IN_AN_INTEGER)
        )
        name, sets = next(with_room, None) or (self._declare("array", "masks", *shape[1:]), ())
        masks = self.arrays[name] = Masks(shape, tuple(dict.fromkeys((*sets, points))))
        reads.append(name)
        return f"({name}[0] & {1 << masks.sets.index(points)})"

    def _table(self, spread: Spread, shape: Shape) -> str:
        shape = spread.constant.shape._replace(count=shape.count, points=shape.points)
        for name, table in self.arrays.items():
            if isinstance(table, Table) and table.shape == shape:
                if spread in table.spreads:
                    return name
                if not any(spread.link.meets(other.link) for other in table.spreads):
                    break
        else:
            name, table = self._declare("array", "table", *shape[1:]), Table(shape, ())
        self.arrays[name] = Table(shape, (*table.spreads, spread))
        return name

    def _operand(self, operand: Operand, shape: Shape, reads: list[str]) -> Expression:
        choices = []
        for source, where in operand:
            if isinstance(source, Value):
                name = self._name(source)
            elif isinstance(source, Coefficients):
                if source not in self._names:
                    self._names[source] = self._declare("constant", "constant", source)
                name = self._names[source]
            else:
                name = self._table(source, shape)
            reads.append(name)
            value = _subscripted(name, source.shape if isinstance(source, Value) else None)
            choices.append((value, where and self._mask(where, shape, reads)))

        def expression(index: int) -> str:
            text = "0"
            for value, mask in reversed(choices):
                text = f"{mask} ? {value(index)} : {text}" if mask else value(index)
            return text

        return expression

    def _scalar(self, place: int) -> str:
        self.scalars.append(place)
        return self._declare("scalar", "scalar")

    def _elementwise(self, one: Elementwise) -> None:
        for old, new in one.updates():
            if self._places[old] is not self._places[new]:
                self._pointwise(plain(formulas.copy(old.shape.variables), new, old))
        arrays = {name: self._name(value) for name, value in (one.inputs | one.outputs).items()}
        scalars = {name: self._scalar(place) for name, place in one.scalars.items()}
        reads, writes = (tuple(map(arrays.get, names)) for names in (one.inputs, one.outputs))
        source = one.function.source(arrays, scalars)
        self.lines.append(("elementwise", one.function.name, reads, writes, source))

    def _pointwise(self, one: Pointwise) -> None:
        shape, function = one.writes()[0].shape, one.function
        reads: list[str] = []
        inputs = {
            slot: self._operand(operand, shape, reads) for slot, operand in one.inputs.items()
        }
        condition = self._mask(one.where, shape, reads) if one.where else "1"
        outputs = {
            slot: _subscripted(self._name(value), value.shape)
            for slot, value in one.outputs.items()
        }
        scalars = {
            name: self._scalar(place)
            for name, place in one.scalars.items()
            if any(name in function.effects[slot].scalars for slot in one.outputs)
        }
        writes = tuple(map(self._name, one.writes()))
        source = function.source(inputs, outputs, scalars, condition)
        self.lines.append(("pointwise", function.name, tuple(reads), writes, source))


def _subscripted(name: str, shape: Shape | None) -> Callable[[int], str]:
    if shape is None or shape.components == 1:
        return f"{name}[{{}}]".format
    return lambda index: "{}[{}][{}]".format(name, *divmod(index, shape.variables))
