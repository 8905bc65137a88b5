"""What a session at a prompt or in a notebook needs: pickles, pictures and Ctrl-C."""

import os
import pickle
import subprocess
import sys
import textwrap
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sumac


def assembly(a):
    steps = sumac.Chain(dtype=np.float32, layout="element_major").set("nodes").map("node_of")
    steps.array("x", 7).temporary("y", 5).array("sums", 1, set="nodes").scalar("scale")
    steps.array("pick", 1, integers=True).constant("weights", np.arange(5))
    steps.product("y", [(a, "x")]).table_product("y", [a, -2 * a], "pick", "x", beta=1)
    steps.library("#define SCALED(x) scale * (x)")
    steps.pointwise("weigh", ["y", "weights"], "y", "y[0] *= SCALED(weights[0]);")
    return steps.scatter_add("sums", "y", "node_of", beta=0)


def test_a_chain_and_its_plan_pickle_with_what_they_held_at_the_time(a, b):
    x, pick, node_of = b.T.astype(np.float32, "C"), np.arange(33, dtype=np.int32) % 2, [0, 1] * 83
    expected = np.bincount(
        node_of[:165], (3 * np.arange(5) * (2 - 3 * pick[:, None]) * (x @ a.T)).ravel()
    )
    steps = assembly(a)
    op = sumac.ChainOperator(steps, "reference", repeatable=False)
    a[:] = 0
    with pytest.raises(ValueError):
        steps.scalar("scale")
    loaded = sumac.ChainOperator(pickle.loads(pickle.dumps(steps)), "reference")
    steps.array("later", 1)
    for one in loaded, pickle.loads(pickle.dumps(op)):
        sums = np.empty(2, np.float32)
        sizes = {"elements": 33, "nodes": 2}
        bound = one.bind(sizes, x=x, pick=pick, sums=sums, node_of=node_of[:165])
        bound(scale=3)
        assert_array_equal(sums, expected)
    with pytest.raises(TypeError, match="bind in each process"):
        pickle.dumps(bound)


def test_a_plan_draws_its_kernels_and_only_the_arrays_in_main_memory():
    steps = sumac.Chain().array("x", 2).temporary("inner", 2).array("y", 2)
    steps.pointwise("first", "x", "inner", "inner[0] = x[0];")
    steps.pointwise("second", "inner", "y", "y[0] = 2 * inner[0];")
    for device, arrays in ("omp", ["x", "y"]), ("reference", ["x", "inner", "inner", "y"]):
        op = sumac.ChainOperator(steps, device)
        picture = ElementTree.fromstring(op._repr_svg_())
        texts = [each.text for each in picture.findall("{*}text")]
        assert len(picture.findall("{*}rect")) == op.num_kernels
        assert {"first", "second"} < set(texts)
        assert [text for text in texts if text in ("x", "inner", "y")] == arrays


def test_an_empty_array_suits_any_chain_on_its_device(device, rng):
    values = rng.integers(9, size=(19, 2, 3)).astype(np.float32)
    x = sumac.empty(values.shape, np.float32, device).copy_from(values)
    steps = sumac.Chain(dtype=np.float32, layout="preferred").array("x", 3, 2)
    sumac.ChainOperator(steps.pointwise("add", "x", "x", "x[1] += x[0];"), device)(19, x=x)
    assert_array_equal(x.to_numpy(), values.cumsum(1))


@pytest.mark.parametrize("shape", [5, (5,), (5, 0), (-1, 2), (1, 2, 3, 4, 5), (1, 2000, 1)])
def test_an_empty_array_has_a_shape_that_a_chain_can_have(shape):
    with pytest.raises(ValueError, match="shape|at least one of each"):
        sumac.empty(shape, device="omp")


# None ends by itself: the compiler reads a pipe that is closed only after the interruption.
ENDLESS = {
    "a compile": "os.environ['SUMAC_CC'] = slow_compiler; sumac.ChainOperator(steps, 'omp')",
    "an operator's tuning": "while True: sumac.Operator(a, 'omp', columns=9999, **tuning)",
    "a chain's tuning": "while True: sumac.ChainOperator(steps, 'omp', elements=999, **tuning)",
}


@pytest.mark.parametrize("work", ENDLESS)
def test_ctrl_c_stops_planning_and_leaves_sumac_usable(work, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    script = f"""
        import os, signal, threading, numpy as np, sumac
        signal.signal(signal.SIGINT, signal.default_int_handler)
        a, tuning = np.ones((30, 30)), dict(tuning_budget=1000, use_database=False)
        steps = sumac.Chain().array("x", 30).pointwise("twice", "x", "x", "x[0] *= 2;")
        slow_compiler = 'sh -c "cat $PIPE"'
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {ENDLESS[work]}
        except KeyboardInterrupt:
            print((sumac.Operator(a, "omp") @ a).max())
        if os.environ.pop("SUMAC_CC", "") == slow_compiler:
            writer = os.open(os.environ["PIPE"], os.O_RDWR)
            os.remove(os.environ["PIPE"])
            os.close(writer)
    """
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        env={**os.environ, "PIPE": str(pipe)},
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert (result.returncode, result.stdout) == (0, "30.0\n"), result.stderr
