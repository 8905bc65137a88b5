"""Checks of plain arguments, which name the one that is wrong."""

import numbers
import operator
from typing import Any


def count(name: str, value: Any) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, but is {value!r}") from None
    if not 0 <= whole < 2**63:
        raise ValueError(f"{name} is {whole}, but must be a count")
    return whole


def is_scalar(value: Any) -> bool:
    """A number, or an array with no dimensions, which reductions give in most array libraries."""
    return isinstance(value, numbers.Number) or getattr(value, "ndim", None) == 0


def real(name: str, value: Any) -> float:
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    if not isinstance(number, numbers.Real):
        raise TypeError(f"{name} must be a real number, but is {value!r}")
    return float(number)


def text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, but is of type {type(value).__name__}")
    return value
