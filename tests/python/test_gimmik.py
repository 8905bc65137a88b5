import ctypes
import inspect
import shutil
import subprocess

import numpy as np
import pytest

from sumac import gimmik

GPU_CLASSES = ["CUDAMatMul", "HIPMatMul", "OpenCLMatMul"]
CLASSES = ["CMatMul", "COpenMPMatMul", *GPU_CLASSES]
SMALL = np.array([[1, 2, 0], [0, 0, 0], [0, -1, 3], [4, 0, 0]])


def whole_numbers(*shape):
    return np.random.default_rng(1).integers(-9, 10, shape)


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
@pytest.mark.parametrize(
    ("name", "dtype", "fixed"), [("CMatMul", np.float64, False), ("COpenMPMatMul", "f4", True)]
)
def test_every_c_kernel_gives_the_product(name, dtype, fixed, tmp_path):
    n, ldb, ldc = 77, 80, 88
    shape = {"n": n, "ldb": ldb, "ldc": ldc} if fixed else {}
    a = np.asfortranarray(SMALL)
    kernels = list(getattr(gimmik, name)(a, beta=-2, aligne=4, **shape).kernels(dtype))
    assert len(kernels) == 2
    for index, (source, meta) in enumerate(kernels):
        library = tmp_path / f"{index}.so"
        command = ["cc", "-fopenmp", "-shared", "-fPIC", "-xc", "-", "-o", library]
        subprocess.run(command, input=source, text=True, check=True)
        b, c = whole_numbers(3, ldb).astype(dtype), whole_numbers(4, ldc).astype(dtype)
        expected = c.copy()
        expected[:, :n] = a @ b[:, :n] - 2 * c[:, :n]
        values = {"n": n, "b": b.ctypes, "ldb": ldb, "c": c.ctypes, "ldc": ldc}
        ctypes.CDLL(library).gimmik_mm(*(values[argument] for argument in meta["args"]))
        np.testing.assert_array_equal(c, expected)


@pytest.mark.parametrize("a", [SMALL, whole_numbers(70, 90)], ids=["small", "dense"])
@pytest.mark.parametrize("name", GPU_CLASSES)
def test_the_grid_follows_from_the_block_and_the_width(name, a):
    n = 1_000_001
    product = getattr(gimmik, name)(a, aligne=8, n=n, ldb=n + 7, ldc=n + 7)
    kernels = list(product.kernels(np.float32, "m0", compute_capability=(9, 0), gcn_arch="gfx90a"))
    assert kernels
    for source, meta in kernels:
        assert "void m0(" in source
        x, y = meta.get("block", meta.get("local_work_size"))[:2]
        blocks = -(-n // (x * meta["width"]))
        if name == "OpenCLMatMul":
            assert meta["global_work_size"] == (blocks * x, y)
            assert product.launch_config(meta, 1)["global_work_size"] == (x, y)
        else:
            assert meta["grid"] == (blocks, 1, 1)
            assert product.launch_config(meta, 1) == {"grid": (1, 1, 1), "block": (x, y, 1)}


def test_the_device_chooses_the_arithmetic():
    product = gimmik.CUDAMatMul(whole_numbers(70, 90))
    assert "engine=1" in next(product.kernels(float, compute_capability=(8, 0)))[1]["variant"]
    assert "engine" not in next(product.kernels(float, compute_capability=(8, 6)))[1]["variant"]


def test_a_caller_may_send_timings_until_the_kernels_run_out():
    kernels = gimmik.CUDAMatMul(SMALL).kernels(float)
    sources = [kernels.send(None)[0]]
    with pytest.raises(StopIteration):
        while True:
            sources.append(kernels.send({"runtime": 1.0})[0])
    assert 1 < len(sources) == len(set(sources)) <= 6


def test_kernels_that_a_caller_could_not_use_are_left_out():
    assert not list(gimmik.CMatMul(SMALL).kernels(float, sigs={gimmik.SIG_ABC}))
    assert not list(gimmik.OpenCLMatMul(SMALL).kernels(float, max_nnz=4))
    large = gimmik.OpenCLMatMul(whole_numbers(120, 120))
    assert large.available_sigs(float) == set()
    assert large.available_sigs(float, max_nnz=120 * 120) == {"bc"}


@pytest.mark.parametrize(
    ("arguments", "kernel_arguments", "words"),
    [
        ({"n": 4}, {}, "all of n, ldb and ldc"),
        ({"n": 4, "ldb": 3, "ldc": 4}, {}, "n must be"),
        ({"n": 4, "ldb": 6, "ldc": 4, "aligne": 4}, {}, "must divide"),
        ({"A": SMALL[0]}, {}, "1 dimensions"),
        ({"A": [[np.inf]]}, {}, "must be finite"),
        ({"A": [[1e300]]}, {"dtype": np.float32}, "overflows f32"),
        ({"beta": np.nan}, {}, "beta must be finite"),
        ({}, {"dtype": int}, "float32 or float64"),
        ({}, {"kname": "f() {} void g"}, "no identifier"),
        ({}, {"sigs": "bc"}, "sigs must be"),
    ],
)
def test_mistakes_name_their_cause(arguments, kernel_arguments, words):
    with pytest.raises(ValueError, match=words):
        product = gimmik.CUDAMatMul(**{"A": SMALL} | arguments)
        product.kernels(**{"dtype": float} | kernel_arguments)


@pytest.mark.parametrize(
    ("arguments", "kernel_arguments", "words"),
    [
        ({"A": 1j * SMALL}, {}, "real numbers"),
        ({"A": np.ma.masked_less(SMALL, 0)}, {}, "masked"),
        ({"n": 4.0, "ldb": 4, "ldc": 4}, {}, "n must be an integer"),
        ({}, {"kname": None}, "kname must be a str"),
        ({}, {"compute_capability": 90}, "major, minor"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(arguments, kernel_arguments, words):
    with pytest.raises(TypeError, match=words):
        gimmik.CUDAMatMul(**{"A": SMALL} | arguments).kernels(float, **kernel_arguments)


@pytest.mark.skipif(not shutil.which("clang"), reason="there is no Clang")
@pytest.mark.parametrize("version", ["CL1.2", "CL2.0"])
def test_opencl_compiles_offline(version):
    for a in SMALL, whole_numbers(70, 90):
        source = next(gimmik.OpenCLMatMul(a).kernels(float))[0]
        command = ["clang", "-xcl", f"-cl-std={version}", "--target=spir64", "-fsyntax-only", "-"]
        subprocess.run(command, input=source, text=True, check=True)


@pytest.mark.parametrize("shape", [{}, {"n": 999, "ldb": 1024, "ldc": 1000}])
@pytest.mark.parametrize("name", CLASSES)
def test_arguments_and_metadata_cover_gimmiks(name, shape):
    peer = pytest.importorskip("gimmik", minversion="4.0")
    ours, theirs = getattr(gimmik, name), getattr(peer, name)
    for method in ("__init__", "launch_config", "operands"):
        ours_takes, theirs_takes = (
            [(p.name, p.default) for p in inspect.signature(getattr(c, method)).parameters.values()]
            for c in (ours, theirs)
        )
        assert ours_takes == theirs_takes
    ours, theirs = ours(SMALL, **shape), theirs(SMALL, **shape)
    meta = next(ours.kernels(float))[1]
    peer_meta = list(theirs.kernels(float))[-1][1]
    for key, value in peer_meta.items():
        assert type(meta[key]) is type(value), key
    assert meta["args"] == peer_meta["args"]
    assert theirs.launch_config(meta, 12345) == ours.launch_config(meta, 12345)
