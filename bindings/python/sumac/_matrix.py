"""The constant matrix A, from whatever form the caller has it in."""

import contextlib
import os
import stat
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sumac import _core


@runtime_checkable
class Sparse(Protocol):
    """A SciPy sparse matrix or array."""

    def tocoo(self) -> Any: ...


MatrixLike: TypeAlias = ArrayLike | Sparse | str | os.PathLike[str]


def as_matrix(a: MatrixLike, dtype: DTypeLike | None = None) -> _core.Matrix:
    """Checks and copies A, in the precision `dtype` or else its own."""
    if isinstance(a, str | bytes | os.PathLike):
        return _read(os.fsdecode(a), dtype)
    if isinstance(a, np.ma.MaskedArray):
        raise TypeError("A is a masked array; use A.filled(0)")
    whole = a.tocoo() if isinstance(a, Sparse) else np.asarray(a)
    if whole.dtype.kind not in "biuf":
        raise TypeError(f"A must hold real numbers, but has dtype {whole.dtype}")
    if whole.ndim != 2:
        raise ValueError(f"A has {whole.ndim} dimensions, but must have 2")
    if isinstance(whole, np.ndarray):
        rows, cols = np.nonzero(whole)
        values = whole[rows, cols]
    else:
        rows, cols, values = whole.row, whole.col, whole.data
    return _core.Matrix.from_entries(
        whole.shape[0],
        whole.shape[1],
        rows.astype(np.int64),
        cols.astype(np.int64),
        values.astype(np.float64),
        as_precision(_own(whole.dtype) if dtype is None else dtype),
    )


def as_precision(dtype: DTypeLike) -> _core.Precision:
    name = np.dtype(dtype).name
    if name not in _core.Precision.__members__:
        raise TypeError(f"Sumac cannot compute in {name}; pass dtype=float32 or float64")
    return _core.Precision[name]


def _own(stored: np.dtype[Any]) -> np.dtype[Any]:
    return stored if stored.kind == "f" else np.dtype(np.float64)


def _read(path: str, dtype: DTypeLike | None) -> _core.Matrix:
    stored = np.dtype(np.float64)
    if not stat.S_ISFIFO(os.stat(path).st_mode):  # a pipe can be opened only once
        open(path, "rb").close()  # raises the OSError that callers expect
        with contextlib.suppress(Exception):  # it is text, or the reader says what is wrong
            stored = np.lib.format.open_memmap(path, "r").dtype
    precision = as_precision(_own(stored) if dtype is None else dtype)
    return _core.Matrix.from_file(os.fsencode(path), precision)
