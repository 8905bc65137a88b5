"""GiMMiK's interface to Sumac's kernel source: ``from sumac.gimmik import CUDAMatMul``.

``XMatMul(A, beta, aligne, n, ldb, ldc).kernels(dtype, kname)`` yields ``(source, meta)`` for
``C = A*B + beta*C``. With n given the kernel takes ``(b, c)``, and otherwise
``(n, b, ldb, c, ldc)``.
"""

from collections.abc import Collection, Generator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sumac import _core
from sumac._arguments import count, real, text
from sumac._matrix import as_matrix, as_precision

__all__ = [
    "OPERAND_BUFFER",
    "OPERAND_TENSORMAP",
    "SIGS",
    "SIG_ABC",
    "SIG_BC",
    "SIG_BDESC_C",
    "SIG_BDESC_CDESC",
    "CMatMul",
    "COpenMPMatMul",
    "CUDAMatMul",
    "HIPMatMul",
    "OpenCLMatMul",
]

# Callers name the signatures that they can launch. Every kernel here has SIG_BC.
SIG_BC = "bc"
SIG_ABC = "abc"
SIG_BDESC_C = "bdesc-c"
SIG_BDESC_CDESC = "bdesc-cdesc"
SIGS = frozenset({SIG_BC, SIG_ABC, SIG_BDESC_C, SIG_BDESC_CDESC})
OPERAND_BUFFER = "buffer"
OPERAND_TENSORMAP = "tensormap"

_Meta = dict[str, Any]


