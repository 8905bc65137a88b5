"""The operator."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from sumac import _arrays, _core
from sumac._arguments import count, real
from sumac._arrays import library_of
from sumac._matrix import MatrixLike, as_matrix
from sumac._planned import Planned

_Array = TypeVar("_Array")


class Operator(Planned):
    """`C = alpha*A*B + beta*C` for one constant A, planned once. Safe to use from many threads.

    Ctrl-C stops planning and tuning. A pickled operator plans again when it is loaded.

    Args:
        A: The m x k matrix: a NumPy array, a SciPy sparse matrix, or the path of a Matrix Market,
            `.npy` or text file. It is copied.
        device: A name from `devices()`, or "auto" to run wherever the operands are. "auto" plans
            now for the best device, and for any other when operands first come from there.
        alpha: The factor of A*B.
        beta: The factor of the old C. If it is 0, C is not read.
        dtype: float32 or float64. The default is A's own, and float64 for integers and text.
        columns: The n to plan for; 0 means enough to fill the device. Any n still works.
        tuning_budget: Seconds to spend racing kernels, if no winner is stored yet.
        use_database: Whether to read and write the stored winners.
        exact: Whether A is applied as given, even where it is within rounding of a tensor product.

    Raises:
        TypeError: A or `dtype` is not of a real type that Sumac computes in.
        ValueError: There is no such device, or A is malformed, too large or not finite.
        OSError: A's file cannot be opened.
    """

    __array_ufunc__ = None  # or NumPy would take `B @ op` for a product with a scalar

    def __init__(
        self,
        A: MatrixLike,
        device: str = "auto",
        alpha: float = 1.0,
        beta: float = 0.0,
        *,
        dtype: DTypeLike | None = None,
        columns: int = 0,
        tuning_budget: float = 0.0,
        use_database: bool = True,
        exact: bool = False,
    ) -> None:
        matrix = as_matrix(A, dtype)
        self._shape = matrix.shape
        self._precision = matrix.precision
        self._beta = real("beta", beta)
        self._made_from = (
            matrix,
            str(device),
            real("alpha", alpha),
            self._beta,
            count("columns", columns),
            real("tuning_budget", tuning_budget),
            bool(use_database),
            bool(exact),
        )
        self._plan()

    def _plan(self) -> None:
        self._plans: _core.Operator = _core.Operator(*self._made_from)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of A."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[np.floating[Any]]:
        """The dtype that B and C must have."""
        return np.dtype(self._precision.name)

    @property
    def device(self) -> str:
        """The device that was planned for first, such as "cuda:0"."""
        return self._plans.device

    @property
    def kernels(self) -> dict[str, str]:
        """The kernel on each device planned for so far, for logs; its form may change."""
        return self._plans.kernels

    def __call__(self, B: Any, out: Any = None) -> Any:
        """Computes the product, without the GIL, and returns C. Neither array is copied.

        On a GPU the work is queued on the current stream of CuPy or PyTorch. With arrays on the
        host, or of other libraries, the call blocks.

        Args:
            B: A k x n array of NumPy, CuPy, PyTorch, JAX or another library with DLPack. It must
                be row-major, with any row stride. A 1-D array is one column.
            out: C, an m x n array of NumPy, CuPy or PyTorch, on B's device and apart from B. The
                default is a new array of B's kind, which needs beta = 0.

        Raises:
            TypeError: An operand is not such an array, or has another dtype.
            ValueError: An operand's shape, layout or device does not fit.
        """
        library = library_of(type(B))
        if library is None:
            return self._apply_to_foreign(B, out)
        if out is None:
            out = library.empty(B, self._result_shape(B))
        elif type(out) is not type(B) and library_of(type(out)) is not library:
            return self._apply_to_foreign(B, out)
        self._plans.apply(B, library.export, out, library.export, library.stream, False)
        return out

    def __matmul__(self, B: _Array) -> _Array:
        """`op @ B` is `op(B)`."""
        result: _Array = self.__call__(B)
        return result

    def __repr__(self) -> str:
        return f"<sumac.Operator {self._shape[0]} x {self._shape[1]}, {self.dtype}, {self.device}>"

    def _result_shape(self, B: Any) -> tuple[int, ...]:
        if self._beta != 0:
            raise ValueError(f"beta is {self._beta}, so pass the old C: op(B, out=C)")
        return (self._shape[0], *B.shape[1:])

    def _apply_to_foreign(self, B: Any, out: Any) -> Any:
        if out is None:
            export = _arrays.foreign_export("B", B, _arrays.default_stream)
            c = _arrays.foreign_empty(B, self._result_shape(B), self._precision)
            self._plans.apply(B, export, c, type(c).__dlpack__, _arrays.default_stream, True)
            return _arrays.foreign_result(B, c)
        library = library_of(type(out))
        if library is None:
            raise TypeError(
                f"out is a {type(out).__name__}, not a plain array of NumPy, CuPy or PyTorch"
            )
        export = _arrays.foreign_export("B", B, library.stream)
        self._plans.apply(B, export, out, library.export, library.stream, True)
        return out
