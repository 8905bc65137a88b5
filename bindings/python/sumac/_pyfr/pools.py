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
        for group in {id(group): group for group in groups.values()}.values():
            largest = max(group, key=lambda value: len(wanted[value]))
            run = self._run(wanted[largest], largest.shape.points)
            sizes = [-(-len(wanted[value]) // run) for value in group]
            pool, first = Value(Shape(sum(sizes), run, largest.shape.variables, kind="pool")), 0
            for value, size in zip(group, sizes, strict=True):
                link = wanted[value].numbered(first * run)
                scatters[value] = Scatter(
                    pool, value, link, count=value.shape.count, level=value.level
                )
                first += size
        for gather in gathers:
            links = (link.then(scatters[value].link) for value, link in gather.layers)
            pool = scatters[gather.layers[0].value].output
            gather.layers = (Layer(pool, reduce(Link.joined, links)),)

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

    @remembered
    def _run(self, points: Link, points_of_element: int) -> int:
        """How many points lie side by side for each variable. A CPU takes a point at a time. A
        GPU takes those of a face, whose size divides each element's number of points."""
        if not self._has_threads:
            return 1
        run = int(np.gcd.reduce(np.bincount(points.targets // points_of_element)))
        return run if run >= _LEAST_RUN else _USUAL_RUN