class _MatMul:
    platform: ClassVar[str]
    sigs = frozenset({SIG_BC})

    def __init__(
        self,
        A: ArrayLike,
        beta: float = 0.0,
        aligne: int | None = None,
        n: int | None = None,
        ldb: int | None = None,
        ldc: int | None = None,
    ) -> None:
        """`aligne` promises that every row of B and C starts at a multiple of so many elements.

        Give all of `n`, `ldb` and `ldc` to compile them in, or none.
        """
        self._matrix = as_matrix(A, np.float64)
        if aligne is not None and count("aligne", aligne) < 1:
            raise ValueError(f"aligne must be 1 or more, but is {aligne}")
        self._fixed = None
        if n is not None and ldb is not None and ldc is not None:
            self._fixed = n, ldb, ldc = count("n", n), count("ldb", ldb), count("ldc", ldc)
            if n > min(ldb, ldc):
                raise ValueError(f"n must be from 0 to ldb and ldc, but they are {n, ldb, ldc}")
            if aligne is not None and (ldb % aligne or ldc % aligne):
                raise ValueError(f"aligne is {aligne}, which must divide ldb and ldc: {ldb, ldc}")
        elif (n, ldb, ldc) != (None, None, None):
            raise ValueError("give all of n, ldb and ldc, or none")
        self.A, self.beta, self.aligne = A, real("beta", beta), aligne
        self.m, self.k = self._matrix.shape
        self.n, self.ldb, self.ldc = n, ldb, ldc

    def kernels(
        self,
        dtype: DTypeLike,
        kname: str = "gimmik_mm",
        *,
        sigs: Collection[str] = frozenset({SIG_BC}),
        **device: Any,
    ) -> Generator[tuple[str, _Meta], Any, None]:
        """Yields the kernel that should be fastest, and then others that are worth timing.

        What a caller sends to the generator is ignored. Raises ValueError for a dtype other than
        float32 and float64, a name that is no identifier, or an entry that overflows it.
        """
        if np.dtype(dtype).type not in (np.float32, np.float64):
            raise ValueError(f"dtype must be float32 or float64, but is {np.dtype(dtype)}")
        if isinstance(sigs, str) or not SIGS.issuperset(sigs):
            raise ValueError(f"sigs must be a set from {sorted(SIGS)}, but is {sigs!r}")
        emitter = _core.KernelEmitter(
            self._matrix,
            self.beta,
            as_precision(dtype),
            self.platform,
            self._architecture(**device),
            text("kname", kname),
            self._fixed,
            self.aligne or 1,
        )

        def generate() -> Generator[tuple[str, _Meta], Any, None]:
            while SIG_BC in sigs and (kernel := emitter.next()):
                if self._offers(kernel, device):
                    yield kernel.source, self._meta(kernel)

        return generate()

    def available_sigs(self, dtype: DTypeLike, **device: Any) -> set[str]:
        """The signatures that `kernels` has for this operator and device."""
        return {SIG_BC} if next(self.kernels(dtype, **device), None) else set()

    def launch_config(self, meta: _Meta, n: int) -> dict[str, tuple[int, ...]]:
        """The grid and block, or the global and local work sizes, for n columns."""

        def extent(axis: int | dict[str, int]) -> int:
            return axis if isinstance(axis, int) else -(-n // axis["div"]) * axis.get("mul", 1)

        if "launch" not in meta:
            raise ValueError("meta does not come from kernels()")
        return {key: tuple(map(extent, axes)) for key, axes in meta["launch"].items()}

    def operands(
        self, meta: _Meta, n: int | None = None, ldb: int | None = None, ldc: int | None = None
    ) -> _Meta:
        """What the caller must prepare besides B and C: nothing."""
        return {}

    def _architecture(self, **device: Any) -> str:
        return ""

    def _offers(self, kernel: _core.EmittedKernel, device: dict[str, Any]) -> bool:
        return True

    def _launch_meta(self, launch: _core.EmittedLaunch) -> _Meta:
        block = (*launch.block, 1)
        grid = ({"div": block[0] * launch.width}, 1, 1)
        return {
            "block": block,
            "width": launch.width,
            "shared": launch.shared_bytes,
            "dynamic_shared": 0,
            "launch": {"grid": grid, "block": block},
        }

    def _meta(self, kernel: _core.EmittedKernel) -> _Meta:
        meta: _Meta = {
            "tplname": kernel.name.split()[0],
            "variant": kernel.name,
            "sig": SIG_BC,
            "args": ("n", "b", "ldb", "c", "ldc") if self.n is None else ("b", "c"),
            "operands": {},
            **(self._launch_meta(kernel.launch) if kernel.launch else {"launch": {}}),
        }
        return meta if self.n is None else meta | self.launch_config(meta, self.n)


class CMatMul(_MatMul):
    """C for one thread, with the vector types of GCC and Clang."""

    platform = "c"


class COpenMPMatMul(_MatMul):
    """C whose columns OpenMP's threads share."""

    platform = "c-openmp"


class CUDAMatMul(_MatMul):
    """CUDA. Pass `compute_capability=(major, minor)` to `kernels` for the tensor cores."""

    platform = "cuda"

    def _architecture(
        self, compute_capability: tuple[int, int] | None = None, **device: Any
    ) -> str:
        if not compute_capability:
            return ""
        if np.shape(compute_capability) != (2,):
            raise TypeError(f"compute_capability is {compute_capability!r}, not (major, minor)")
        return "sm_{}{}".format(*compute_capability)


class HIPMatMul(_MatMul):
    """HIP. Pass `gcn_arch`, such as "gfx942", to `kernels` for the matrix cores."""

    platform = "hip"

    def _architecture(self, gcn_arch: str | None = None, **device: Any) -> str:
        return text("gcn_arch", gcn_arch or "")


class OpenCLMatMul(_MatMul):
    """OpenCL C 1.2.

    `kernels` yields nothing for an A with more non-zeros than its argument `max_nnz`. Without that
    argument, it leaves out kernels whose tables pass the 64 KiB of constant memory that every
    device has.
    """

    platform = "opencl"

    def _offers(self, kernel: _core.EmittedKernel, device: dict[str, Any]) -> bool:
        if device.get("max_nnz") is None:
            return kernel.table_bytes < 64 << 10
        return bool(self._matrix.nnz <= device["max_nnz"])

    def _launch_meta(self, launch: _core.EmittedLaunch) -> _Meta:
        x, y = launch.block
        global_size = ({"div": x * launch.width, "mul": x}, y)
        return {
            "local_work_size": (x, y),
            "local_mem_size": launch.shared_bytes,
            "width": launch.width,
            "launch": {"global_work_size": global_size, "local_work_size": (x, y)},
        }
