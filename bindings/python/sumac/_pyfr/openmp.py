"""Products on PyFR's `openmp` back end, whose threads call them on one block at a time."""

from concurrent.futures import Future
from ctypes import Structure, c_size_t
from functools import cached_property
from typing import Any

from pyfr.backends.base import Graph
from pyfr.backends.openmp import types
from pyfr.backends.openmp.provider import OpenMPKernel, OpenMPKernelFunction

from sumac import _core
from sumac._pyfr.provider import Provider, Tally

# The extension's `block_arguments`. PyFR finds "b" and "out" by name, to keep them in the cache.
_NAMES = ["code", "b", "b_block_bytes", "out", "out_block_bytes", "b_fetch", "out_fetch"]


class _Arguments(Structure):
    _fields_ = [(f"arg{i}", c_size_t) for i in range(len(_NAMES))]


def _fetch_bytes(matrix: Any) -> int:
    """Of each block; none if the matrix stays in the caches."""
    block: int = matrix.nrow * matrix.leaddim * matrix.itemsize
    return block if block * matrix.nblocks > _core.most_cached_matrix_bytes() else 0


class _Graph(types.OpenMPGraph):
    """PyFR's own starts a request that depends on no kernel twice, which hangs Open MPI 4."""

    def add_mpi_req(self, req: Any, deps: Any = ()) -> None:
        (types.OpenMPGraph if deps else Graph).add_mpi_req(self, req, deps)


class OpenmpProvider(Provider):
    def __init__(self, backend: Any, tally: Tally) -> None:
        super().__init__(backend, tally)
        backend.graph_cls = _Graph

    def device(self) -> _core.PyfrDevice:
        return _core.PyfrDevice.host()

    def kernel(self, plan: Future[_core.PyfrProduct], a: Any, b: Any, out: Any) -> Any:
        backend = self.backend

        class Product(OpenMPKernel):
            @cached_property
            def kernel(self) -> Any:
                code = plan.result().block_code
                function = OpenMPKernelFunction(
                    backend, _core.pyfr_block_function, _Arguments, _NAMES
                )
                function.set_args(
                    code,
                    b,
                    b.blocksz * b.itemsize,
                    out,
                    out.blocksz * out.itemsize,
                    _fetch_bytes(b),
                    _fetch_bytes(out),
                )
                function.set_nblocks(b.nblocks)
                return function

        return Product(mats=[a, b, out])
