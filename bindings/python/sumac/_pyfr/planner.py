"""From a recording to launches. Plans share their compiled chains, maps and spare buffers."""

import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np

import sumac
from sumac._pyfr import formulas
from sumac._pyfr.calls import Call, Communicate
from sumac._pyfr.operations import Exchange, Value, plain
from sumac._pyfr.overlap import Overlap
from sumac._pyfr.placement import Placement
from sumac._pyfr.pools import Pools
from sumac._pyfr.schedule import in_stages, without_dead
from sumac._pyfr.statement import Masks, Statement, Table
from sumac._pyfr.storage import Buffer
from sumac._pyfr.trace import Trace

Step: TypeAlias = tuple[Callable[[list[float]], None], list[int]]
"""With the places of its scalars among those of the recording."""


@dataclass(frozen=True)
class Options:
    device: str
    dtype: np.dtype[Any]
    fuse: bool = True
    hosts_interfaces: bool = True
    explain: bool = False
    tuning_budget: float = 0.0


@dataclass(frozen=True, slots=True)
class Plan:
    steps: list[Step]
    kernel_runs: int
    """Those that were recorded."""
    launches: int
    reads: frozenset[Buffer]
    writes: frozenset[Buffer]
    drops: frozenset[Buffer]
    """Buffers that the recording writes, and that the plan does not."""


class Planner:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._pools = Pools(has_threads=options.device not in ("omp", "reference"))
        self._placement = Placement()
        self._operators: dict[object, sumac.ChainOperator] = {}
        self._with_maps: dict[object, sumac.BoundChain] = {}
        self._with_arrays: dict[object, sumac.BoundChain] = {}
        self._tables: dict[Masks | Table, Buffer] = {}

    def synchronize(self) -> None:
        for operator in self._operators.values():
            return operator.synchronize()

    def plan(self, calls: Sequence[Call], wanted: Iterable[Buffer]) -> Plan:
        """Scratch that a later kernel has taken is not written, unless it is wanted."""
        trace, first = Trace(self._options.fuse and self._options.hosts_interfaces), 0
        for call in calls:
            call.follow(trace, {name: first + i for i, name in enumerate(call.scalars)})
            first += len(call.scalars)
        kept = trace.unread.union(wanted)
        writes = [
            buffer
            for buffer in trace.contents
            if buffer in kept or not buffer.is_scratch or not self._options.fuse
        ]
        results = _results(trace, writes)
        stages = in_stages(self._pools.route(without_dead(trace.operations, results)), results)
        overlap = Overlap(stages)
        places = self._placement.place(stages, results, overlap.holds)

        exchanges = {i: one for i, (one, *_) in enumerate(stages) if isinstance(one, Exchange)}
        statements = {i: Statement(s, places) for i, s in enumerate(stages) if i not in exchanges}
        operators, bound = self._compiled_and_bound(statements)
        turns = list(overlap.turns())
        steps: list[Step] = []
        for is_whole, group in groupby(turns, lambda turn: turn.part == "all"):
            if is_whole:
                whole = [turn.stage for turn in group]
                graph = sumac.ChainGraph(bound[i] for i in whole)
                steps.append((graph.run, [place for i in whole for place in statements[i].scalars]))
                continue
            for i, part in group:
                if isinstance(part, range):
                    steps.append((partial(_run_part, bound[i], part), statements[i].scalars))
                else:
                    end = _start if part == "start" else _finish
                    steps.append((partial(end, exchanges[i], places), []))
        if self._options.explain:
            numbers = {operator: n for n, operator in enumerate(self._operators.values(), 1)}
            order = [_label(numbers[operators[i]] if i in bound else 0, part) for i, part in turns]
            _say(f"a plan runs the chains {' '.join(order)}")
        return Plan(
            steps,
            sum(not isinstance(call, Communicate) for call in calls),
            sum(operators[i].num_kernels for i, _ in turns if i in operators),
            frozenset(value.home for value in places if value.home),
            frozenset(writes),
            frozenset(trace.contents).difference(writes),
        )

    def _compiled_and_bound(
        self, statements: dict[int, Statement]
    ) -> tuple[dict[int, sumac.ChainOperator], dict[int, sumac.BoundChain]]:
        """New chains compile side by side, and meanwhile the shorter ones get their arrays."""
        options = self._options

        def compiled(statement: Statement) -> sumac.ChainOperator:
            return sumac.ChainOperator(
                statement.chain(options.dtype),
                options.device,
                elements=statement.count,
                tuning_budget=options.tuning_budget,
            )

        keys = {i: (one.count, *one.lines) for i, one in statements.items()}
        new: dict[object, tuple[int, Future[sumac.ChainOperator]]] = {}
        operators, bound = {}, {}
        with ThreadPoolExecutor(1 if options.tuning_budget else None) as threads:
            for i, key in keys.items():
                if key not in self._operators and key not in new:
                    new[key] = statements[i].count, threads.submit(compiled, statements[i])
            if options.tuning_budget:  # other work would disturb a race
                threads.shutdown()
            for source in (one for s in statements.values() for one in s.arrays.values()):
                if not isinstance(source, Buffer) and source not in self._tables:
                    self._tables[source] = source.buffer()
            for i in sorted(statements, key=lambda i: len(keys[i])):
                operators[i] = self._operators.get(keys[i]) or new[keys[i]][1].result()
                bound[i] = self._bound(statements[i], operators[i])
        for new_key, (count, future) in new.items():
            operator = self._operators[new_key] = future.result()
            if options.explain:
                heading = f"chain {len(self._operators)}, on {count} elements:"
                _say(f"{heading}\n{operator.description.rstrip()}")
        return operators, bound

    def _bound(self, statement: Statement, operator: sumac.ChainOperator) -> sumac.BoundChain:
        arrays = {}
        for name, source in statement.arrays.items():
            buffer = source if isinstance(source, Buffer) else self._tables[source]
            arrays[name] = buffer.on_device(partial(operator.allocate, name, buffer.shape.count))

        family = operator, *statement.sizes.values(), *statement.maps.values()
        key = family, *arrays.values()
        if family not in self._with_maps:
            maps = {name: link.table(size) for name, (link, size) in statement.maps.items()}
            bound = operator.bind(statement.sizes, **arrays, **maps)
            self._with_maps[family] = self._with_arrays[key] = bound
        elif key not in self._with_arrays:
            self._with_arrays[key] = self._with_maps[family].replace(**arrays)
        return self._with_arrays[key]


