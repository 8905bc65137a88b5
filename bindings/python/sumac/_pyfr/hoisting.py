"""Takes from a function of a whole element the work that is the same at each of its points.

The function has one thread for an element, and what leaves it has one for each point. Two things
leave, if they always run and come before anything is written:

- a sum of numbers times the values of one variable, which is a row of a product;
- a loop whose turns are independent but for minima and maxima, and see the element only at their
  own point or through their row of a constant matrix. That is a product, a pointwise step and a
  reduction.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sumac._pyfr import syntax
from sumac._pyfr.function import Function, Parameter
from sumac._pyfr.storage import Coefficients

_NUMBER = r"-?[\d.]+(?:[eE][+-]?\d+)?"
_LITERAL_TERM = re.compile(rf"\s*({_NUMBER})f?\*(\w+)\[(\d+)\]\[(\d+)\]\s*")
_COUNTING = re.compile(r"for\s*\(int (\w+) = 0; \1 < (\d+); (?:\1\+\+|\+\+\1)\)\s*")
_EXTREME = re.compile(r"(\w+) = (fmin|fmax)\(\1, (\w+)\);")


class Sums(NamedTuple):
    """A matrix times one variable of an array."""

    array: str
    variable: int
    matrix: Coefficients


class Minima(NamedTuple):
    """The least of each result of a formula over some points."""

    formula: Function
    inputs: tuple[tuple[str, Coefficients | None], ...]
    """Each an array, at its own points or times a matrix."""
    points: int


class Hoisting:
    def __init__(
        self, body: str, parameters: tuple[Parameter, ...], constants: Mapping[str, Coefficients]
    ) -> None:
        self._parameters, self._constants = {one.name: one for one in parameters}, constants
        self._arrays = {
            one.name: one.dimensions
            for one in parameters
            if len(one.dimensions) == 2 and one.is_read and one.type == "fpdtype_t"
        }
        self._rows: dict[tuple[str, int], list[list[tuple[int, float]]]] = {}
        self._has_ended = "hoisted" in body
        self.parts: dict[Parameter, Sums | Minima] = {}
        """What has left, as further parameters of the rest."""
        self.rest = self._walk(syntax.statements(body), {})
        for (array, variable), rows in self._rows.items():
            matrix = np.zeros((len(rows), self._arrays[array][0]))
            for row, terms in zip(matrix, rows, strict=True):
                points, factors = zip(*terms, strict=True)
                np.add.at(row, list(points), factors)
            parameter = Parameter(f"hoisted_{array}_{variable}", (len(rows),))
            self.parts[parameter] = Sums(array, variable, Coefficients(matrix))

    def _walk(self, statements: list[str], variables: dict[str, Parameter]) -> list[str]:
        rest = []
        for statement in statements:
            if not self._has_ended and (inner := syntax.block(statement)) is not None:
                rest.append(_braced(self._walk(inner, dict(variables))))
                continue
            new = None if self._has_ended else syntax.declared(statement)
            written = [one for one in self._parameters.values() if one.is_written]
            if new is None or syntax.may_write(statement, written):
                self._has_ended = True
                rest.append(statement)
                continue
            variables |= {one.name: one for one in new}
            self._has_ended = not variables.keys().isdisjoint({*self._parameters, *self._constants})
            rest.append(self._sum(statement) or self._loop(statement, variables) or statement)
        return rest

    def _sum(self, statement: str) -> str | None:
        if not (assignment := re.fullmatch(r"(\w+) = ([^;]*);", statement)):
            return None
        terms = [_LITERAL_TERM.fullmatch(one) for one in assignment[2].split(" + ")]
        sources = {(one[2], int(one[4])) if one else ("", 0) for one in terms}
        array, variable = source = sources.pop()
        if sources or array not in self._arrays:
            return None
        rows = self._rows.setdefault(source, [])
        rows.append([(int(one[3]), float(one[1])) for one in terms if one])
        return f"{assignment[1]} = hoisted_{array}_{variable}[{len(rows) - 1}];"

    def _loop(self, statement: str, variables: dict[str, Parameter]) -> str | None:
        head = _COUNTING.match(statement)
        turn = head and syntax.block(statement[head.end() :])
        if not head or not turn or not int(head[2]):
            return None
        counter, count, name = head[1], int(head[2]), f"hoisted{len(self.parts)}"
        mentions = syntax.words(" ".join(turn))
        at_a_point, private = [], []
        extremes: list[str] = []
        for one in turn:
            found = _EXTREME.fullmatch(one)
            kept = found and variables.get(found[1])
            if not found or not kept or kept.type == "int" or mentions.count(kept.name) > 2:
                at_a_point.append(one)
                private.append(one)
                continue
            # A reduction keeps a NaN, which fmin and fmax pass over.
            sign, result = "-" * (found[2] == "fmax"), f"{name}[{len(extremes)}]"
            at_a_point.append(f"{result} = fmin(INFINITY, {sign}(fpdtype_t){found[3]});")
            extremes.append(f"{kept.name} = {found[2]}({kept.name}, {sign}{result});")
        text, inputs = self._at_a_point(_braced(at_a_point), counter, count)
        if (
            not extremes
            or not inputs
            or {counter, "break", "continue", "return"} & {*syntax.words(text)}
        ):
            return None

        results = Parameter(name, (len(extremes),), is_written=True)
        values = [
            Parameter(f"hoisted_input{i}", self._arrays[array][1:])
            for i, (array, _) in enumerate(inputs)
        ]
        own = [variables[word] for word in dict.fromkeys(syntax.words(text)) if word in variables]
        if not _is_independent(Function("turn", (results, *values, *own), (), text), values):
            return None
        text = " ".join([*(one.declaration() for one in own), text])
        formula = Function("turn", (results, *values), (), text)
        self.parts[Parameter(name, results.dimensions)] = Minima(formula, inputs, count)
        # The last turn stays for the variables that it leaves, and is dead code if none is used.
        return _braced(
            [_braced([f"const int {counter} = {count - 1};", _braced(private)]), *extremes]
        )

    def _at_a_point(
        self, text: str, counter: str, count: int
    ) -> tuple[str, tuple[tuple[str, Coefficients | None], ...]]:
        """With an input in place of each array's values at the turn's point, and of each sum along
        the turn's row of a constant."""
        inputs: dict[tuple[str, Coefficients | None], str] = {}

        def name_of(array: str, matrix: Coefficients | None) -> str:
            return inputs.setdefault((array, matrix), f"hoisted_input{len(inputs)}")

        def as_product(found: re.Match[str]) -> str:
            terms = re.findall(term, found[0])
            constant, _, array, _, variable = terms[0]
            if constant not in self._constants or array not in self._arrays:
                return found[0]
            entries, points = self._constants[constant].entries, self._arrays[array][0]
            row = [(constant, str(k), array, str(k), variable) for k in range(points)]
            if terms != row or entries.shape != (count, points):
                return found[0]
            return f"({name_of(array, self._constants[constant])}[{variable}])"

        def as_point(found: re.Match[str]) -> str:
            fits = self._arrays.get(found[1], (0,))[0] == count
            return name_of(found[1], None) if fits else found[0]

        term = rf"\((\w+)\[{counter}\]\[(\d+)\]\)\*\((\w+)\[(\d+)\]\[(\d+)\]\)"
        text = re.sub(rf"\({term}(?: \+ {term})*\)", as_product, text)
        return re.sub(rf"\b(\w+)\[{counter}\]", as_point, text), tuple(inputs)


def _braced(statements: list[str]) -> str:
    return "{\n" + "\n".join(statements) + "\n}"


def _is_independent(turn: Function, inputs: list[Parameter]) -> bool:
    """Whether all that it changes comes from these alone, and nothing from an earlier turn."""
    try:
        effects = turn.effects
    except RuntimeError:  # it names something else of the kernel's
        return False
    return all(turn.slots[slot] in inputs for one in effects.values() for slot in one.inputs)
