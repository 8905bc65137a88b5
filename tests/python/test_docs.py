"""The manual's examples: Python blocks run, and C and Fortran blocks come from tested programs."""

import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sumac

ROOT = Path(__file__).parents[2]


def blocks(language, *pages):
    found = []
    for page in pages:
        text = (ROOT / "docs" / page).read_text()
        for block in re.finditer(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
            line = text.count("\n", 0, block.start()) + 1
            found.append(pytest.param(block[1], id=f"{page}:{line}"))
    assert found
    return found


@pytest.mark.parametrize("code", blocks("python", "python.md", "kernel-source.md"))
def test_a_python_block_runs(code):
    for library in re.findall(r"^import (cupy|torch|jax)\b", code, re.MULTILINE):
        pytest.importorskip(library, reason=f"the block needs {library}, which is not installed")
        if not {"cuda:0", "hip:0"} & set(sumac.devices()):
            pytest.skip("the block needs a GPU")
    exec(code, {})


@pytest.mark.parametrize("code", blocks("python", "chains.md"))
def test_a_python_block_on_chains_runs_with_what_it_leaves_out(code, rng):
    points, face_points, elements = 4, 6, 32
    rest = """
steps.array("metric", points, 3, 3).array("common", face_points, 5).array("rate", points, 5)
steps.temporary("flux", points, 5, 3).pointwise("f", ["u", "metric"], "flux", SOURCE)"""
    source = "for (int i = 0; i < 15; ++i) flux[i / 5][i % 5] = metric[i / 5][0] * u[i % 5];"
    shapes = {
        "divergence": (points, 3 * points),
        "correction": (points, face_points),
        "u": (points, 5 * elements),
        "metric": (3 * points, 3 * elements),
        "common": (face_points, 5 * elements),
        "rate": (points, 5 * elements),
    }
    given = {name: rng.integers(-9, 10, shape).astype(float) for name, shape in shapes.items()}
    sizes = {"points": points, "face_points": face_points, "elements": elements}
    exec(code.replace("# and so on", rest), {"sumac": sumac, "SOURCE": source, **sizes, **given})
    flux = np.tile(given["metric"][:, :elements], 5) * np.tile(given["u"], (3, 1))
    expected = given["divergence"] @ flux + given["correction"] @ given["common"]
    assert_array_equal(given["rate"], expected)


@pytest.mark.parametrize("code", blocks("(?:c|fortran)", "c-and-fortran.md", "kernel-source.md"))
def test_a_compiled_block_is_an_excerpt_of_an_example(code):
    examples = [*ROOT.glob("examples/c/*.c"), *ROOT.glob("examples/fortran/*.f90")]
    forms = [code, textwrap.indent(code, "    ")]
    assert any(form in example.read_text() for form in forms for example in examples)


@pytest.mark.skipif(not shutil.which("sumac"), reason="the sumac command is not on the PATH")
@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_the_example_of_emitted_source_builds_as_its_comment_says(tmp_path):
    example = Path(shutil.copy(ROOT / "examples/c/emitted_kernel.c", tmp_path))
    commands = re.findall(r"^ \*     (.*?)(?: \*/)?$", example.read_text(), re.MULTILINE)
    subprocess.run(" && ".join([*commands, "./a.out"]), shell=True, check=True, cwd=tmp_path)
