"""Making an operator: the forms of A, the options, and the devices."""

import contextlib
import copy
import os
import pickle
import sqlite3
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

import sumac


@pytest.mark.parametrize("device", ["auto", "reference", "omp", "opencl:0", "cuda:0", "hip:0"])
def test_every_device_computes_on_numpy_arrays(a, b, device):
    if device != "auto" and device not in sumac.devices():
        pytest.skip(f"there is no {device}")
    op = sumac.Operator(a, device, alpha=2, beta=-0.5)
    c = np.full((5, 33), 4.0)
    assert op(b, out=c) is c
    assert_array_equal(c, 2 * a @ b - 2)
    assert op.device == (next(iter(sumac.devices())) if device == "auto" else device)
    assert ("omp" if device == "auto" else device) in op.kernels


@pytest.mark.parametrize(
    "given, expected",
    [("f4", "f4"), ("f8", "f8"), (">f4", "f4"), (">f8", "f8"), ("i1", "f8"), ("?", "f8")],
)
def test_the_precision_follows_a(a, b, given, expected):
    a = a.astype(given)
    op = sumac.Operator(a)
    assert (op.dtype, op.shape) == (expected, (5, 7))
    assert_array_equal(op @ b.astype(expected), (a @ b).astype(expected), strict=True)


@pytest.mark.parametrize("given", ["f2", "f8", "g", "i8"])
def test_dtype_overrides_the_precision(a, b, given):
    op = sumac.Operator(a.astype(given), dtype=np.float32)
    assert_array_equal(op @ b.astype("f4"), (a @ b).astype("f4"), strict=True)


def test_constants_are_kept_exactly():
    a = np.array([[1 / 3], [1e-300], [np.nextafter(1, 2)]])
    assert_array_equal(sumac.Operator(a) @ np.ones((1, 1)), a)


@pytest.mark.parametrize("form", [np.asfortranarray, np.flip, np.ndarray.tolist])
def test_a_may_have_any_layout_and_is_copied(a, b, form):
    given = form(a)
    expected = np.array(given) @ b
    op = sumac.Operator(given)
    a[:] = 0
    assert_array_equal(op @ b, expected)


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["bsr", "coo", "csc", "csr", "dia", "dok", "lil"])
def test_a_may_be_any_sparse_format(a, b, layout, kind):
    op = sumac.Operator(getattr(scipy.sparse, f"{layout}_{kind}")(a.astype("f4")))
    assert_array_equal(op @ b.astype("f4"), a @ b)


def test_repeated_sparse_entries_are_summed():
    a = scipy.sparse.coo_array(([1.0, 2.0, 0.0], ([1, 1, 0], [0, 0, 0])), shape=(3, 1))
    assert_array_equal(sumac.Operator(a) @ np.ones(1), [0, 3, 0])


def test_repeated_sparse_entries_are_summed_before_they_are_rounded():
    a = scipy.sparse.coo_array(([1e8, 1, -1e8], ([0, 0, 0], [0, 0, 0])))
    assert sumac.Operator(a, dtype="f4") @ np.ones(1, "f4") == 1


def test_a_may_be_a_file(a, b, tmp_path):
    scipy.io.mmwrite(tmp_path / "é.mtx", scipy.sparse.coo_array(a))
    np.savetxt(tmp_path / "a.txt", a)
    np.save(tmp_path / "a.npy", a.astype("f4"))
    assert_array_equal(sumac.Operator(tmp_path / "é.mtx") @ b, a @ b)
    assert_array_equal(sumac.Operator(str(tmp_path / "a.txt")) @ b, a @ b)
    assert_array_equal(sumac.Operator(tmp_path / "a.npy") @ b.astype("f4"), a @ b)
    assert_array_equal(sumac.Operator(tmp_path / "a.npy", dtype="f8") @ b, a @ b)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["bsr", "coo", "csc", "csr", "dia"])
def test_a_may_be_an_archive_from_scipy(rng, tmp_path, layout, kind, compressed):
    a = rng.integers(-1, 2, (4, 9)).astype("f4")
    options = {"blocksize": (2, 3)} if layout == "bsr" else {}
    stored = getattr(scipy.sparse, f"{layout}_{kind}")(a, **options)
    scipy.sparse.save_npz(tmp_path / "a.npz", stored, compressed)
    assert_array_equal(sumac.Operator(tmp_path / "a.npz") @ np.eye(9, dtype="f4"), a, strict=True)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_may_be_an_archive_from_numpy(a, b, tmp_path, save, order):
    save(tmp_path / "a.npz", np.asarray(a, order=order))
    assert_array_equal(sumac.Operator(tmp_path / "a.npz") @ b, a @ b, strict=True)
    save(tmp_path / "a.npz", left=a, right=b)
    with pytest.raises(ValueError, match="'left', 'right'"):
        sumac.Operator(tmp_path / "a.npz")


@pytest.mark.parametrize("shape", [(8000, 8000), (60_000, 60_000), (10**6, 10**6)])
def test_a_dense_a_past_the_limits_is_refused_with_no_copy(shape):
    a = np.broadcast_to(1.0, shape)
    tracemalloc.start()
    try:
        start = time.process_time()
        with pytest.raises(ValueError, match="limits"):
            sumac.Operator(a)
        assert time.process_time() - start < 1
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


