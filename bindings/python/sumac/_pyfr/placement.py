"""Which buffer holds each value that outlasts its kernel."""

import math
from collections import defaultdict
from functools import partial
from typing import NamedTuple

from sumac._pyfr import formulas
from sumac._pyfr.operations import Elementwise, Exchange, Pointwise, Value, plain
from sumac._pyfr.schedule import Stage
from sumac._pyfr.storage import Buffer, Shape

Moment = tuple[float, float]
"""A stage, and a step in it."""


class Life(NamedTuple):
    start: Moment
    end: Moment

    def meets(self, other: "Life") -> bool:
        return self.start <= other.end and other.start <= self.end


class Placement:
    """Owns the spare buffers, which all plans share: they hold nothing between two."""

    def __init__(self) -> None:
        self._spares: dict[Shape, list[Buffer]] = defaultdict(list)

    def place(
        self, stages: list[Stage], results: dict[Value, Buffer], holds: dict[Value, int]
    ) -> dict[Value, Buffer]:
        """Adds stages that copy the results whose buffers are in use when they are made."""
        lives = _lives(stages, results, holds)
        heirs = {old: new for old, new in _heirs(stages).items() if old not in results}

        def clash(a: Value, b: Value) -> bool:
            return lives[a].meets(lives[b]) and heirs.get(a) is not b and heirs.get(b) is not a

        initial = {value.home: value for value in lives if value.home}
        copies: dict[int, Stage] = defaultdict(list)
        for value, buffer in list(results.items()):
            if buffer in initial and clash(initial[buffer], value):
                copy = Value(value.shape)
                copies[value.shape.count].append(
                    plain(formulas.copy(value.shape.variables), copy, value)
                )
                results[copy] = results.pop(value)
        stages += copies.values()

        lives = _lives(stages, results, holds)
        places = {value: value.home for value in lives if value.home} | results
        taken: dict[Buffer, list[Value]] = defaultdict(list)
        for value, buffer in places.items():
            taken[buffer].append(value)

        def is_free(buffer: Buffer, value: Value) -> bool:
            return not any(clash(value, other) for other in taken[buffer])

        def merit(value: Value, buffer: Buffer) -> tuple[bool, bool, bool]:
            """First what saves a copy. Then a buffer that the kernel has just read, which is still
            in a CPU's cache."""
            heir = heirs.get(value)
            return (
                any(heirs.get(old) is value for old in taken[buffer]),
                heir is not None
                and (places[heir] is buffer if heir in places else is_free(buffer, heir)),
                any(lives[old].end[0] == lives[value].start[0] for old in taken[buffer]),
            )

        for value in lives:
            if value in places:
                continue
            spares = self._spares[value.shape]
            homes = [one for one in results.values() if one.shape == value.shape]
            free = [one for one in homes + spares if is_free(one, value)]
            if not free:
                spares.append(Buffer(value.shape))
                free = spares[-1:]
            places[value] = max(free, key=partial(merit, value))
            taken[places[value]].append(value)
        return places


def _heirs(stages: list[Stage]) -> dict[Value, Value]:
    """What a function of whole elements makes of an input that is read nowhere later. The two may
    share a buffer."""
    heirs: dict[Value, Value] = {}
    for one in (one for stage in stages for one in stage):
        for value in one.reads():
            heirs.pop(value, None)
        if isinstance(one, Elementwise):
            heirs |= {old: new for old, new in one.updates() if one.reads().count(old) == 1}
    return heirs


def _lives(
    stages: list[Stage], results: dict[Value, Buffer], holds: dict[Value, int]
) -> dict[Value, Life]:
    """Of the values that are in memory.

    A pointwise step may overwrite what it reads. Any other takes a buffer that its kernel has no
    other use for, if it has the choice, so that the kernel is the same in all stages.
    """
    starts: dict[Value, Moment] = {}
    ends: dict[Value, Moment] = {}
    for number, stage in enumerate(stages):
        for step, one in enumerate(stage):
            for value in one.reads():
                starts.setdefault(value, (-1, 0))
                ends[value] = number, math.inf if value.shape.kind == "pool" else step
            for value in one.writes():
                start = (
                    step + 0.5 if isinstance(one, Pointwise) else step if value in results else -1
                )
                starts.setdefault(value, (number, start))
                if isinstance(one, Exchange | Elementwise):
                    ends[value] = number, math.inf
    ends |= {value: max(ends[value], (last, math.inf)) for value, last in holds.items()}
    ends |= dict.fromkeys(results, (math.inf, 0))
    return {
        value: Life(start, ends[value])
        for value, start in starts.items()
        if value in ends and (ends[value][0] > start[0] or ends[value][1] == math.inf)
    }
