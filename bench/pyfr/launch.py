"""Starts PyFR as one of the contenders: `launch.py CONTENDER`, and then the arguments of `pyfr`."""

import functools
import importlib
import os
import sys
from pathlib import Path
from typing import Any
from unittest import mock

from cases import Settings

# What each contender adds to a case's settings. "blas" is stock PyFR with its other provider of
# products on a GPU, which shows how far rounding alone moves a solution.
CONTENDERS: dict[str, Settings] = {
    "stock": {},
    "blas": {},
    "unfused": {"backend-sumac": {"fuse": False}},
    "sumac": {},
}

ONE_DEVICE: Settings = {f"backend-{name}": {"device-id": 0} for name in ["cuda", "hip", "opencl"]}
EXPLAIN: Settings = {"backend-sumac": {"explain": True}}


def environment(scratch: Path) -> dict[str, str]:
    """For many runs side by side on one machine, each with a scratch folder of its own."""
    defaults = {
        "OPENBLAS_NUM_THREADS": "1",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_ess_singleton_isolated": "1",
        "OMPI_MCA_hwloc_base_binding_policy": "none",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_orte_tmpdir_base": str(scratch),
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PYFR_OPENCL_LIBRARY_PATH": "libOpenCL.so.1",
    }
    return defaults | dict(os.environ)


def _quick_isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    """PyFR calls NumPy's on each entry of its operators, which takes minutes at order 6."""
    return abs(a - b) <= atol + rtol * abs(b)


@mock.patch("numpy.isclose", _quick_isclose)
def run(contender: str, arguments: list[str]) -> None:
    """Runs the contender's command in this process."""
    sys.argv[1:] = arguments
    if contender in ("unfused", "sumac"):
        importlib.import_module("sumac._pyfr").main()
    else:
        pyfr = importlib.import_module("pyfr.__main__")
        _start_requests_once()
        if contender == "blas":
            _refuse_gimmik()
        pyfr.main()


def _parse_templates_once() -> None:
    """Parsing them again for each kernel is half of a small case's time."""
    lookup = importlib.import_module("pyfr.template").DottedTemplateLookup
    lookup.get_template = functools.cache(lookup.get_template)


def _refuse_gimmik() -> None:
    from pyfr.backends.base import NotSuitableError
    from pyfr.backends.cuda.gimmik import CUDAGiMMiKKernels
    from pyfr.backends.hip.gimmik import HIPGiMMiKKernels
    from pyfr.backends.opencl.gimmik import OpenCLGiMMiKKernels

    def refuse(*_: Any, **__: Any) -> None:
        raise NotSuitableError("this contender uses the vendor's BLAS")

    CUDAGiMMiKKernels.mul = HIPGiMMiKKernels.mul = OpenCLGiMMiKKernels.mul = refuse


def _start_requests_once() -> None:
    """Stock's `openmp` starts the MPI requests that wait for nothing twice; Open MPI 4.1 hangs."""
    from pyfr.backends.base import Graph
    from pyfr.backends.openmp.types import OpenMPGraph

    add_and_start = OpenMPGraph.add_mpi_req

    def add(graph: Any, request: Any, deps: Any = ()) -> None:
        (add_and_start if deps else Graph.add_mpi_req)(graph, request, deps)

    OpenMPGraph.add_mpi_req = add


if __name__ == "__main__":
    _parse_templates_once()
    run(sys.argv[1], sys.argv[2:])
