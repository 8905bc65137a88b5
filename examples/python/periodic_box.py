"""A periodic box of hexahedra, cut along all three axes among the ranks of mpiexec."""

import os
import sys
from typing import Any, NoReturn

import numpy as np

import sumac

Array = np.ndarray[Any, Any]
LAUNCHERS = ("PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID", "ALPS_APP_PE", "SLURM_STEP_ID")


def monomials(points: Array) -> Array:
    return np.array([np.prod(points.T ** [m & 1, m >> 1 & 1, m >> 2], -1) for m in range(8)])


class Box:
    """This rank's part of n^3 elements. With `loopback`, the periodic sides are messages even where
    both ends are on one rank."""

    def __init__(self, n: int, loopback: bool) -> None:
        self.comm: Any = None
        if loopback or any(name in os.environ for name in LAUNCHERS):
            from mpi4py import MPI

            self.comm = MPI.COMM_WORLD
        self.n, self.loopback = n, loopback
        self.rank = self.comm.rank if self.comm else 0
        self.parts = np.array(MPI.Compute_dims(self.comm.size, 3)[::-1] if self.comm else [1, 1, 1])
        first, length = self._extent(np.array(np.unravel_index(self.rank, self.parts, "F")))
        self.cells = first[:, None] + np.indices(length[::-1].tolist())[::-1].reshape(3, -1)
        self.count = self.cells.shape[1]

    def _extent(self, part: Array) -> tuple[Array, Array]:
        """The first cell of a part, and its lengths. The last axis counts the directions."""
        first = -(-part * self.n // self.parts)
        return first, -(-(part + 1) * self.n // self.parts) - first

    def report(self, text: str) -> None:
        if self.rank == 0:
            print(text, end="", file=sys.stderr, flush=True)

    def abort(self, message: str) -> NoReturn:
        """Ends all ranks, since the others may be waiting for this one."""
        print(message, file=sys.stderr, flush=True)
        if self.comm and self.comm.size > 1:
            self.comm.Abort(1)
        sys.exit(1)

    def device(self, name: str) -> str:
        """The ranks on one machine share out its GPUs."""
        if not self.comm:
            return name
        from mpi4py import MPI

        here = self.comm.Split_type(MPI.COMM_TYPE_SHARED).rank
        kinds = ("cuda", "hip") if name == "auto" else (name,)
        found = [one for kind in kinds for one in sumac.devices() if one.startswith(kind + ":")]
        return found[here % len(found)] if found else name

    def shapes(self, warp: float) -> Array:
        """Each element's trilinear map."""
        corners = np.indices((2, 2, 2))[::-1].reshape(3, -1)
        x = 2 * np.pi / self.n * (self.cells[:, :, None] + corners[:, None])
        x = x + warp * np.sin(np.roll(x, 1, 0)) * np.sin(np.roll(x, 2, 0))
        return np.asarray(np.einsum("iec,cm->emi", x, np.linalg.inv(monomials(2.0 * corners - 1))))

    def neighbours(self, step: int, face_points: int) -> Array | tuple[Array, Array]:
        """The face points that meet the upper or the lower ones; with MPI, and their ranks."""
        beyond = self.cells.T[:, None] + step * np.eye(3, dtype=int)
        part = beyond % self.n * self.parts // self.n
        first, length = self._extent(part)
        x, y, z = np.moveaxis(beyond % self.n - first, -1, 0)
        element = x + length[..., 0] * (y + length[..., 1] * z)
        points = np.repeat(element, face_points // 3, 1) * face_points + np.arange(face_points)
        ranks = part @ np.cumprod([1, *self.parts[:2]])
        if self.loopback:
            ranks[(ranks == self.rank) & (beyond // self.n).any(-1)] = sumac.LOOPBACK_RANK
        return (points, np.repeat(ranks, face_points // 3, 1)) if self.comm else points
