"""The statement of a chain: its arrays and its steps."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sumac import _core
from sumac._arguments import choice, count, numbers_in, real, text
from sumac._matrix import MatrixLike, as_matrix, as_precision
from sumac._statement import Statement

Layout: TypeAlias = Literal["strided", "element_major", "preferred"]


def _shape(points: int, variables: int, components: int) -> _core.ArrayShape:
    return _core.ArrayShape(
        count("points", points), count("variables", variables), count("components", components)
    )


def _options(set: str, layout: Layout | None, integers: bool) -> _core.ArrayOptions:
    chosen = None if layout is None else choice("layout", layout, _core.Layout)
    return _core.ArrayOptions(text("set", set), chosen, bool(integers))


def _names(role: str, given: str | Iterable[str]) -> list[str]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [text(f"a name in {role}", name) for name in (given if several else [given])]


@dataclass(frozen=True)
class StepEffect:
    """What a pointwise step leaves in one of the arrays that it may write."""

    inputs: frozenset[str]
    """The arrays and scalars on which the values may depend, as they were before the step."""
    copy_of: str | None
    """The array whose values these all are, in their order: this one, if it is left alone."""


class Chain:
    """Steps on named arrays, which run in the order they are added.

    Each method that adds something returns the chain, or raises ValueError and changes nothing.
    A chain can be copied and pickled.

    Args:
        variable_stride: With K, variable v of element e is in column
            `(e // K * variables + v) * K + e % K` of every strided array.
        dtype: float32 or float64.
        layout: That of arrays that name none. A "strided" array is a matrix with
            `components * points` rows, an "element_major" one is
            `[element][component][variable][point]`, and a "preferred" one is a `ChainArray`.
    """

    def __init__(
        self, variable_stride: int = 1, dtype: DTypeLike = np.float64, layout: Layout = "strided"
    ) -> None:
        self._dtype = as_precision(dtype).name
        self._statement = Statement(
            self._dtype,
            choice("layout", layout, _core.Layout),
            count("variable_stride", variable_stride),
        )

    @property
    def _steps(self) -> "_core._Chain":
        return cast("_core._Chain", self._statement)

    def __copy__(self) -> "Chain":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _statement=copy.copy(self._statement))
        return twin

    def __deepcopy__(self, memo: object) -> "Chain":
        return self.__copy__()

    def set(self, name: str) -> "Chain":
        """Declares a further kind of element, such as faces or nodes, with a count of its own.

        Every chain has "elements" and "global". The latter has one element, and pointwise steps on
        any set can read its arrays.
        """
        self._steps.set(text("name", name))
        return self

    def array(
        self,
        name: str,
        points: int,
        variables: int = 1,
        components: int = 1,
        *,
        set: str = "elements",
        layout: Layout | None = None,
        integers: bool = False,
    ) -> "Chain":
        """Declares an array that the caller passes. One of integers holds int32."""
        self._steps.array(
            text("name", name),
            _shape(points, variables, components),
            _options(set, layout, integers),
        )
        return self

    def temporary(
        self,
        name: str,
        points: int,
        variables: int = 1,
        components: int = 1,
        *,
        set: str = "elements",
        integers: bool = False,
    ) -> "Chain":
        """Declares an array that lives only between steps."""
        self._steps.temporary(
            text("name", name), _shape(points, variables, components), _options(set, None, integers)
        )
        return self

    def gathered(self, name: str, points: int, variables: int = 1, components: int = 1) -> "Chain":
        """Declares an array that pointwise functions read through indices that come with a call."""
        self._steps.gathered(text("name", name), _shape(points, variables, components))
        return self

    def constant(self, name: str, values: ArrayLike) -> "Chain":
        """Declares values that pointwise functions read, the same in every element.

        Their shape is `(points,)`, `(variables, points)` or `(components, variables, points)`.
        """
        given = numbers_in(f"the constant {text('name', name)}", values)
        if not 1 <= given.ndim <= 3:
            raise ValueError(
                f"the constant {name} has {given.ndim} dimensions, but must have 1, 2 or 3"
            )
        with _core.StandardFloats():
            self._steps.constant(name, np.array(given, self._dtype, order="C", ndmin=3))
        return self

    def scalar(self, name: str) -> "Chain":
        """Declares a number that the caller passes to each call, and that every function sees."""
        self._steps.scalar(text("name", name))
        return self

    def map(
        self, name: str, *, whole_elements: bool = False, partial: bool = False, halo: bool = False
    ) -> "Chain":
        """Declares indices, one for each point of one set's elements, of points in another set.

        Args:
            name: What the steps and `ChainOperator.bind` call it.
            whole_elements: Whether an index names an element, and not `element * points + point`.
            partial: Whether -1 names nothing: a gather gives 0 for it, and a scatter skips it.
            halo: Whether each index comes with its rank. A gather or a scatter-add through the map
                is then a halo exchange, which the other elements' work overlaps.
        """
        self._steps.map(text("name", name), bool(whole_elements), bool(partial), bool(halo))
        return self

    def library(self, source: str) -> "Chain":
        """Adds functions, constants, types and macros for the pointwise functions after it."""
        self._steps.library(text("source", source))
        return self

    def product(
        self, output: str, terms: Iterable[tuple[MatrixLike, str]], beta: float = 0.0
    ) -> "Chain":
        """Adds `output = sum(A @ input for A, input in terms) + beta * output`."""
        checked = []
        for term in terms:
            if not (isinstance(term, tuple | list) and len(term) == 2 and isinstance(term[1], str)):
                raise TypeError('terms must be a list of pairs, such as [(A, "x")]')
            checked.append((as_matrix(term[0], self._dtype), term[1]))
        self._steps.product(text("output", output), checked, real("beta", beta))
        return self

    def element_product(self, output: str, matrices: str, input: str, beta: float = 0.0) -> "Chain":
        """Adds a product with a matrix for each element.

        `matrices` has the points and components of `output`, and a variable for each row of
        `input`.
        """
        self._steps.element_product(
            text("output", output),
            text("matrices", matrices),
            text("input", input),
            real("beta", beta),
        )
        return self

    def table_product(
        self,
        output: str,
        table: Iterable[MatrixLike],
        selector: str,
        input: str,
        beta: float = 0.0,
    ) -> "Chain":
        """Adds a product with the matrix that `selector`, an integer for each element, picks."""
        if isinstance(table, str) or not isinstance(table, Iterable):
            raise TypeError(f"table must be a list of matrices, but is {table!r}")
        self._steps.table_product(
            text("output", output),
            [as_matrix(a, self._dtype) for a in table],
            text("selector", selector),
            text("input", input),
            real("beta", beta),
        )
        return self

    def pointwise(
        self, name: str, reads: str | Iterable[str], writes: str | Iterable[str], source: str
    ) -> "Chain":
        """Adds `source`, the body of a C function, to run at each point of each element.

        It sees each array as `name[variable]`, or `name[component][variable]` if it has several,
        of type `real`.
        """
        self._steps.pointwise(*_function(name, reads, writes, source))
        return self

    def elementwise(
        self, name: str, reads: str | Iterable[str], writes: str | Iterable[str], source: str
    ) -> "Chain":
        """Adds `source` to run once for each element, in a kernel of its own.

        It sees each array as `name[point][variable]`, or `name[component][point][variable]`, and
        touches in memory only the values that it uses.
        """
        self._steps.elementwise(*_function(name, reads, writes, source))
        return self

    def gather(self, output: str, input: str, map: str) -> "Chain":
        """Adds `output[i] = input[map[i]]`."""
        self._steps.gather(text("output", output), text("input", input), text("map", map))
        return self

    def scatter(self, output: str, input: str, map: str) -> "Chain":
        """Adds `output[map[i]] = input[i]`. Scatters that follow each other name no point twice."""
        self._steps.scatter(text("output", output), text("input", input), text("map", map))
        return self

    def scatter_add(self, output: str, input: str, map: str, beta: float = 1.0) -> "Chain":
        """Adds `output *= beta`, and then `output[map[i]] += input[i]` in the order of i.

        A temporary starts as zeros.
        """
        self._steps.scatter_add(
            text("output", output), text("input", input), text("map", map), real("beta", beta)
        )
        return self

    def reduce(self, output: str, input: str, how: Literal["sum", "min", "max"] = "sum") -> "Chain":
        """Adds a reduction of each variable of `input` to the one point of `output`.

        It is over each element's points, and over all elements too if `output` is in "global".
        """
        self._steps.reduce(
            text("output", output), text("input", input), choice("how", how, _core.Reduction)
        )
        return self

    def all_reduce(
        self, output: str, input: str, how: Literal["sum", "min", "max"] = "sum"
    ) -> "Chain":
        """Adds a reduction into "global" over the elements of all ranks, which all get it."""
        self._steps.all_reduce(
            text("output", output), text("input", input), choice("how", how, _core.Reduction)
        )
        return self

    def effects_of(self, step: str) -> dict[str, StepEffect]:
        """Translates the last pointwise step of this name, and tells what it does to each array
        that it may write. A mistake in its source raises RuntimeError."""
        return {
            one.array: StepEffect(frozenset(one.inputs), one.copy_of)
            for one in self._statement.core.effects_of(text("step", step))
        }


def _function(
    name: str, reads: str | Iterable[str], writes: str | Iterable[str], source: str
) -> tuple[str, list[str], list[str], str]:
    arrays = _names("reads", reads), _names("writes", writes)
    return text("name", name), *arrays, text("source", source)
