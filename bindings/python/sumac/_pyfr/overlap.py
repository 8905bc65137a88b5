"""What runs while messages are under way: the elements that do not wait for them.

PyFR numbers the elements at a partition's border first, so the others are one range.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from sumac._pyfr.operations import Elementwise, Exchange, Gather, Operation, Scatter, Value
from sumac._pyfr.schedule import Stage


class Turn(NamedTuple):
    stage: int
    part: range | Literal["all", "start", "finish"]
    """Some elements of a chain, or an end of an exchange."""


class Overlap:
    def __init__(self, stages: list[Stage]) -> None:
        self.holds: dict[Value, int] = {}
        """Values that a later stage would overwrite too early, and the last such stage."""
        self._stages = stages
        self._waiting: dict[int, int] = {}
        """Of each stage that has elements which need not wait, the number of those that must."""
        late: dict[Value, list[range]] | None = None
        needed: list[Value] = []
        for number, stage in enumerate(stages):
            made = [value for one in stage for value in one.writes()]
            if isinstance(stage[0], Exchange):
                late, needed = {value: [range(value.shape.count)] for value in made}, made
                continue
            if late is None:
                continue
            waiting = max(_waiting(one, late) for one in stage)
            if waiting and any(value.shape.kind == "global" for value in made):
                waiting = stage[0].count
            if isinstance(stage[0], Elementwise) and any(
                old in needed for old, _ in stage[0].updates()
            ):
                waiting = stage[0].count
            if waiting < stage[0].count:
                self._waiting[number] = waiting
                shapes = {value.shape for value in made}
                self.holds |= {value: number for value in needed if value.shape in shapes}
            if waiting:
                needed += {value for one in stage for value in one.reads()}.difference(made)
                for one in stage:
                    for value in one.writes():
                        late.setdefault(value, []).append(_written(one, waiting))

    def turns(self) -> Iterator[Turn]:
        later: list[Turn] = []
        for number, (one, *_) in enumerate(self._stages):
            waiting = self._waiting.get(number)
            if isinstance(one, Exchange):
                yield from (*later, Turn(number, "start"))
                later = [Turn(number, "finish")]
            elif waiting is None:
                later.append(Turn(number, "all"))
            elif waiting == 0:
                yield Turn(number, "all")
            else:
                yield Turn(number, range(waiting, one.count))
                later.append(Turn(number, range(waiting)))
        yield from later


def _written(one: Operation, waiting: int) -> range:
    """The points of a pool, or else the elements."""
    if isinstance(one, Scatter):
        places = one.link.image().targets
        return range(places[0], places[-1] + 1)
    return range(waiting)


def _waiting(one: Operation, late: dict[Value, list[range]]) -> int:
    if isinstance(one, Gather):
        [(pool, link)] = one.layers
        ends: list[int] = [link.end_of(points) for points in late.get(pool, [])]
        return -(-max(ends, default=0) // one.output.shape.points)
    return max((part.stop for value in one.reads() for part in late.get(value, [])), default=0)
