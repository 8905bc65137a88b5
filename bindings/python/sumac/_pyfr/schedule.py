"""Which operations are needed, and which kernel each goes in."""

from collections.abc import Collection, Iterable

from sumac._pyfr import formulas
from sumac._pyfr.operations import (
    Elementwise,
    Exchange,
    Gather,
    Operation,
    Pointwise,
    Product,
    Scatter,
    Value,
    plain,
    users_of,
)
from sumac._pyfr.storage import Coefficients

Stage = list[Operation]
"""An exchange, a function of whole elements, or the steps of one chain on the same elements."""


def without_dead(operations: list[Operation], results: Iterable[Value]) -> list[Operation]:
    live, kept = set(results), []
    for one in reversed(operations):
        if not isinstance(one, Exchange) and live.isdisjoint(one.writes()):
            continue
        if isinstance(one, Pointwise):
            one.outputs = {slot: value for slot, value in one.outputs.items() if value in live}
            one.inputs = {slot: one.inputs[slot] for slot in one.function.inputs_of(one.outputs)}
        live.update(one.reads())
        kept.append(one)
    return kept[::-1]


def in_stages(operations: list[Operation], results: Collection[Value]) -> list[Stage]:
    """What other elements or the host wait for runs at its level, with all that it needs. Any
    other operation joins a kernel if fewer values then outlast that, and else it waits."""
    users = users_of(operations)
    done: set[Operation] = set()

    def with_makers(wanted: Iterable[Operation]) -> set[Operation]:
        found, stack = set(), list(wanted)
        while stack:
            one = stack.pop()
            if one not in done and one not in found:
                found.add(one)
                stack += [value.maker for value in one.reads() if value.maker]
        return found

    def saving(added: set[Operation]) -> int:
        def outlasts(value: Value) -> bool:
            return value in results or any(u not in done and u not in added for u in users[value])

        made = {value for one in added for value in one.writes()}
        taken = {value for one in added for value in one.reads() if value.maker}
        freed = sum(value.shape.size for value in taken - made if not outlasts(value))
        return freed - sum(value.shape.size for value in made if outlasts(value))

    def is_due(one: Operation) -> bool:
        return isinstance(one, Scatter) or any(v.is_due or v in results for v in one.writes())

    stages: list[Stage] = []
    for level in sorted({one.level for one in operations}):
        ready = [one for one in operations if one.level <= level and one not in done]
        exchanges = [one for one in ready if isinstance(one, Exchange)]
        wholes = [one for one in ready if isinstance(one, Elementwise)]
        ready = [one for one in ready if not isinstance(one, Exchange | Elementwise)]
        due = [one for one in ready if is_due(one)]
        sent = {value.maker for one in exchanges for value in one.sent}
        before: list[Stage] = []
        after: list[Stage] = []
        for count in dict.fromkeys(one.count for one in due):
            candidates = [one for one in ready if one.count == count]
            done |= with_makers(one for one in due if one.count == count)
            for one in 2 * candidates:
                if one not in done and saving(added := with_makers([one])) > 0:
                    done |= added
            for stage in _unrelated_parts([one for one in candidates if one in done]):
                (after if sent.isdisjoint(stage) else before).append(stage)
        done.update(exchanges, wholes)
        stages += before + [[one] for one in exchanges] + after + [[one] for one in wholes]
    return [_with_merged_products(stage, users, results) for stage in stages]


def _unrelated_parts(stage: Stage) -> list[Stage]:
    """Two types or regions of elements may have the same count. Their work shares no value, and
    each part has its own scatters or gathers."""
    parts: list[tuple[set[Value], Stage]] = []
    for one in stage:
        values = {value for value in one.reads() + one.writes() if value.shape.kind != "pool"}
        related = [part for part in parts if not values.isdisjoint(part[0])]
        parts = [part for part in parts if part not in related]
        operations = [other for _, part in related for other in part]
        parts.append((values.union(*(part[0] for part in related)), [*operations, one]))
    own = [{*part} for _, part in parts if any(isinstance(x, Gather | Scatter) for x in part)]
    rest = {*stage}.difference(*own[1:])
    return [[one for one in stage if one in part] for part in [rest, *own[1:]]]


def _with_merged_products(
    stage: Stage, users: dict[Value, list[Operation]], results: Collection[Value]
) -> Stage:
    """Sums of products that have come to lie in one kernel become one product."""
    merged: Stage = []
    products: dict[Value, Product] = {}
    twins: dict[Value, Value] = {}
    for one in stage:
        if isinstance(one, Product):
            original = next((p for p in products.values() if p.terms is one.terms), None)
            if original:
                twins[one.output] = original.output
                continue
        elif isinstance(one, Scatter):
            one.input = twins.get(one.input, one.input)
        elif isinstance(one, Pointwise) and _is_sum(one):
            addends = one.reads()
            if all(v in products and len(users[v]) == 1 and v not in results for v in addends):
                parts = [products.pop(value) for value in addends]
                merged = [other for other in merged if other not in parts]
                one = Product(one.writes()[0], parts[0].terms + parts[1].terms, count=one.count)
        if isinstance(one, Product):
            products[one.output] = one
        merged.append(one)

    factored: Stage = []
    sums: dict[tuple[Value, Value], Value] = {}
    for one in merged:
        if isinstance(one, Product):
            terms: dict[Coefficients, Value] = {}
            for a, value in one.terms:
                if a in terms and (pair := (terms[a], value)) not in sums:
                    sums[pair] = Value(value.shape)
                    factored.append(plain(formulas.add(value.shape.variables), sums[pair], *pair))
                terms[a] = sums[terms[a], value] if a in terms else value
            one = Product(one.output, list(terms.items()), count=one.count)
        factored.append(one)
    return factored


def _is_sum(one: Pointwise) -> bool:
    return (
        one.function is formulas.add(one.writes()[0].shape.variables) and len({*one.reads()}) == 2
    )
