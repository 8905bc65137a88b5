"""Defers what PyFR runs until something is read or waited for, and then replays a plan for it."""

from collections.abc import Sequence

from sumac._pyfr.calls import Call
from sumac._pyfr.planner import Options, Plan, Planner
from sumac._pyfr.storage import Array, Buffer, Staging, Store

_LONG, _MAX_CALLS = 512, 2048
"""Of the calls in a recording. Longer ones would repeat too seldom to be worth their planning."""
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
        self._plans: dict[tuple[object, ...], Plan] = {}
        self._landmark: object = None
        self._dropped: set[Buffer] = set()
        self._staging = Staging()

    def record(self, calls: Sequence[Call], scalars: Sequence[float]) -> None:
        if self._fuse:
            self._calls += calls
            self._scalars += scalars
            return
        remaining = iter(scalars)
        for call in calls:
            self._calls, self._scalars = [call], [next(remaining) for _ in call.scalars]
            self.flush()

    def allow_flush(self, landmark: object) -> None:
        """For moments at which no scratch memory holds anything. A long recording ends where its
        first landmark comes again, so that the pieces of a cycle are the same in each turn."""
        if len(self._calls) > (_LONG if landmark is self._landmark else _MAX_CALLS):
            self.flush()
        if self._landmark is None:
            self._landmark = landmark

    def flush(self, wanted: Store | None = None) -> None:
        if self._calls:
            self._run(self._plan(wanted))

    def wait(self) -> None:
        self.flush()
        self._planner.synchronize()

    def keep_pace(self) -> None:
        """Waits for all earlier recordings, and leaves this one running while Python goes on."""
        plan = self._plan(None) if self._calls else None
        self._planner.synchronize()
        if plan:
            self._run(plan)

    def read(self, store: Store) -> Array:
        if not store.is_constant:
            self.flush(store if store.is_scratch else None)
            if not self._dropped.isdisjoint(store.buffers()):
                raise RuntimeError(_DROPPED)
        return store.read(self._staging)

    def write(self, store: Store, values: Array) -> None:
        self.flush()
        store.write(values)
        self._dropped.difference_update(store.buffers())

    def _plan(self, wanted: Store | None) -> Plan:
        key = wanted, *self._calls
        plan = self._plans.get(key)
        if plan is None:
            if len(self._plans) == _MAX_PLANS:
                del self._plans[next(iter(self._plans))]
            buffers = [b for piece in wanted.ranges.values() for b in piece] if wanted else []
            plan = self._plans[key] = self._planner.plan(self._calls, buffers)
        return plan

    def _run(self, plan: Plan) -> None:
        if not self._dropped.isdisjoint(plan.reads):
            raise RuntimeError(_DROPPED)
        scalars = self._scalars
        self._calls, self._scalars, self._landmark = [], [], None
        for run, places in plan.steps:
            run([scalars[place] for place in places])
        self._dropped -= plan.writes
        self._dropped |= plan.drops
        self.kernel_runs += plan.kernel_runs
        self.launches += plan.launches
