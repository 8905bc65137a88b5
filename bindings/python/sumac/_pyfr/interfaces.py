"""Kernels that work through views, and where each of them runs.

An output that is a copy of an input needs no operation. For the others, a side is a view that the
kernel writes. An element can host the kernel for that side, at its own points, if it then gathers
no more values than it would have to gather results. If all sides can, each computes its own
results. If one can, it computes them all. Else the kernel runs on the points of the interface.
"""

from dataclasses import dataclass
from functools import reduce

from sumac._pyfr import formulas
from sumac._pyfr.calls import Call, flattened, take
from sumac._pyfr.function import Function, Slot
from sumac._pyfr.links import Link
from sumac._pyfr.operations import Layer, Mosaic, Pointwise, Reduce, Value, plain
from sumac._pyfr.storage import Buffer, PointList, Region, Shape
from sumac._pyfr.trace import Trace, is_remote, seen_through

_MAX_LAYERS = 12
"""Of a buffer whose elements host a further kernel. Each is a branch in their code."""


@dataclass(eq=False)
class InterfaceKernel(Call):
    function: Function
    arguments: dict[str, Region | PointList]
    count: int

    def __post_init__(self) -> None:
        self.scalars = self.function.scalars
        self._own_points = Buffer(Shape(self.count, 1, 1))

    def follow(self, trace: Trace, scalars: dict[str, int]) -> None:
        function = self.function
        take(trace, self.arguments.values())
        inputs = {slot: self._read(trace, slot) for slot in function.inputs_of(function.effects)}
        results = {
            slot: inputs[effect.copy_of]
            for slot, effect in function.effects.items()
            if effect.copy_of
        }
        if computed := [slot for slot in function.effects if slot not in results]:
            inputs = {slot: inputs[slot] for slot in function.inputs_of(computed)}
            if sides := self._hosting_sides(trace, inputs, computed):
                results |= self._in_elements(trace, inputs, sides, scalars)
            else:
                results |= self._apart(trace, inputs, computed, scalars)
        for slot, mosaic in results.items():
            self._write(trace, slot, mosaic)

    def _read(self, trace: Trace, slot: Slot) -> Mosaic:
        argument = self.arguments[slot.parameter]
        if isinstance(argument, PointList):
            return trace.read_view(argument, slot.index)
        if argument.store.is_constant:
            ends = argument.start, argument.stop
            return trace.mosaic(argument.store.flattened(slot.first, slot.size, *ends))
        buffers = argument.buffers((0, self.count))
        if self.function.slots[slot].extent == "point":
            return trace.mosaic(buffers[slot.index])
        return (Layer(flattened(trace, buffers[0], slot), self._own_points.all_points()),)

    def _write(self, trace: Trace, slot: Slot, mosaic: Mosaic) -> None:
        argument, parameter = self.arguments[slot.parameter], self.function.slots[slot]
        if isinstance(argument, Region):
            if parameter.extent != "point":
                raise NotImplementedError(
                    f"{self.function.name} has views, and also writes the matrix {parameter.name}"
                )
            trace.write(argument.buffers((0, self.count))[slot.index], mosaic)
        elif parameter.takes_minimum:
            for buffer, link in argument.targets(slot.index):
                _lower(trace, buffer, link, mosaic)
        else:
            trace.write_view(argument, slot.index, mosaic)

    def _apart(
        self, trace: Trace, inputs: dict[Slot, Mosaic], slots: list[Slot], scalars: dict[str, int]
    ) -> dict[Slot, Mosaic]:
        operands = trace.operands(inputs, self._own_points.shape)
        outputs = {slot: Value(Shape(self.count, 1, slot.size)) for slot in slots}
        trace.add(Pointwise(self.function, operands, outputs, scalars, count=self.count))
        everywhere = self._own_points.all_points()
        return {slot: (Layer(value, everywhere),) for slot, value in outputs.items()}

    def _hosting_sides(
        self, trace: Trace, inputs: dict[Slot, Mosaic], slots: list[Slot]
    ) -> dict[PointList, list[Slot]]:
        """The sides that host the kernel, and the outputs that each computes."""
        regions = [one for one in self.arguments.values() if isinstance(one, Region)]
        if (
            not trace.hosts_interfaces
            or not all(one.store.is_constant for one in regions)
            or any(self.function.slots[slot].takes_minimum for slot in slots)
        ):
            return {}
        sides: dict[PointList, list[Slot]] = {}
        for slot in slots:
            view = self.arguments[slot.parameter]
            assert isinstance(view, PointList)
            sides.setdefault(view, []).append(slot)

        def can_host(view: PointList) -> bool:
            for buffer, link in view.targets(0):
                gathered = sum(
                    slot.size
                    for slot, mosaic in inputs.items()
                    if any(is_remote(x, buffer.shape) for x in seen_through(link.inverse(), mosaic))
                )
                written = sum(slot.size for slot in sides[view])
                if gathered > written or len(trace.mosaic(buffer)) >= _MAX_LAYERS:
                    return False
            return True

        able = [view for view in sides if can_host(view)]
        return sides if len(able) == len(sides) else {view: slots for view in able[:1]}

    def _in_elements(
        self,
        trace: Trace,
        inputs: dict[Slot, Mosaic],
        sides: dict[PointList, list[Slot]],
        scalars: dict[str, int],
    ) -> dict[Slot, Mosaic]:
        hosts: dict[Buffer, list[tuple[Link, list[Slot]]]] = {}
        for view, slots in sides.items():
            for buffer, link in view.targets(0):
                hosts.setdefault(buffer, []).append((link, slots))

        results: dict[Slot, Mosaic] = {}
        for buffer, guests in hosts.items():
            shape, places = buffer.shape, [link.inverse() for link, _ in guests]
            mosaics = {
                slot: sum((seen_through(place, mosaic) for place in places), ())
                for slot, mosaic in inputs.items()
            }
            outputs: dict[Slot, Value] = {}
            for link, slots in guests:
                for slot in slots:
                    value = outputs.setdefault(slot, Value(shape._replace(variables=slot.size)))
                    results[slot] = (*results.get(slot, ()), Layer(value, link))
            points = reduce(Link.joined, (place.domain() for place in places))
            where = points if len(points) < shape.count * shape.points else None
            operands = trace.operands(mosaics, shape)
            trace.add(
                Pointwise(self.function, operands, outputs, scalars, where, count=shape.count)
            )
        return results


def _lower(trace: Trace, buffer: Buffer, link: Link, mosaic: Mosaic) -> None:
    """Lowers each point of the buffer to the least of the values that the link brings to it."""
    to_buffer, to_view = link.grouped()
    shape = Shape(len(to_buffer), 1, buffer.shape.variables)
    members = shape._replace(points=len(to_view) // len(to_buffer))
    offered, least = trace.assembled(seen_through(to_view, mosaic), members), Value(shape)
    trace.add(Reduce(least, offered, "min", count=shape.count))
    before, after = (
        trace.assembled(seen_through(to_buffer, trace.mosaic(buffer)), shape),
        Value(shape),
    )
    trace.add(plain(formulas.minimum(shape.variables), after, before, least))
    trace.overlay(buffer, to_buffer, (Layer(after, to_buffer.domain()),))
