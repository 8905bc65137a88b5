"""Follows a recording, and knows at each moment which values every buffer would hold.

Copies and views move no data here: they leave a mosaic. Only an operation that needs one as an
operand takes its layers, from its own element where it can, and else by a gather.
"""

from collections.abc import Mapping
from functools import cache, reduce
from typing import TypeVar

import numpy as np

from sumac._pyfr import formulas
from sumac._pyfr.links import Link
from sumac._pyfr.operations import (
    Choice,
    Gather,
    Layer,
    Mosaic,
    Operand,
    Operation,
    Product,
    Spread,
    Value,
    plain,
)
from sumac._pyfr.storage import Buffer, Coefficients, PointList, Shape

Key = TypeVar("Key")


def seen_through(link: Link, mosaic: Mosaic) -> Mosaic:
    layers = (Layer(value, link.then(onward)) for value, onward in mosaic)
    return tuple(layer for layer in layers if len(layer.link))


def points_of(mosaic: Mosaic) -> Link:
    return reduce(Link.joined, (layer.link.domain() for layer in mosaic))


def _pattern(layer: Layer, shape: Shape) -> tuple[int, ...] | None:
    source = layer.value.shape
    if source.count != shape.count:
        return None
    pattern: tuple[int, ...] | None = layer.link.within_elements(shape.points, source.points)
    return pattern


def is_remote(layer: Layer, shape: Shape) -> bool:
    """Whether elements of this shape need a gather for it."""
    home = layer.value.home
    return not (home and home.is_constant) and _pattern(layer, shape) is None


def _by_value(mosaic: Mosaic) -> Mosaic:
    links: dict[Value, Link] = {}
    for value, link in mosaic:
        links[value] = links[value].joined(link) if value in links else link
    return tuple(Layer(*layer) for layer in links.items())


@cache
def selection(rows: tuple[int, ...], columns: int) -> Coefficients:
    """The matrix that picks these columns, and gives 0 for -1."""
    return Coefficients(np.equal.outer(rows, np.arange(columns)))


