"""The command `sumac-pyfr`: PyFR, with Sumac as its back end."""

import importlib
import sys
from typing import Any

_RELEASE = "3.1"
_REPLACED = "cuda", "hip", "opencl", "openmp", "sumac"


def main() -> None:
    """Runs `pyfr` with this process's arguments, and then reports on the kernels."""
    _require_pyfr()
    # This comes first: it keeps mpi4py from starting MPI on import.
    command: Any = importlib.import_module("pyfr.__main__")
    from pyfr.mpiutil import get_comm_rank_root

    from sumac._pyfr.backend import SumacBackend

    stock, backends = command.get_backend, []

    def get_backend(name: str, cfg: Any) -> Any:
        if name not in _REPLACED:
            return stock(name, cfg)
        backends.append(SumacBackend(cfg, name))
        return backends[-1]

    command.get_backend = get_backend
    try:
        command.main()
    finally:
        command.get_backend = stock
    for backend in backends:
        backend.recorder.wait()
        comm, rank, root = get_comm_rank_root()
        asked = comm.reduce(backend.recorder.kernel_runs, root=root)
        launched = comm.reduce(backend.recorder.launches, root=root)
        if rank == root:
            ranks = f" on {comm.size} ranks" if comm.size > 1 else ""
            print(
                f"sumac-pyfr: {asked} of PyFR's kernel launches became {launched}{ranks}",
                file=sys.stderr,
            )


def _require_pyfr() -> None:
    remedy = f"pip install 'pyfr=={_RELEASE}.*'"
    try:
        version = importlib.import_module("pyfr").__version__
    except (ImportError, AttributeError) as error:
        sys.exit(f"sumac-pyfr: PyFR is not installed ({error}); {remedy}")
    if version.split(".")[:2] != _RELEASE.split("."):
        sys.exit(
            f"sumac-pyfr: Sumac fits the internals of PyFR {_RELEASE}, but PyFR {version} is "
            f"installed; {remedy}"
        )
