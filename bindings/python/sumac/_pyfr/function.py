"""The body of a pointwise kernel: its text as a step, and what it reads and writes."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

import sumac

LIBRARY = "typedef real fpdtype_t; typedef int ixdtype_t;"
_MAX_VALUES_AT_A_POINT = 1024
_REAL_LITERAL = re.compile(r"(?<![\w.])(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][+-]?\d+)?(?![\w.])")

Expression: TypeAlias = Callable[[int], str]
"""The text for each value of a slot."""


def in_single_precision(body: str) -> str:
    return _REAL_LITERAL.sub(r"\g<0>f", body)


def constant(type: str, name: str, dimensions: Iterable[int], values: ArrayLike) -> str:
    entries = ", ".join(map(repr, np.ravel(values).tolist()))
    return f"static const {type} {name}{''.join(f'[{n}]' for n in dimensions)} = {{{entries}}};"


class Slot(NamedTuple):
    """The consecutive values of a parameter that one array of a chain holds."""

    parameter: str
    index: int  # type: ignore[assignment]
    first: int
    size: int


@dataclass(frozen=True)
class Parameter:
    name: str
    dimensions: tuple[int, ...] = ()
    is_written: bool = False
    extent: Literal["point", "element", "row"] = "point"
    """Whether its values are those at the point, all of the element, or the point's in any."""
    type: str = "fpdtype_t"
    takes_minimum: bool = False
    """Whether what is written only lowers what is there, at points that may coincide."""
    is_read: bool = True
    """If not, the kernel promises to use nothing that was there."""

    def declaration(self) -> str:
        return f"{self.type} {self.name}{''.join(f'[{n}]' for n in self.dimensions)};"

    @cached_property
    def slots(self) -> list[Slot]:
        total = math.prod(self.dimensions)
        row = self.dimensions[1] if len(self.dimensions) == 2 else 1
        if self.extent == "element":
            size = _MAX_VALUES_AT_A_POINT // row * row
        else:
            size = row if len(self.dimensions) == 2 else total
        return [
            Slot(self.name, index, first, min(size, total - first))
            for index, first in enumerate(range(0, total, size))
        ]

    def value(self, index: int) -> str:
        places = divmod(index, self.dimensions[1]) if len(self.dimensions) == 2 else [index]
        return self.name + "".join(f"[{place}]" for place in places[: len(self.dimensions)])


class Effect(NamedTuple):
    inputs: frozenset[Slot]
    scalars: frozenset[str]
    copy_of: Slot | None


@dataclass(frozen=True)
class Function:
    name: str
    parameters: tuple[Parameter, ...]
    scalars: tuple[str, ...]
    body: str

    @cached_property
    def slots(self) -> dict[Slot, Parameter]:
        return {slot: one for one in self.parameters for slot in one.slots}

    def source(
        self,
        reads: Mapping[Slot, Expression],
        writes: Mapping[Slot, Expression],
        scalars: Mapping[str, str],
        condition: str = "1",
    ) -> str:
        """The body between copies in and out of its parameters, which the compiler sees through."""
        lines = [f"const real {name} = {scalars.get(name, 0)};" for name in self.scalars]
        lines += [one.declaration() for one in self.parameters]
        for slot, read in reads.items():
            value = self.slots[slot].value
            lines += [f"{value(slot.first + i)} = {read(i)};" for i in range(slot.size)]
        lines.append(f"{{\n{self.body}\n}}")
        for slot, write in writes.items():
            value = self.slots[slot].value
            lines += [f"{write(i)} = {value(slot.first + i)};" for i in range(slot.size)]
        return f"if ({condition}) {{ {' '.join(lines)} }}"

    @cached_property
    def effects(self) -> dict[Slot, Effect]:
        """For each slot that the body changes, whatever its parameter says that it may."""
        arrays = {f"array{number}": slot for number, slot in enumerate(self.slots)}
        scalars = {f"scalar{number}": name for number, name in enumerate(self.scalars)}
        written = [name for name, slot in arrays.items() if self.slots[slot].is_written]
        chain = sumac.Chain().library(LIBRARY)
        for name, slot in arrays.items():
            chain.array(name, 1, slot.size, integers="int" in self.slots[slot].type)
        for name in scalars:
            chain.scalar(name)
        values = {slot: f"{name}[{{}}]".format for name, slot in arrays.items()}
        source = self.source(
            values,
            {arrays[name]: values[arrays[name]] for name in written},
            {own: name for name, own in scalars.items()},
        )
        effects = chain.pointwise(self.name, arrays, written, source).effects_of(self.name)
        return {
            arrays[name]: Effect(
                frozenset(arrays[one] for one in effect.inputs if one in arrays),
                frozenset(scalars[one] for one in effect.inputs if one in scalars),
                arrays.get(effect.copy_of or ""),
            )
            for name, effect in effects.items()
            if effect.copy_of != name
        }

    def inputs_of(self, outputs: "Mapping[Slot, object] | list[Slot]") -> list[Slot]:
        needed = frozenset[Slot]().union(*(self.effects[slot].inputs for slot in outputs))
        return [slot for slot in self.slots if slot in needed]
