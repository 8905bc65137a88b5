"""Halos and reductions with mpi4py. The tests run in `ranks_program.py`, under mpiexec."""

import sys
from pathlib import Path

import numpy as np
import pytest

import sumac


def test_halos_and_chains_work_on_three_ranks(mpiexec):
    done = mpiexec(3, sys.executable, "-m", "mpi4py", Path(__file__).with_name("ranks_program.py"))
    assert done.returncode == 0, done.stderr
    assert "Sumac" not in done.stderr
    assert done.stdout.count("right") == 3


@pytest.fixture(scope="module")
def shift():
    steps = sumac.Chain(layout="element_major").array("x", 1).array("y", 1).scalar("scale")
    steps.array("total", 1, set="global").map("next", halo=True).gather("y", "x", "next")
    steps.pointwise("scaling", "y", "y", "y[0] *= scale;").all_reduce("total", "y")
    return sumac.ChainOperator(steps, "reference")


def test_a_chain_with_no_communicator_is_one_rank(shift):
    x, y, total = np.array([1.0, 2.0]), np.empty(2), np.empty(1)
    forth = shift.bind(2, x=x, y=y, total=total, next=([1, 1], [0, 0]))
    sumac.ChainGraph([forth, forth.replace(x=y, y=x)])({"scale": 2}, {"scale": 5})
    assert (x.tolist(), total[0]) == ([20, 20], 40)


def test_mistakes_are_named(shift):
    arrays = {"x": np.ones(2), "y": np.empty(2), "total": np.empty(1)}
    with pytest.raises(ValueError, match="has the rank 1 .* no communicator"):
        shift.bind(2, next=([1, 1], [0, 1]), **arrays)
    with pytest.raises(ValueError, match=r"\(2,\) indices, but \(1,\) ranks"):
        shift.bind(2, next=([1, 1], [0]), **arrays)
    with pytest.raises(TypeError, match="communicator of mpi4py"):
        shift.bind(2, "world", next=[1, 1], **arrays)
    with pytest.raises(ValueError, match="at least one launch"):
        sumac.ChainGraph([])
    with pytest.raises(ValueError, match="1 scalars, but the launch has 0"):
        sumac.ChainGraph([shift.bind(2, next=[1, 1], **arrays)])()
    steps = sumac.Chain().array("x", 1).array("y", 1).map("next", halo=True)
    with pytest.raises(ValueError, match="cannot go through the halo"):
        steps.scatter("y", "x", "next")
    with pytest.raises(ValueError, match="into the set 'global'"):
        steps.all_reduce("y", "x")