class Trace:
    def __init__(self, hosts_interfaces: bool) -> None:
        self.hosts_interfaces = hosts_interfaces
        self.operations: list[Operation] = []
        self.contents: dict[Buffer, Value | Mosaic] = {}
        """Of the buffers that have been written."""
        self.unread: set[Buffer] = set()
        """Those that no kernel has taken since."""
        self.exchange_level = 0
        self._initial: dict[Buffer, Value] = {}
        self._made: dict[object, Value] = {}
        self._gathers: list[tuple[Value, dict[Value, Link]]] = []

    def add(self, operation: Operation, least_level: int = 0) -> None:
        operation.level = max([least_level, *(value.level for value in operation.reads())])
        for value in operation.writes():
            value.maker, value.level = operation, operation.level
        self.operations.append(operation)

    def add_alone(self, operation: Operation, least_level: int = 0) -> None:
        """For one that is a stage to itself, between two levels."""
        self.add(operation, least_level)
        for value in operation.reads():
            value.is_due = True
        for value in operation.writes():
            value.level += 1

    def content(self, buffer: Buffer) -> Value | Mosaic:
        if buffer in self.contents:
            return self.contents[buffer]
        return self._initial.setdefault(buffer, Value(buffer.shape, home=buffer))

    def write(self, buffer: Buffer, content: Value | Mosaic) -> None:
        self.contents[buffer] = content
        self.unread.add(buffer)

    def mosaic(self, buffer: Buffer) -> Mosaic:
        content = self.content(buffer)
        return (Layer(content, buffer.all_points()),) if isinstance(content, Value) else content

    def value(self, buffer: Buffer) -> Value:
        content = self.content(buffer)
        return content if isinstance(content, Value) else self.assembled(content, buffer.shape)

    def read_view(self, view: PointList, component: int) -> Mosaic:
        layers: Mosaic = ()
        for buffer, link in view.targets(component):
            content = self.content(buffer)
            if isinstance(content, Value):
                layers += (Layer(content, link),)
            else:
                layers += seen_through(link, content)
        return layers

    def write_view(self, view: PointList, component: int, mosaic: Mosaic) -> None:
        for buffer, link in view.targets(component):
            self.overlay(buffer, link, mosaic)

    def overlay(self, buffer: Buffer, link: Link, mosaic: Mosaic) -> None:
        """Writes the points of a mosaic to those of the buffer that the link leads to."""
        kept = (Layer(value, old.without(link.inverse())) for value, old in self.mosaic(buffer))
        new = seen_through(link.inverse(), mosaic)
        self.write(buffer, (*(layer for layer in kept if len(layer.link)), *new))

    def product(self, shape: Shape, terms: list[tuple[Coefficients, Value]]) -> Value:
        key = shape, *terms
        if key not in self._made:
            output = self._made[key] = Value(shape)
            self.add(Product(output, terms, count=shape.count))
        return self._made[key]

    def operands(self, mosaics: Mapping[Key, Mosaic], shape: Shape) -> dict[Key, Operand]:
        """For one operation on the elements and points of this shape. Its operands share a gather
        if they need it at different points."""
        local = {key: self._local(mosaic, shape) for key, mosaic in mosaics.items()}
        remote = {
            key: tuple(layer for layer in mosaic if is_remote(layer, shape))
            for key, mosaic in mosaics.items()
        }
        groups: list[list[Key]] = []
        for key in (key for key, mosaic in remote.items() if mosaic):
            for group in groups:
                if all(self._can_share(remote[key], remote[other]) for other in group):
                    group.append(key)
                    break
            else:
                groups.append([key])
        for group in groups:
            wanted = sum((remote[key] for key in group), ())
            gathered = self._gathered_among_more(wanted, shape) or self._gathered(wanted, shape)
            for key in group:
                local[key] += (Choice(gathered),)
        return {key: (*choices[:-1], Choice(choices[-1].source)) for key, choices in local.items()}

    def assembled(self, mosaic: Mosaic, shape: Shape) -> Value:
        return self._selected(self.operands({0: mosaic}, shape)[0], shape)

    def addends(self, buffer: Buffer) -> tuple[Value | None, Value | None]:
        """Its content as what each element has itself, plus what it takes from others."""
        content, shape = self.content(buffer), buffer.shape
        if isinstance(content, Value):
            return content, None
        local = self._local(content, shape)
        remote = tuple(layer for layer in content if is_remote(layer, shape))
        return (
            self._selected(local, shape) if local else None,
            self._gathered(remote, shape) if remote else None,
        )

    @staticmethod
    def _can_share(one: Mosaic, other: Mosaic) -> bool:
        related = not {layer.value for layer in one}.isdisjoint(layer.value for layer in other)
        return related and not points_of(one).meets(points_of(other))

    def _local(self, mosaic: Mosaic, shape: Shape) -> Operand:
        links: dict[tuple[Value, tuple[int, ...] | None], Link] = {}
        for layer in (layer for layer in mosaic if not is_remote(layer, shape)):
            pattern = _pattern(layer, shape)
            has_points = layer.value.shape.points == shape.points
            if pattern and has_points and all(p in (i, -1) for i, p in enumerate(pattern)):
                pattern = ()
            key = layer.value, pattern
            links[key] = links[key].joined(layer.link) if key in links else layer.link

        choices = []
        for (value, pattern), link in links.items():
            source: Value | Spread = value
            if pattern is None:
                assert value.home
                source = Spread(value.home, link)
            elif pattern and value.shape.points > 1:
                picked = selection(pattern, value.shape.points)
                source = self.product(value.shape._replace(points=shape.points), [(picked, value)])
            is_everywhere = len(link) == shape.count * shape.points
            choices.append(Choice(source, None if is_everywhere else link.domain()))
        return tuple(choices)

    def _selected(self, operand: Operand, shape: Shape) -> Value:
        source, where = operand[0]
        if isinstance(source, Value) and where is None and source.shape == shape:
            return source
        if (shape, operand) not in self._made:
            output = self._made[shape, operand] = Value(shape)
            self.add(plain(formulas.copy(shape.variables), output, operand))
        return self._made[shape, operand]

    def _gathered_among_more(self, mosaic: Mosaic, shape: Shape) -> Value | None:
        for output, links in reversed(self._gathers):
            if output.shape[:2] == shape[:2] and all(
                value in links and links[value].joined(link) is links[value]
                for value, link in mosaic
            ):
                return output
        return None

    def _gathered(self, mosaic: Mosaic, shape: Shape) -> Value:
        layers = _by_value(mosaic)
        shape = shape._replace(variables=layers[0].value.shape.variables)
        key = shape, frozenset(layers)
        if key not in self._made:
            output = self._made[key] = Value(shape)
            level = 1 + max(layer.value.level for layer in layers)
            self.add(Gather(output, layers, count=shape.count), level)
            self._gathers.append((output, dict(layers)))
        return self._made[key]
