"""A halo exchange on its own."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from sumac import _arrays, _core
from sumac._arguments import integers_as
from sumac._matrix import as_precision
from sumac._ranks import communicator_of

Message: TypeAlias = tuple[int, int, ArrayLike]


class Halo:
    """Gathers values, sends them, receives others and scatters those, any number of times.

    Making one is collective. On a GPU, `start` and `finish` each queue a kernel on the current
    stream of the array's library, and the host does not wait.

    Args:
        comm: A communicator of mpi4py.
        sends: For each message its rank, its tag, and the flat indices of its values.
        receives: Likewise. Messages with equal ranks and tags match in their order.
        dtype: float32 or float64.
        device: Where the arrays are, such as "cuda:0"; by default on the host.

    Raises:
        ValueError: On every rank, if a send and its receive differ in length or tag.
    """

    def __init__(
        self,
        comm: Any,
        sends: Iterable[Message],
        receives: Iterable[Message],
        dtype: DTypeLike = np.float64,
        device: str = "omp",
    ) -> None:
        if comm is None:
            raise TypeError("comm must be a communicator of mpi4py, but is None")
        lists = _messages("sends", sends), _messages("receives", receives)
        self._halo = _core.Halo(communicator_of(comm), str(device), as_precision(dtype), *lists)

    def start(self, source: Any) -> None:
        """Gathers from a C-contiguous array and starts all messages. Later work may change it."""
        self._queue("source", source)

    def finish(self, target: Any) -> None:
        """Waits for all messages and scatters into a C-contiguous array.

        Raises:
            RuntimeError: A message has failed. On a GPU it may be a later call that raises.
        """
        self._queue("target", target)

    def _queue(self, role: str, array: Any) -> None:
        library = _arrays.library_of(type(array))
        if library is None:
            raise TypeError(f"{role} must be an array of NumPy, CuPy or PyTorch")
        self._halo.queue(role == "target", array, library.export, library.stream)


def _messages(role: str, given: Iterable[Message]) -> list[tuple[int, int, NDArray[Any]]]:
    messages = []
    for one in given:
        if not (isinstance(one, tuple | list) and len(one) == 3):
            raise TypeError(f"{role} must be a list of (rank, tag, indices)")
        rank, tag = integers_as(f"a rank and a tag in {role}", one[:2], np.dtype("int32")).tolist()
        indices = integers_as(f"the indices in {role}", one[2], np.dtype("uint64"))
        messages.append((rank, tag, indices))
    return messages
