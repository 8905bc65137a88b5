"""`sumac-pyfr`, fused and unfused, and stock PyFR, on small cases of every feature."""

import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import agree
import launch
import pytest
from features import FEATURES

import sumac

pytest.importorskip("pyfr")

SUMAC_PYFR = "import sumac._pyfr; sumac._pyfr.main()"
EXPLAINED = "hexahedra", "anti-aliasing-ranks"
CLOSING_LINE = r"sumac-pyfr: (\d+) of PyFR's kernel launches became (\d+)(.*)\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pyfr")


@pytest.fixture(scope="module")
def solve(folder):
    """Runs a case once, and returns its outputs and its log. Only stock PyFR finds a libxsmm.

    Optimizing C would take most of the time. So one case is run as a user's would be; the others
    compile without that, and are interpreted when they are unfused.
    """
    source, xsmm, cc = Path(__file__).with_name("plain_xsmm.c"), folder / "xsmm.so", folder / "cc"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", xsmm], check=True)
    cc.write_text('#!/bin/sh\nexec cc "$@" -Og\n')
    cc.chmod(0o755)
    quick = {
        "stock": {"backend-openmp": {"cflags": "-O0"}},
        "unfused": {"backend-sumac": {"device": "reference"}},
    }

    @functools.cache
    def run(name, contender, backend="openmp"):
        if FEATURES[name].ranks > 1 and not shutil.which("mpiexec"):
            pytest.skip("there is no mpiexec")
        own = folder / f"{name}-{contender}-{backend}"
        is_usual = name == "hexahedra" and contender != "stock"
        changes = [{} if is_usual else quick.get(contender, {})]
        changes += [launch.EXPLAIN] * (contender == "sumac" and name in EXPLAINED)
        variables = {"PYFR_XSMM_LIBRARY_PATH": str(xsmm) if contender == "stock" else "absent"}
        variables |= (
            {} if is_usual else {"SUMAC_CC": str(cc), "SUMAC_CACHE_DIR": str(own / "cache")}
        )
        with mock.patch.dict(os.environ, variables):
            outputs = agree.solve(FEATURES[name], contender, backend, own, *changes)
        return outputs, (own / "log").read_text()

    return run


def assert_same_outputs(name, actual, expected):
    tolerance = FEATURES[name].tolerance
    differences = agree.differences(actual, expected)
    assert {output: size for output, size in differences.items() if size > tolerance} == {}

    first, last = (
        {key.split("/")[1]: data for key, data in expected.items() if f"solution-{n}" in key}
        for n in (0, 1)
    )
    assert min(agree.differences(last, first).values()) > 100 * tolerance


@pytest.mark.parametrize("name", FEATURES)
def test_fusing_changes_no_output(solve, name):
    assert_same_outputs(name, solve(name, "sumac")[0], solve(name, "unfused")[0])


@pytest.mark.parametrize(
    "name",
    ["hexahedra", "boundaries", "anti-aliasing-ranks", "entropy-filter-ranks", "ac-multigrid"],
)
def test_every_output_is_stock_pyfrs(solve, name):
    assert_same_outputs(name, solve(name, "sumac")[0], solve(name, "stock")[0])


@pytest.mark.parametrize("backend", ["opencl", "cuda", "hip"])
def test_every_output_is_stock_pyfrs_on_a_device(solve, backend):
    if f"{backend}:0" not in sumac.devices():
        pytest.skip(f"there is no {backend} device")
    actual, _ = solve("hexahedra", "sumac", backend)
    assert_same_outputs("hexahedra", actual, solve("hexahedra", "stock")[0])


@pytest.mark.parametrize(
    "name, ranks", [("boundaries", ""), ("anti-aliasing-ranks", " on 2 ranks")]
)
def test_one_closing_line_counts_the_kernels(solve, name, ranks):
    [(asked, fused, ending)] = re.findall(CLOSING_LINE, solve(name, "sumac")[1])
    [(_, unfused, _)] = re.findall(CLOSING_LINE, solve(name, "unfused")[1])
    assert 0 < int(fused) < min(int(asked), int(unfused))
    assert ending == ranks


def test_plans_are_printed_only_when_asked_for(solve):
    assert re.search("chain 1, on 36 elements:\n.* bytes", solve("hexahedra", "sumac")[1])
    assert "chain" not in solve("boundaries", "sumac")[1]


def test_a_stage_of_navier_stokes_is_two_chains(solve):
    plans = re.findall(r"a plan runs the chains (.*)", solve("hexahedra", "sumac")[1])
    assert max(len(plan.split()) for plan in plans) == 1 + 4 * 2


def test_the_interior_runs_while_messages_are_under_way(solve):
    log = solve("anti-aliasing-ranks", "sumac")[1]
    assert re.search(r"\(start MPI\)[^(]* (\d+)\[(\d+):\d+\].*\(finish MPI\).* \1\[0:\2\]", log)


def opencl_options(section, values):
    from pyfr.inifile import Inifile

    from sumac._pyfr.backend import find_device
    from sumac._pyfr.settings import options_from

    cfg = Inifile()
    for key, value in values.items():
        cfg.set(f"backend-{section}", key, value)
    with mock.patch.dict(os.environ, PYFR_OPENCL_LIBRARY_PATH="libOpenCL.so.1"):
        return options_from(cfg, "opencl", float, 0, find_device)


@pytest.mark.parametrize(
    "values, message",
    [
        ({"explian": True}, "has no option explian, only device, explain,"),
        ({"interfaces": "here"}, "interfaces is here, but must be elements or apart"),
        ({"tuning-budget": "long"}, "tuning-budget is long, but must be"),
    ],
)
def test_a_wrong_option_is_named(values, message):
    with pytest.raises(ValueError, match=message):
        opencl_options("sumac", values)


def test_an_opencl_device_is_chosen_as_in_stock_pyfr():
    if "opencl:0" not in sumac.devices():
        pytest.skip("there is no opencl device")
    name = sumac.devices()["opencl:0"].name
    assert opencl_options("opencl", {"device-id": name}).device == "opencl:0"
    for values in {"device-id": "absent"}, {"platform-id": 99}, {"device-type": "accelerator"}:
        with pytest.raises(ValueError, match=r"the device that \[backend-opencl\] names"):
            opencl_options("opencl", values)


def test_a_command_that_solves_nothing_has_no_closing_line(tmp_path):
    FEATURES["hexahedra"].write_mesh(tmp_path / "mesh.pyfrm")
    command = [sys.executable, "-c", SUMAC_PYFR, "partition", "list", tmp_path / "mesh.pyfrm"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "parts" in done.stdout


@pytest.mark.parametrize(
    "change, message",
    [
        ("import sys; sys.modules['pyfr'] = None", "PyFR is not installed"),
        ("import pyfr; pyfr.__version__ = '3.10'", "PyFR 3.10 is installed"),
    ],
)
def test_a_pyfr_that_does_not_fit_gets_one_line(change, message):
    command = [sys.executable, "-c", f"{change}; {SUMAC_PYFR}", "--version"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert re.fullmatch(f"sumac-pyfr: .*{message}.*pip install.*\n", done.stderr)