def test_the_zeros_of_a_dense_a_do_not_count():
    op = sumac.Operator(np.eye(6000, dtype=bool), "reference")
    assert_array_equal(op @ np.arange(6000.0), np.arange(6000))


def test_the_precision_of_a_file_follows_its_content_and_not_its_name(a, tmp_path):
    with open(tmp_path / "A.BIN", "wb") as file:
        np.save(file, a.astype("f4"))
    assert sumac.Operator(tmp_path / "A.BIN").dtype == "f4"
    with pytest.raises(IsADirectoryError):
        sumac.Operator(tmp_path)


def test_a_may_come_through_a_pipe_from_another_thread(tmp_path):
    os.mkfifo(pipe := tmp_path / "a")
    threading.Thread(target=pipe.write_text, args=["1 2 3"], daemon=True).start()
    assert sumac.Operator(pipe) @ np.ones(3) == 6


@pytest.mark.parametrize("name", ["a.mtx", "a.npy", os.fsdecode(b"caf\xe9.txt")])
@pytest.mark.parametrize("content", [b"", b"1 2\nx\n", b"\x93NUMPY\x01\x00\x03\x00{((", b"1 \xff"])
def test_a_bad_file_is_named(tmp_path, name, content):
    with pytest.raises(FileNotFoundError, match=name[-4:]):
        sumac.Operator(tmp_path / name)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=name):
        sumac.Operator(tmp_path / name)


@pytest.mark.parametrize(
    "arguments, error, cause",
    [
        ({"A": [[1j]]}, TypeError, "complex128"),
        ({"A": [[1j]], "dtype": "f8"}, TypeError, "complex128"),
        ({"A": None}, TypeError, "object"),
        ({"A": np.ones((1, 1), "f2")}, TypeError, "float16"),
        ({"A": np.ma.ones((1, 1))}, TypeError, "masked"),
        ({"A": [1.0]}, ValueError, "1 dimensions"),
        ({"A": [[np.nan]]}, ValueError, "finite"),
        ({"A": [[1e300]], "dtype": "f4"}, ValueError, "finite"),
        ({"A": scipy.sparse.coo_array((10**6, 1))}, ValueError, "limits"),
        ({"dtype": int}, TypeError, "int64"),
        ({"alpha": np.inf}, ValueError, "finite"),
        ({"alpha": np.complex128(1j)}, TypeError, "alpha"),
        ({"beta": "1"}, TypeError, "beta"),
        ({"device": "tpu"}, ValueError, "no device 'tpu'"),
        ({"device": "cuda:99"}, ValueError, "no device cuda:99"),
        ({"columns": -1}, ValueError, "columns"),
        ({"columns": 1e6}, TypeError, "columns must be an integer"),
        ({"tuning_budget": -1}, ValueError, "tuning budget"),
    ],
)
def test_a_bad_argument_is_refused_with_its_cause(arguments, error, cause):
    with pytest.raises(error, match=cause):
        sumac.Operator(**{"A": [[1.0]], **arguments})


def test_a_factor_may_be_an_array_with_no_dimensions(a, b):
    assert_array_equal(sumac.Operator(a, alpha=np.array(2)) @ b, 2 * a @ b)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_operator_can_be_copied_and_pickled(a, b, dtype):
    a[2], b = 0, b.astype(dtype)
    op = sumac.Operator(a, "reference", alpha=2, dtype=dtype)
    copies = copy.copy(op), copy.deepcopy(op), pickle.loads(pickle.dumps(op))
    del op
    for one in copies:
        assert one.device == "reference"
        assert_array_equal(one @ b, 2 * a @ b)


def test_a_tuned_kernel_is_stored_and_taken_by_later_plans(rng, b):
    a = rng.integers(1, 4, (9, 7)).astype(float)
    tuned = sumac.Operator(a, "omp", columns=40, tuning_budget=0.05)
    assert_array_equal(tuned @ b, a @ b)
    path = os.path.join(os.environ["SUMAC_CACHE_DIR"], "tuning.db")
    with contextlib.closing(sqlite3.connect(path)) as database:
        winners = database.execute("select kernel from winners where m = 9 and n = 40").fetchall()
    assert winners == [(tuned.kernels["omp"],)]
    assert sumac.Operator(a, "omp", columns=40).kernels == tuned.kernels


def test_devices_describes_the_cpu():
    cpu = sumac.devices()["omp"]
    assert cpu.name and cpu.compute_units >= 1 and cpu.memory_bytes > 0


def test_threads_share_an_operator(a, b):
    op = sumac.Operator(a)
    with ThreadPoolExecutor(4) as threads:
        for scale, c in enumerate(threads.map(lambda scale: op @ (scale * b), range(64))):
            assert_array_equal(c, scale * a @ b)


def test_other_threads_run_during_a_product():
    op = sumac.Operator(np.ones((50, 50)), "reference")
    b, c = np.ones((50, 2000)), np.empty((50, 2000))
    start, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(start.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that only a release of the GIL lets the other thread in
    try:
        other.start()
        start.set()
        assert any(op(b, out=c) is c and ran for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        other.join()
