"""From a communicator of mpi4py to the core's."""

import sys
from typing import Any

from sumac import _core


def communicator_of(comm: Any) -> _core.Communicator:
    """Collective. None is one rank, and needs no MPI."""
    if comm is None:
        return _core.Communicator()
    mpi = sys.modules.get("mpi4py.MPI")  # whoever has a communicator has imported it
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise TypeError(f"comm must be a communicator of mpi4py, but is {comm!r}")
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise RuntimeError("MPI is not initialized, or finalized")
    try:
        from sumac import _mpi
    except ImportError as error:
        raise RuntimeError(
            f"Sumac has no MPI here ({error}); install it again with mpicxx on the path"
        ) from error
    ours, theirs = (text.rstrip("\0") for text in (_mpi.library(), mpi.Get_library_version()))
    if ours != theirs:
        raise RuntimeError(
            f"Sumac was built for {ours.splitlines()[0]}, but mpi4py runs "
            f"{theirs.splitlines()[0]}; install it again with that one's mpicxx on the path"
        )
    return _mpi.communicator(comm.py2f())
