"""Defers what PyFR runs until something is read or waited for, and then replays a plan for it."""

from collections.abc import Sequence

from sumac._pyfr.calls import Call, Communicate
from sumac._pyfr.planner import Options, Plan, Planner
from sumac._pyfr.storage import Array, Buffer, Store

_MAX_CALLS = 512
"""In a recording. Longer ones would repeat too seldom to be worth their planning."""
_MAX_PLANS = 1024
_DROPPED = (
    "sumac-pyfr: something reads PyFR's scratch memory after its kernels are done with it, and "
    "fused kernels do not write that; set fuse = false under [backend-sumac]"
)


class Recorder:
    def __init__(self, options: Options) -> None:
        self.kernel_runs = 0
        self.launches = 0
        self._fuse = options.fuse
        self._planner = Planner(options)
        self._calls: list[Call] = []
        self._scalars: list[float] = []
        self._plans: dict[tuple[object, ...], tuple[Plan, int]] = {}
        self._dropped: set[Buffer] = set()

    def record(self, calls: Sequence[Call], scalars: Sequence[float]) -> None:
        if self._fuse:
            self._calls += calls
            self._scalars += scalars
            return
        remaining = iter(scalars)
        for call in calls:
            self._calls, self._scalars = [call], [next(remaining) for _ in call.scalars]
            self.flush()

    def allow_flush(self) -> None:
        """For moments at which no scratch memory holds anything."""
        if len(self._calls) > _MAX_CALLS:
            self.flush()

    def flush(self, wanted: Store | None = None) -> None:
        if not self._calls:
            return
        calls, scalars = self._calls, self._scalars
        key = wanted, *calls
        known = self._plans.get(key)
        if known is None:
            if len(self._plans) == _MAX_PLANS:
                del self._plans[next(iter(self._plans))]
            buffers = [b for piece in wanted.ranges.values() for b in piece] if wanted else []
            kernels = sum(not isinstance(call, Communicate) for call in calls)
            known = self._plans[key] = self._planner.plan(calls, buffers), kernels
        plan, kernels = known
        if not self._dropped.isdisjoint(plan.reads):
            raise RuntimeError(_DROPPED)
        self._calls, self._scalars = [], []
        for run, places in plan.steps:
            run([scalars[place] for place in places])
        self._dropped -= plan.writes
        self._dropped |= plan.drops
        self.kernel_runs += kernels
        self.launches += plan.launches

    def wait(self) -> None:
        self.flush()
        self._planner.synchronize()

    def read(self, store: Store) -> Array:
        if not store.is_constant:
            self.flush(store if store.is_scratch else None)
            if not self._dropped.isdisjoint(store.buffers()):
                raise RuntimeError(_DROPPED)
        return store.read()

    def write(self, store: Store, values: Array) -> None:
        self.flush()
        store.write(values)
        self._dropped.difference_update(store.buffers())
