"""What a recording becomes: operations on values, each of which is written once.

An operation's level counts how often all elements must wait for each other before it can run.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, TypeAlias

from sumac._pyfr.function import Function, Slot
from sumac._pyfr.links import Link
from sumac._pyfr.storage import Array, Buffer, Coefficients, Shape


@dataclass(eq=False)
class Value:
    shape: Shape
    home: Buffer | None = None
    """Where it is before the recording runs, if no operation makes it."""
    maker: "Operation | None" = None
    level: int = 0
    is_due: bool = False
    """Whether it must be made at its level, and not when an operation needs it."""


class Layer(NamedTuple):
    """Some points of an array, which are points of a value."""

    value: Value
    link: Link


Mosaic: TypeAlias = tuple[Layer, ...]
"""An array that is nowhere in memory. Its layers have no target in common."""


class Spread(NamedTuple):
    """A constant, as it is seen through a link."""

    constant: Buffer
    link: Link


class Choice(NamedTuple):
    source: Value | Spread | Coefficients
    where: Link | None = None


Operand: TypeAlias = tuple[Choice, ...]
"""At each point the first choice that applies there, or else zeros."""


@dataclass(eq=False, kw_only=True)
class Operation:
    count: int
    """Of the elements that it goes through."""
    level: int = 0

    def reads(self) -> list[Value]:
        raise NotImplementedError

    def writes(self) -> list[Value]:
        raise NotImplementedError


@dataclass(eq=False)
class Pointwise(Operation):
    function: Function
    inputs: dict[Slot, Operand]
    outputs: dict[Slot, Value]
    scalars: dict[str, int] = field(default_factory=dict)
    """The place of each among those of the recording."""
    where: Link | None = None
    """The points at which it runs, if not all."""

    def reads(self) -> list[Value]:
        sources = (choice.source for operand in self.inputs.values() for choice in operand)
        return [source for source in sources if isinstance(source, Value)]

    def writes(self) -> list[Value]:
        return list(self.outputs.values())


@dataclass(eq=False)
class WithOneOutput(Operation):
    output: Value

    def writes(self) -> list[Value]:
        return [self.output]


@dataclass(eq=False)
class Product(WithOneOutput):
    terms: list[tuple[Coefficients, Value]]

    def reads(self) -> list[Value]:
        return [value for _, value in self.terms]


@dataclass(eq=False)
class Reduce(WithOneOutput):
    input: Value
    how: Literal["sum", "min", "max"]

    def reads(self) -> list[Value]:
        return [self.input]


@dataclass(eq=False)
class Gather(WithOneOutput):
    """It gives zeros at points that no layer has."""

    layers: Mosaic

    def reads(self) -> list[Value]:
        return [layer.value for layer in self.layers]


@dataclass(eq=False)
class Scatter(WithOneOutput):
    """Several write the same pool. The link leads from the input's points to the pool's."""

    input: Value
    link: Link

    def reads(self) -> list[Value]:
        return [self.input]


class WholeBody(Protocol):
    name: str

    def source(self, arrays: Mapping[str, str], scalars: Mapping[str, str]) -> str:
        """As an elementwise step, given the chain's names for its own."""


@dataclass(eq=False)
class Elementwise(Operation):
    """Has a kernel to itself. What it writes is of the next level, and starts as the input of the
    same name if there is one."""

    function: WholeBody
    inputs: dict[str, Value]
    outputs: dict[str, Value]
    scalars: dict[str, int]

    def reads(self) -> list[Value]:
        return list(self.inputs.values())

    def writes(self) -> list[Value]:
        return list(self.outputs.values())

    def updates(self) -> list[tuple[Value, Value]]:
        """Each such input, and its output."""
        return [
            (self.inputs[name], new) for name, new in self.outputs.items() if name in self.inputs
        ]


class Messages(Protocol):
    """An array for each component of what is sent, and of what is received."""

    def outgoing(self) -> list[Array]: ...

    def start(self) -> None: ...

    def finish(self) -> list[Array]: ...


@dataclass(eq=False)
class Exchange(Operation):
    """Runs on the host. What it receives is of the next level."""

    sent: list[Value]
    received: list[Value]
    messages: Messages

    def reads(self) -> list[Value]:
        return self.sent

    def writes(self) -> list[Value]:
        return self.received


def users_of(operations: list[Operation]) -> dict[Value, list[Operation]]:
    users: dict[Value, list[Operation]] = {v: [] for one in operations for v in one.writes()}
    for one in operations:
        for value in dict.fromkeys(one.reads()):
            users.setdefault(value, []).append(one)
    return users


def plain(function: Function, output: Value, *inputs: Value | Operand) -> Pointwise:
    """A formula, whose first parameter is its output and no input."""
    first, *others = function.slots
    operands = [(Choice(one),) if isinstance(one, Value) else one for one in inputs]
    return Pointwise(
        function,
        dict(zip(others, operands, strict=True)),
        {first: output},
        count=output.shape.count,
    )
