"""What `test_ranks.py` runs on each rank of a ring."""

import numpy as np
import pytest
from mpi4py import MPI

import sumac

comm = MPI.COMM_WORLD
rank, left, right = comm.rank, (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size

halo = sumac.Halo(comm, [(right, 5, [1]), (MPI.PROC_NULL, 0, [0])], [(left, 5, [0])], np.float32)
line = np.array([-1, rank], np.float32)
halo.start(line)
halo.finish(line)
assert line.tolist() == [left, rank]
with pytest.raises(ValueError, match="source has 1 values"):
    halo.start(line[:1])
with pytest.raises(TypeError, match="float32"):
    halo.start(np.zeros(2))
with pytest.raises(ValueError, match="rank 0 expects nothing from rank 1 with tag 3"):
    sumac.Halo(comm, [(0, 3, [0])] if rank == 1 else [], [])

# Each rank counts one for the next rank's node, and takes the next rank's integer.
steps = sumac.Chain(dtype=np.float32, layout="element_major").map("next", halo=True)
steps.array("one", 1).array("count", 1).scatter_add("count", "one", "next")
steps.array("own", 1, integers=True).array("theirs", 1, integers=True)
steps.gather("theirs", "own", "next")
steps.array("least", 1, set="global").all_reduce("least", "count", "min")
one, count, least = (np.array([value], np.float32) for value in (1, rank + 1, 0))
own, theirs = np.array([rank], np.int32), np.zeros(1, np.int32)
arrays = {"one": one, "count": count, "least": least, "own": own, "theirs": theirs}
bound = sumac.ChainOperator(steps, "omp").bind(1, comm, next=([0], [right]), **arrays)
sumac.ChainGraph([bound, bound])()
assert (count[0], least[0], theirs[0]) == (rank + 3, 3, right)
print("right")
