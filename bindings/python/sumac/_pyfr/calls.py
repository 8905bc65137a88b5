"""The kernels that work on each element alone, and the exchanges, as a trace follows them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from sumac._pyfr import formulas
from sumac._pyfr.function import Function, Slot
from sumac._pyfr.operations import (
    Choice,
    Exchange,
    Messages,
    Operand,
    Pointwise,
    Reduce,
    Value,
    plain,
)
from sumac._pyfr.storage import Buffer, Coefficients, PointList, Region, Shape
from sumac._pyfr.trace import Trace, selection


class Call:
    """Something that PyFR runs. It compares by identity, and never changes."""

    scalars: tuple[str, ...] = ()
    """The names of the values that come with each run."""

    def follow(self, trace: Trace, scalars: dict[str, int]) -> None:
        """Adds its operations, given the places of its scalars in the recording."""
        raise NotImplementedError


def take(trace: Trace, arguments: Iterable[Region | PointList]) -> None:
    """Notes that a kernel was given these, whatever it makes of them."""
    for one in arguments:
        if isinstance(one, PointList):
            trace.unread.difference_update(one.buffers())
        elif not one.store.is_constant:
            for piece in one.pieces():
                trace.unread.difference_update(one.buffers(piece))


@dataclass(eq=False)
class Multiply(Call):
    blocks: list[list[Coefficients]]
    """For each component of the output, and each of the input."""
    input: Region
    output: Region
    beta: float

    def follow(self, trace: Trace, scalars: dict[str, int]) -> None:
        take(trace, [self.input])
        for piece in self.output.pieces():
            # What an element has itself is a term apart, which need not wait for other elements.
            parts = list(zip(*map(trace.addends, self.input.buffers(piece)), strict=True))
            for blocks, buffer in zip(self.blocks, self.output.buffers(piece), strict=True):
                total, factor = trace.value(buffer) if self.beta else None, self.beta
                for part in parts:
                    terms = [(a, value) for a, value in zip(blocks, part, strict=True) if value]
                    if not terms:
                        continue
                    addend = trace.product(buffer.shape, terms)
                    if total:
                        add = formulas.add(buffer.shape.variables, factor)
                        earlier, total = total, Value(buffer.shape)
                        trace.add(plain(add, total, earlier, addend))
                    total, factor = total or addend, 1.0
                assert total
                trace.write(buffer, total)


@dataclass(eq=False)
class Copy(Call):
    output: Region
    input: Region

    def follow(self, trace: Trace, scalars: dict[str, int]) -> None:
        take(trace, [self.input])
        for piece in self.output.pieces():
            for to, source in zip(
                self.output.buffers(piece), self.input.buffers(piece), strict=True
            ):
                trace.write(to, trace.content(source))


@dataclass(eq=False)
class ElementKernel(Call):
    """A function at each point of each element."""

    function: Function
    arguments: dict[str, Region]
    points: int

    def __post_init__(self) -> None:
        self.scalars = self.function.scalars
        for one in self.function.parameters:
            if one.is_written and one.extent != "point":
                raise NotImplementedError(f"all points of {self.function.name} write {one.name}")

    def follow(self, trace: Trace, scalars: dict[str, int]) -> None:
        take(trace, self.arguments.values())
        written = [one for one in self.function.parameters if one.is_written]
        for piece in self.arguments[written[0].name].pieces():
            outputs = self._apply(trace, piece, scalars)
            for slot, value in outputs.items():
                trace.write(self.arguments[slot.parameter].buffers(piece)[slot.index], value)

    def _apply(
        self, trace: Trace, piece: tuple[int, int], scalars: dict[str, int]
    ) -> dict[Slot, Value]:
        function, count = self.function, piece[1] - piece[0]
        inputs: dict[Slot, Operand] = {
            slot: (Choice(self._read(trace, slot, piece)),)
            for slot in function.inputs_of(function.effects)
        }
        outputs = {slot: Value(Shape(count, self.points, slot.size)) for slot in function.effects}
        trace.add(Pointwise(function, inputs, outputs, scalars, count=count))
        return outputs

    def _read(self, trace: Trace, slot: Slot, piece: tuple[int, int]) -> Value | Coefficients:
        region, parameter = self.arguments[slot.parameter], self.function.slots[slot]
        if parameter.extent == "row":
            return region.store.blocks(1.0, self.points, slot.size)[0][0]
        if parameter.extent == "point":
            return trace.value(region.buffers(piece)[slot.index])
        if region.store.is_constant:
            start, stop = (region.start + end for end in piece)
            return trace.value(region.store.flattened(slot.first, slot.size, start, stop))
        return flattened(trace, region.buffers(piece)[0], slot)


def flattened(trace: Trace, buffer: Buffer, slot: Slot) -> Value:
    """The points that a slot has of a whole element, as the components of one point."""
    value, shape = trace.value(buffer), buffer.shape
    if shape.points == 1:
        return value
    rows = range(slot.first // shape.variables, (slot.first + slot.size) // shape.variables)
    picked = selection(tuple(rows), shape.points)
    return trace.product(shape._replace(points=1, components=len(rows)), [(picked, value)])


@dataclass(eq=False)
class Norm(Call):
    """The sum or the maximum of a formula, for each variable."""

    function: Function
    inputs: list[Region]
    how: Literal["sum", "max"]

    def __post_init__(self) -> None:
        self.scalars = self.function.scalars

    @cached_property
    def results(self) -> dict[tuple[int, int], Buffer]:
        shape = Shape(1, 1, self.inputs[0].store.shape.variables, kind="global")
        return {piece: Buffer(shape) for piece in self.inputs[0].pieces()}

    def follow(self, trace: Trace, scalars: dict[str, int]) -> None:
        for piece, result in self.results.items():
            inputs = [trace.value(one.buffers(piece)[0]) for one in self.inputs]
            terms, total = Value(inputs[0].shape), Value(result.shape)
            formula = plain(self.function, terms, *inputs)
            formula.scalars = scalars
            trace.add(formula)
            trace.add(Reduce(total, terms, self.how, count=formula.count))
            trace.write(result, total)


@dataclass(eq=False)
class Pack(Call):
    output: Region
    view: PointList

    def follow(self, trace: Trace, scalars: dict[str, int]) -> None:
        take(trace, [self.view])
        for component, buffer in enumerate(self.output.buffers((0, self.view.count))):
            trace.write(buffer, trace.read_view(self.view, component))


@dataclass(eq=False)
class Communicate(Call):
    """Messages to and from other ranks. All ranks run theirs in the order of the recording."""

    sent: list[Region]
    received: list[Region]
    messages: Messages

    def follow(self, trace: Trace, scalars: dict[str, int]) -> None:
        take(trace, self.sent)
        sources, targets = (
            [buffer for one in regions for buffer in one.buffers((0, one.stop))]
            for regions in (self.sent, self.received)
        )
        sent, received = [*map(trace.value, sources)], [Value(one.shape) for one in targets]
        exchange = Exchange(sent, received, self.messages, count=0)
        trace.add_alone(exchange, trace.exchange_level)
        trace.exchange_level = exchange.level
        for buffer, value in zip(targets, received, strict=True):
            trace.write(buffer, value)
