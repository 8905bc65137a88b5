"""`sumac-pyfr` beside stock PyFR, on a small generated mesh."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cases
import meshes
import numpy as np
import pytest

import sumac
from sumac._matrix import as_matrix

pytest.importorskip("pyfr")
h5py = pytest.importorskip("h5py")

PYFR = [sys.executable, "-m", "pyfr"]
SUMAC_PYFR = [sys.executable, "-c", "import sumac._pyfr; sumac._pyfr.main()"]
ORDER = 2
CASE = cases.Case(meshes.Box((4, 4, 4), ["pri"]), ORDER, steps=4)
VARIABLES = {
    "OMP_NUM_THREADS": "1",
    "PYFR_OPENCL_LIBRARY_PATH": "libOpenCL.so.1",
    "MPIEXEC_TIMEOUT": "60",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}


def run(command, folder, **variables):
    environment = os.environ | VARIABLES | variables
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if "-cl-std specified OpenCL C version 2.0" in done.stderr:
        pytest.skip("the first OpenCL device cannot compile PyFR's own kernels")
    assert done.returncode == 0, done.stderr
    return done.stderr


def solve(command, case, folder, backend="openmp", extra="", **variables):
    """Runs the case, and returns the first solution, the last, and the standard error."""
    writer = f"dt-out = {CASE.steps * CASE.time_step!r}\nbasedir = .\nbasename = {{n}}"
    # A one-sided viscous flux would depend on the partitioning.
    cases.save(folder / "box.ini", CASE.configuration({"solver-interfaces": {"ldg-beta": 0}}))
    settings = (folder / "box.ini").read_text()
    (folder / "box.ini").write_text(
        f"{settings}\n[soln-plugin-writer]\n{writer}\n"
        f"[backend-cuda]\ndevice-id = 0\n[backend-hip]\ndevice-id = 0\n"
        f"[backend-opencl]\ndevice-id = 0\n{extra}"
    )
    arguments = ["run", "-b", backend, case / "box.pyfrm", "box.ini"]
    errors = run(command + arguments, folder, **variables)
    solutions = []
    for name in ["0.pyfrs", "1.pyfrs"]:
        with h5py.File(folder / name) as file:
            solutions.append(file[f"soln/p{ORDER}-pri"][()])
    return *solutions, errors


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("case")
    CASE.write_mesh(folder / "box.pyfrm")
    return folder


@pytest.fixture(scope="module")
def expected(case):
    source = Path(__file__).with_name("plain_xsmm.c")
    run(["cc", "-O2", "-shared", "-fPIC", source, "-o", "xsmm.so"], case)
    first, last, _ = solve(PYFR, case, case, PYFR_XSMM_LIBRARY_PATH=str(case / "xsmm.so"))
    assert np.abs(last - first).max() > 1e-3
    return last


def check(result, expected, ranks=""):
    _, actual, errors = result
    assert np.abs(actual - expected).max() <= 1e-12 * np.abs(expected).max()
    assert len(re.findall(rf"Sumac took ([1-9]\d*) of \1 matrix products{ranks}\n", errors)) == 1


@pytest.mark.parametrize("backend", ["openmp", "opencl", "cuda", "hip"])
def test_the_solution_is_stock_pyfrs_with_no_libxsmm(case, expected, tmp_path, backend):
    if backend != "openmp" and f"{backend}:0" not in sumac.devices():
        pytest.skip(f"there is no {backend} device")
    check(solve(SUMAC_PYFR, case, tmp_path, backend, PYFR_XSMM_LIBRARY_PATH="absent"), expected)


def test_the_solution_is_the_same_where_blocks_are_fetched_first(case, expected, tmp_path):
    change = "import sumac._core; sumac._core.most_cached_matrix_bytes = lambda: 0"
    check(solve([sys.executable, "-c", f"{change}; {SUMAC_PYFR[-1]}"], case, tmp_path), expected)


def test_an_opencl_kernel_keeps_its_buffers_from_their_last_release(monkeypatch):
    if "opencl:0" not in sumac.devices():
        pytest.skip("there is no opencl device")
    monkeypatch.setenv("PYFR_OPENCL_LIBRARY_PATH", "libOpenCL.so.1")
    from pyfr.backends.opencl.driver import OpenCL

    cl = OpenCL()
    cl.set_device(cl.get_platforms()[0].get_devices()[0])
    device = sumac._core.PyfrDevice.opencl(cl.ctx, int(cl.dev))
    product = sumac._core.PyfrProduct(device, as_matrix([[2.0]]), 1, 0, 8, 8, 8, 0)
    buffers = cl.mem_alloc(64), cl.mem_alloc(64)
    product.opencl_kernel(*map(int, buffers))
    ask, reference_count = ctypes.CDLL("libOpenCL.so.1").clGetMemObjectInfo, 0x1105
    for buffer in buffers:
        handle, count = ctypes.c_void_p(int(buffer)), ctypes.c_uint()
        assert ask(handle, reference_count, ctypes.c_size_t(4), ctypes.byref(count), None) == 0
        assert count.value == 2


def test_two_ranks_tune_and_report_once(case, expected, tmp_path):
    if not shutil.which("mpiexec"):
        pytest.skip("there is no mpiexec")
    from pyfr.partitioners import BasePartitioner, write_partitioning
    from pyfr.progress import NullProgressSequence

    class Halves(BasePartitioner):  # PyFR's own need METIS, KaHIP or Scotch
        has_part_weights, dflt_opts = True, {}

        def _partition_graph(self, graph, weights):
            return np.arange(len(graph.vwts)) * 2 // len(graph.vwts)

    with h5py.File(case / "box.pyfrm", "r+") as mesh:
        write_partitioning(
            mesh, "2", Halves([1, 1], {"pri": 1}).partition(mesh, NullProgressSequence())
        )
    command, tuning = ["mpiexec", "-n", "2", *SUMAC_PYFR], "[backend-sumac]\ntuning-budget = 0.01"
    result = solve(command, case, tmp_path, extra=tuning, SUMAC_CACHE_DIR=str(tmp_path))
    check(result, expected, " on 2 ranks")
    assert (tmp_path / "tuning.db").exists()


@pytest.mark.parametrize(
    "change, message",
    [
        ("import sys; sys.modules['pyfr'] = None", "PyFR is not installed"),
        ("import pyfr; pyfr.__version__ = '3.10'", "but PyFR 3.10 is installed"),
        ("from pyfr.backends.openmp import xsmm; del xsmm.OpenMPXSMMKernels", "lacks .*XSMM"),
    ],
)
def test_a_pyfr_that_does_not_fit_gets_one_line(change, message):
    command = [sys.executable, "-c", f"{change}; {SUMAC_PYFR[-1]}", "--version"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert re.fullmatch(f"sumac-pyfr: .*{message}.*pip install.*\n", done.stderr)
