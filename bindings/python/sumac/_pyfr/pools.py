"""How values pass between elements: through pools, which hold only the points that are gathered.

Values that one gather takes share a pool. So each gather and each scatter has one map, however many
types of element, boundaries and ranks there are.
"""

from functools import reduce

import numpy as np

from sumac._pyfr.links import Link, remembered
from sumac._pyfr.operations import Gather, Layer, Operation, Product, Scatter, Value, users_of
from sumac._pyfr.storage import Shape

_LEAST_RUN, _USUAL_RUN = 6, 32


class Pools:
    def __init__(self, has_threads: bool) -> None:
        self._has_threads = has_threads

    def route(self, operations: list[Operation]) -> list[Operation]:
        """The operations with a scatter after each value that is gathered, from its pool."""
        gathers = [one for one in operations if isinstance(one, Gather)]
        wanted: dict[Value, Link] = {}
        groups: dict[Value, dict[Value, None]] = {}
        for gather in gathers:
            for value, link in gather.layers:
                wanted[value] = wanted.get(value, link.image()).joined(link.image())
            group = {v: None for layer in gather.layers for v in groups.get(layer[0], [layer[0]])}
            groups |= dict.fromkeys(group, group)

        scatters: dict[Value, Scatter] = {}
        asked: list[Gather] = []
        gave: set[Link] = set()
        for group in {id(group): group for group in groups.values()}.values():
            points = {value: wanted[value] for value in group}
            answer = self._answer(points, asked) if gave.isdisjoint(points.values()) else None
            shape, links = answer or self._in_order(points)
            pool = Value(shape._replace(variables=next(iter(group)).shape.variables))
            for value, link in links.items():
                scatters[value] = Scatter(
                    pool, value, link, count=value.shape.count, level=value.level
                )
            own = [gather for gather in gathers if gather.layers[0].value in group]
            for gather in own:
                parts = (link.then(links[value]) for value, link in gather.layers)
                gather.layers = (Layer(pool, reduce(Link.joined, parts)),)
            asked, gave = [] if answer else own, set(points.values())

        users = users_of(operations)
        routed: list[Operation] = [one for value, one in scatters.items() if not value.maker]
        for one in operations:
            routed.append(one)
            for scatter in (scatters[value] for value in one.writes() if value in scatters):
                # The element's own use may come in a later kernel, which can repeat the product.
                if isinstance(one, Product) and users[one.output]:
                    twin = scatter.input = Value(one.output.shape, level=one.level)
                    twin.maker = Product(twin, one.terms, count=one.count, level=one.level)
                    routed.append(twin.maker)
                routed.append(scatter)
        return routed

    def _in_order(self, points: dict[Value, Link]) -> tuple[Shape, dict[Value, Link]]:
        """A pool that has these points of each value one after the other."""
        largest = max(points, key=lambda value: len(points[value]))
        run, first, links = self._run(points[largest], largest.shape.points), 0, {}
        for value, own in points.items():
            links[value] = own.numbered(first * run)
            first += -(-len(own) // run)
        return Shape(first, run, 1, kind="pool"), links

    def _answer(
        self, points: dict[Value, Link], asked: list[Gather]
    ) -> tuple[Shape, dict[Value, Link]] | None:
        """If just the points that took from the last pool now give, each gives to the place that it
        took from. Then one map serves both ways, in the kernels of either side."""
        if not self._has_threads or len(points) != len(asked):
            return None
        taken = {(one.output.shape[:2], one.layers[0].link.domain()): one for one in asked}
        gathers = [taken.pop((value.shape[:2], own), None) for value, own in points.items()]
        links = {v: one.layers[0].link for v, one in zip(points, gathers, strict=True) if one}
        if taken or len(links) < len(points):
            return None
        places = reduce(Link.joined, (link.image() for link in links.values()))
        if len(places) < sum(map(len, links.values())):
            return None
        return asked[0].layers[0].value.shape, links

    @remembered
    def _run(self, points: Link, points_of_element: int) -> int:
        """How many points lie side by side for each variable. A CPU takes a point at a time. A
        GPU takes those of a face, whose size divides each element's number of points."""
        if not self._has_threads:
            return 1
        run = int(np.gcd.reduce(np.bincount(points.targets // points_of_element)))
        return run if run >= _LEAST_RUN else _USUAL_RUN
