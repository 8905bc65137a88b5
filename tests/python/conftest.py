import importlib.util
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import sumac


@pytest.fixture(scope="session", autouse=True)
def own_caches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("caches")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUMAC_CACHE_DIR", str(folder / "sumac"))
        patch.setenv("PYFR_OMP_CACHE_DIR", str(folder / "pyfr"))
        yield


@pytest.fixture(params=["reference", "omp", "opencl:0", "cuda:0"])
def device(request):
    if request.param not in sumac.devices():
        pytest.skip(f"there is no {request.param}")
    return request.param


@pytest.fixture
def mpiexec():
    """Runs a command on some ranks."""
    if not (shutil.which("mpiexec") and importlib.util.find_spec("mpi4py")):
        pytest.skip("there is no mpiexec, or no mpi4py")
    if not importlib.util.find_spec("sumac._mpi"):
        pytest.skip("Sumac was built with no MPI")
    settings = (Path(__file__).parents[2] / "cmake/mpi_test_environment.cmake").read_text()
    environment = os.environ | dict(re.findall(r"(\w+)=([\w:]+)", settings))

    def run(ranks, *command):
        words = ["mpiexec", "-n", str(ranks), *map(str, command)]
        return subprocess.run(words, env=environment, capture_output=True, text=True, timeout=600)

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def a(rng):
    """Small whole numbers, as in `b`, so that every product is exact in either precision."""
    return rng.integers(-3, 4, (5, 7)).astype(float)


@pytest.fixture
def b(rng):
    return rng.integers(-9, 10, (7, 33)).astype(float)
