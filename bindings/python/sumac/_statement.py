"""A chain of the core, with the calls that made it, so that another process can repeat them."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from sumac import _core

_Call = tuple[str, tuple[Any, ...]]


class Statement:
    """It has the methods of `core` that add to it, and records each call that succeeds."""

    def __init__(
        self, dtype: str, layout: _core.Layout, variable_stride: int, calls: Iterable[_Call] = ()
    ) -> None:
        kind = _core.Chain32 if dtype == "float32" else _core.Chain64
        self.core: _core._Chain = kind(layout, variable_stride)
        self._start = dtype, layout, variable_stride
        self._calls: list[_Call] = []
        for method, arguments in calls:
            self._add(method, *arguments)

    def __getattr__(self, method: str) -> Callable[..., None]:
        if method.startswith("_"):
            raise AttributeError(method)
        return partial(self._add, method)

    def __copy__(self) -> "Statement":
        twin = object.__new__(Statement)
        vars(twin).update(vars(self), core=self.core.copy(), _calls=self._calls.copy())
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return Statement, (*self._start, self._calls)

    def _add(self, method: str, *arguments: Any) -> None:
        getattr(self.core, method)(*arguments)
        self._calls.append((method, arguments))
