"""Each kind of step, against NumPy. The values are small whole numbers, so results are exact."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sumac

ELEMENTS = 37


@pytest.fixture(params=[np.float32, np.float64])
def steps(request):
    return sumac.Chain(dtype=request.param, layout="preferred")


@pytest.fixture
def whole(rng):
    return lambda *shape: rng.integers(-5, 6, shape)


@pytest.fixture
def run(device):
    """Launches a chain once on copies of `arrays`, and gives their new values."""

    def run(steps, arrays, maps=None, sizes=ELEMENTS, **scalars):
        op = sumac.ChainOperator(steps, device)
        copies = {name: op.allocate(name, len(a)).copy_from(a) for name, a in arrays.items()}
        op.bind(sizes, **copies, **maps or {})(**scalars)
        return {name: copy.to_numpy() for name, copy in copies.items()}

    return run


def test_a_function_sees_constants_integers_and_its_library(steps, run, whole):
    line, plane, block = whole(4), whole(2, 4), whole(3, 2, 4)
    steps.constant("line", line).constant("plane", plane).constant("block", block).scalar("s")
    steps.array("k", 1, integers=True).array("x", 4, 2, 3).array("y", 4)
    steps.library("real twice(real v) { return 2 * v; }")
    source = "y[0] = twice(x[2][1]) * block[2][0] + s * line[0] + k[0] * plane[1];"
    steps.pointwise("f", ["x", "k", "line", "plane", "block"], "y", source)
    x, k = whole(ELEMENTS, 3, 2, 4), whole(ELEMENTS, 1)
    y = run(steps, {"x": x, "k": k, "y": whole(ELEMENTS, 4)}, s=3)["y"]
    assert_array_equal(y[:, 0], 2 * x[:, 2, 1] * block[2, 0] + 3 * line + k * plane[1])


SWAP_AND_COUNT = """
    if (k[0][0] > 0) {
        real t = x[1][k[0][0] - 1][2];
        x[1][k[0][0] - 1][2] = x[0][0][1] + s * g[0][0];
        x[0][0][1] = t + x[1][0][2];
    }
    for (int p = 0; p < 5; ++p) unused[p][0] = counts[x[0][p][1] > 0][0] += 1;