def _say(text: str) -> None:
    sys.stderr.write(f"sumac-pyfr: {text}\n")  # at once, since ranks share the stream


def _label(chain: int, part: range | str) -> str:
    if isinstance(part, range):
        return f"{chain}[{part.start}:{part.stop}]"
    return str(chain) if part == "all" else f"({part} MPI)"


def _results(trace: Trace, buffers: list[Buffer]) -> dict[Value, Buffer]:
    """A value of its own, which an operation makes, for each buffer that changes."""
    results = {}
    for buffer in buffers:
        value = trace.value(buffer)
        if value.home is buffer:
            continue
        if value.home or value in results:
            source, value = value, Value(value.shape)
            trace.add(plain(formulas.copy(value.shape.variables), value, source))
        results[value] = buffer
    return results


def _run_part(chain: sumac.BoundChain, elements: range, scalars: list[float]) -> None:
    named = {f"scalar{number}": value for number, value in enumerate(scalars)}
    chain.launch(named, first=elements.start, count=len(elements))


def _start(exchange: Exchange, places: dict[Value, Buffer], _: list[float]) -> None:
    for value, out in zip(exchange.sent, exchange.messages.outgoing(), strict=True):
        places[value].read_into(out)
    exchange.messages.start()


def _finish(exchange: Exchange, places: dict[Value, Buffer], _: list[float]) -> None:
    for value, arrived in zip(exchange.received, exchange.messages.finish(), strict=True):
        places[value].write(arrived)
