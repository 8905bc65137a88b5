"""What operators and planned chains do when they are copied or pickled."""

import abc
from typing import Any, TypeVar

_Self = TypeVar("_Self", bound="Planned")


class Planned(abc.ABC):
    """Copies share the plan. A pickle holds what it was made from, and loading it plans again."""

    _plans: Any

    @abc.abstractmethod
    def _plan(self) -> None:
        """Sets `_plans` from the other attributes."""

    def __copy__(self: _Self) -> _Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self: _Self, memo: object) -> _Self:
        return self.__copy__()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_plans"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._plan()