"""


def swapped_and_counted(x, k, added):
    """`x` is `[element][component][variable][point]`."""
    x = x.copy()
    for own, place in zip(x, k, strict=True):
        if place > 0:
            t, own[1, 2, place - 1] = own[1, 2, place - 1], own[0, 1, 0] + added
            own[0, 1, 0] = t + own[1, 2, 0]
    positive = (x[:, 0, 1] > 0).sum(1)
    return x, np.stack([5 - positive, positive], 1)


@pytest.mark.parametrize("layout", ["preferred", "element_major", "strided"])
def test_a_function_of_a_whole_element_works_in_place(device, layout, whole):
    if layout == "strided" and device not in ("omp", "reference"):
        pytest.skip("a strided matrix of NumPy's is on the host")
    dtype = np.float32 if layout == "element_major" else np.float64
    steps = sumac.Chain(dtype=dtype, layout="preferred").scalar("s").temporary("unused", 5)
    steps.array("x", 5, 3, 2, layout=layout).array("k", 1, integers=True).array("counts", 2)
    steps.array("g", 1, set="global")
    steps.elementwise("f", ["x", "k", "g"], ["x", "counts", "unused"], SWAP_AND_COUNT)
    op = sumac.ChainOperator(steps, device)
    x = whole(ELEMENTS, 2, 3, 5)
    others = {"k": whole(ELEMENTS), "counts": whole(ELEMENTS, 2), "g": [2]}
    arrays = {name: op.allocate(name, len(a)).copy_from(a) for name, a in others.items()}
    if layout == "strided":
        matrix = x.transpose(1, 3, 0, 2).reshape(10, -1).astype(dtype, order="C")
        op.bind(ELEMENTS, x=matrix, **arrays)(s=3)
        actual = matrix.reshape(2, 5, ELEMENTS, 3).transpose(2, 0, 3, 1)
    else:
        own = op.allocate("x", ELEMENTS).copy_from(x)
        op.bind(ELEMENTS, x=own, **arrays)(s=3)
        actual = own.to_numpy()
    expected, counts = swapped_and_counted(x, others["k"], 6)
    assert_array_equal(actual, expected)
    assert_array_equal(arrays["counts"].to_numpy()[:, 0], counts)


def test_a_function_of_a_whole_element_passes_values_between_other_steps(steps, run, whole):
    steps.array("x", 300, 5).temporary("t", 300, 5).temporary("r", 300, 5).array("y", 300, 5)
    steps.pointwise("twice", "x", "t", "for (int v = 0; v < 5; ++v) t[v] = 2 * x[v];")
    steps.elementwise(
        "reversal",
        "t",
        "r",
        """real own[16384];
        for (int i = 0; i < 1500; ++i) own[16383 - i] = t[i / 5][i % 5];
        for (int i = 0; i < 1500; ++i) r[i / 5][i % 5] = own[14884 + i];""",
    )
    steps.pointwise("sum", ["r", "t"], "y", "for (int v = 0; v < 5; ++v) y[v] = r[v] + t[v];")
    x = whole(3, 5, 300)
    assert_array_equal(run(steps, {"x": x, "y": x}, sizes=3)["y"], 2 * (x + x[:, ::-1, ::-1]))


@pytest.mark.parametrize(
    "reads, source, error, message",
    [
        ("c", "", ValueError, "f cannot take the constant 'c'"),
        ("x", "x[0][0] = 1;", RuntimeError, "'x' can only be read"),
        ("x", "y[2][0] = 1;", RuntimeError, "the subscript 2 of 'y' is outside 0 to 1"),
        ("x", "y[(int)x[0][0]][0] = 1;", ValueError, "the subscript 7 of 'y'"),
        ("x", "real a[16385]; a[(int)x[0][0]] = 1;", RuntimeError, "more than (64|128) KiB"),
    ],
)
def test_mistakes_in_a_function_of_a_whole_element_are_named(steps, reads, source, error, message):
    steps.constant("c", [1, 2]).array("x", 2).array("y", 2)
    with pytest.raises(error, match=message):
        op = sumac.ChainOperator(steps.elementwise("f", reads, "y", source), "reference")
        op(1, x=op.allocate("x", 1).copy_from([7, 7]), y=op.allocate("y", 1))


def test_each_element_has_its_own_matrix(steps, run, whole):
    steps.array("a", 3, 4).array("x", 4, 2).array("y", 3, 2).element_product("y", "a", "x", 2)
    a, x, y = whole(ELEMENTS, 4, 3), whole(ELEMENTS, 2, 4), whole(ELEMENTS, 2, 3)
    assert_array_equal(run(steps, {"a": a, "x": x, "y": y})["y"], x @ a + 2 * y)


def test_an_integer_picks_a_matrix_from_a_table(steps, run, whole, rng):
    table, k = whole(5, 3, 4), rng.integers(0, 5, ELEMENTS)
    steps.array("k", 1, integers=True).array("x", 4, 2).array("y", 3, 2)
    steps.table_product("y", table, "k", "x", beta=-1)
    x, y = whole(ELEMENTS, 2, 4), whole(ELEMENTS, 2, 3)
    assert_array_equal(run(steps, {"k": k, "x": x, "y": y})["y"], x @ table[k].mT - y)

    k[20] = 5
    with pytest.raises(ValueError, match="'k'"):
        run(steps, {"k": k, "x": x, "y": y})


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_a_gather_reads_points_of_another_set(steps, run, whole, rng, index_type):
    steps.set("faces").map("m", partial=True).array("x", 4, 2).array("y", 3, 2, set="faces")
    x, m = whole(ELEMENTS, 2, 4), rng.integers(-1, 4 * ELEMENTS, (50, 3), index_type)
    m[7, 1] = -1
    arrays, sizes = {"x": x, "y": whole(50, 2, 3)}, {"elements": ELEMENTS, "faces": 50}
    y = run(steps.gather("y", "x", "m"), arrays, {"m": m}, sizes)["y"]
    assert_array_equal(y.mT, np.where(m[..., None] < 0, 0, x.mT.reshape(-1, 2)[m]))


def test_a_scatter_of_whole_elements_leaves_the_others(steps, run, whole, rng):
    steps.set("some").map("m", whole_elements=True).array("x", 3, 2, set="some").array("y", 3, 2)
    x, y, m = whole(9, 2, 3), whole(ELEMENTS, 2, 3), rng.permutation(ELEMENTS)[:9]
    sizes = {"elements": ELEMENTS, "some": 9}
    result = run(steps.scatter("y", "x", "m"), {"x": x, "y": y}, {"m": m}, sizes)["y"]
    y[m] = x
    assert_array_equal(result, y)


@pytest.mark.parametrize("beta", [{}, {"beta": 0}, {"beta": 2}])
def test_a_scatter_add_sums_into_shared_nodes(steps, run, whole, rng, beta):
    steps.set("nodes").map("m").array("x", 4).array("y", 1, set="nodes")
    x, y, m = whole(ELEMENTS, 4), whole(20), rng.integers(0, 19, (ELEMENTS, 4))
    sizes = {"elements": ELEMENTS, "nodes": 20}
    result = run(steps.scatter_add("y", "x", "m", **beta), {"x": x, "y": y}, {"m": m}, sizes)["y"]
    expected = beta.get("beta", 1) * y
    np.add.at(expected, m, x)
    assert_array_equal(result.ravel(), expected)


@pytest.mark.parametrize("how", ["sum", "min", "max"])
def test_a_reduction_feeds_later_steps(steps, run, whole, how):
    steps.array("x", 5, 2).array("each", 1, 2).array("all", 1, 2, set="global").array("y", 5)
    steps.reduce("each", "x", how).reduce("all", "x", how)
    steps.pointwise("f", ["x", "all"], "y", "y[0] = x[0] - all[1];")
    x, reduce = whole(ELEMENTS, 2, 5), getattr(np, how)
    outputs = {"each": whole(ELEMENTS, 2), "all": whole(1, 2), "y": whole(ELEMENTS, 5)}
    result = run(steps, {"x": x, **outputs})
    assert_array_equal(result["each"][..., 0], reduce(x, axis=2))
    assert_array_equal(result["all"].ravel(), reduce(x, axis=(0, 2)))
    assert_array_equal(result["y"][:, 0], x[:, 0] - reduce(x[:, 1]))


def test_a_chain_has_room_for_over_a_thousand_arrays_and_steps():
    steps = sumac.Chain().array("x0", 1)
    for i in range(1, 1100):
        steps.array(f"x{i}", 1).product(f"x{i}", [([[-1]], f"x{i - 1}")])
    rows = np.ones((1100, 1, 3))
    op = sumac.ChainOperator(steps, "reference")
    op.bind(3, **{f"x{i}": row for i, row in enumerate(rows)})()
    assert_array_equal(rows[:, 0].T, np.tile([1, -1], (3, 550)))


def test_effects_tell_what_a_step_reads_copies_and_leaves_alone():
    steps = sumac.Chain().scalar("s").scalar("unused")
    for name in "abcdxy":
        steps.array(name, 1, 2)
    source = "for (int v = 0; v < 2; ++v) a[v] = x[v], b[v] = s * y[v]; d[0] = x[0];"
    effects = steps.pointwise("f", list("cdxy"), list("abcd"), source).effects_of("f")
    assert effects == {
        "a": sumac.StepEffect(frozenset("x"), "x"),
        "b": sumac.StepEffect(frozenset("sy"), None),
        "c": sumac.StepEffect(frozenset("c"), "c"),
        "d": sumac.StepEffect(frozenset("dx"), None),
    }
    with pytest.raises(ValueError, match="no pointwise step 'g'"):
        steps.effects_of("g")
    with pytest.raises(RuntimeError, match="g:1"):
        steps.pointwise("g", "x", "a", "a[0] = z;").effects_of("g")


def test_effects_see_through_branches_loops_and_computed_subscripts():
    steps = sumac.Chain().array("n", 1, integers=True)
    for name in "abxyz":
        steps.array(name, 1, 2)
    source = (
        "if (z[0] > 0) a[0] = x[0], a[1] = x[1]; for (int i = 0; i < n[0]; ++i) b[i % 2] += y[0];"
    )
    effects = steps.pointwise("f", list("abnxyz"), list("ab"), source).effects_of("f")
    assert effects["a"].inputs >= set("axz") and "y" not in effects["a"].inputs
    assert effects["b"].inputs >= set("bny") and "x" not in effects["b"].inputs
    assert effects["a"].copy_of is effects["b"].copy_of is None


def test_run_takes_the_scalars_in_the_order_of_their_declarations():
    steps = sumac.Chain(layout="element_major").array("y", 1).scalar("b").scalar("a")
    y = np.zeros(3)
    steps.pointwise("f", [], "y", "y[0] = b - a;")
    bound = sumac.ChainOperator(steps, "reference").bind(3, y=y)
    bound.run([5.0, 2.0])
    assert y.tolist() == [3, 3, 3]
    with pytest.raises(ValueError, match="2 scalars"):
        bound.run([1.0])


def test_pinned_memory_takes_a_copy_and_outlives_its_first_array(device, whole):
    values = whole(5, 2, 3)
    pinned = sumac.empty_pinned((2, *values.shape), device=device)[1]
    pinned[...] = values
    array = sumac.empty(values.shape, device=device).copy_from(pinned)
    pinned[...] = 0
    assert_array_equal(array.to_numpy(pinned), values)
    assert sumac.empty_pinned((0, 3), np.int32, device).shape == (0, 3)
    with pytest.raises(TypeError, match="integers or reals"):
        sumac.empty_pinned((2,), object, device)
    with pytest.raises(ValueError, match="size in bytes"):
        sumac.empty_pinned((2**40, 2**40), device=device)


def test_an_array_is_copied_into_host_memory_that_fits_it(device, whole):
    values, out = whole(5, 2, 3), np.zeros((5, 2, 3))
    array = sumac.empty(values.shape, device=device).copy_from(values)
    assert array.to_numpy(out) is out
    assert_array_equal(out, values)
    for wrong in out[1:], out.astype(np.float32), np.asfortranarray(out), out.tolist():
        with pytest.raises(ValueError, match=r"out must be a writable float64 array \(5, 2, 3\)"):
            array.to_numpy(wrong)
