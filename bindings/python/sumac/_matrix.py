"""The constant matrix A, from whatever form the caller has it in."""

import copyreg
import os
import stat
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from sumac import _core


@runtime_checkable
class Sparse(Protocol):
    """A SciPy sparse matrix or array."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def nnz(self) -> int: ...
    def tocoo(self) -> Any: ...


MatrixLike: TypeAlias = ArrayLike | Sparse | str | os.PathLike[str]


def as_matrix(a: MatrixLike, dtype: DTypeLike | None = None) -> _core.Matrix:
    """Checks and copies A, in the precision `dtype` or else its own."""
    with _core.StandardFloats():
        if isinstance(a, str | bytes | os.PathLike):
            return _read(os.fsdecode(a), dtype)
        return _convert(a, dtype)


def _unpickled(
    shape: tuple[int, int], precision: _core.Precision, starts: bytes, cols: bytes, values: bytes
) -> _core.Matrix:
    first, j = np.frombuffer(starts, np.int64), np.frombuffer(cols, np.int64)
    i = np.arange(shape[0], dtype=np.int64).repeat(first[1:] - first[:-1])
    with _core.StandardFloats():
        return _core.Matrix.from_entries(*shape, i, j, np.frombuffer(values), precision)


copyreg.pickle(_core.Matrix, lambda a: (_unpickled, (a.shape, a.precision, *a.compressed_rows())))


def _convert(a: ArrayLike | Sparse, dtype: DTypeLike | None) -> _core.Matrix:
    if isinstance(a, np.ma.MaskedArray):
        raise TypeError("A is a masked array; use A.filled(0)")
    if isinstance(a, Sparse) and len(a.shape) == 2:
        _core.Matrix.require_within_limits(a.shape[0], a.shape[1], a.nnz)
    whole = a.tocoo() if isinstance(a, Sparse) else np.asarray(a)
    if whole.dtype.kind not in "biuf":
        raise TypeError(f"A must hold real numbers, but has dtype {whole.dtype}")
    if whole.ndim != 2:
        raise ValueError(f"A has {whole.ndim} dimensions, but must have 2")
    if isinstance(whole, np.ndarray):
        _require_few_nonzeros(whole)
        rows, cols = np.nonzero(whole)
        values = whole[rows, cols]
    else:
        rows, cols, values = whole.row, whole.col, whole.data
    return _core.Matrix.from_entries(
        whole.shape[0],
        whole.shape[1],
        rows.astype(np.int64, copy=False),
        cols.astype(np.int64, copy=False),
        values.astype(np.float64, copy=False),
        as_precision(_own(whole.dtype) if dtype is None else dtype),
    )


def as_precision(dtype: DTypeLike) -> _core.Precision:
    name = np.dtype(dtype).name
    if name not in _core.Precision.__members__:
        raise TypeError(f"Sumac cannot compute in {name}; pass dtype=float32 or float64")
    return _core.Precision[name]


def _own(stored: np.dtype[Any]) -> np.dtype[Any]:
    return stored if stored.kind == "f" else np.dtype(np.float64)


def _require_few_nonzeros(a: NDArray[Any]) -> None:
    """Counts in place, in the order of memory, and stops at the limit."""
    rows, cols = a.shape
    _core.Matrix.require_within_limits(rows, cols, 0)
    lines = a.T if abs(a.strides[0]) < abs(a.strides[1]) else a
    entries = 0
    for first in range(0, len(lines), 64):
        entries += int(np.count_nonzero(lines[first : first + 64]))
        _core.Matrix.require_within_limits(rows, cols, entries)


def _read(path: str, dtype: DTypeLike | None) -> _core.Matrix:
    if not stat.S_ISFIFO(os.stat(path).st_mode):  # a pipe can be opened only once
        open(path, "rb").close()  # raises the OSError that callers expect
    precision = None if dtype is None else as_precision(dtype)
    return _core.Matrix.from_file(os.fsencode(path), precision)
