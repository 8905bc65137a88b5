"""The manual's examples: Python blocks run, and compiled ones come from tested programs."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import sumac

ROOT = Path(__file__).parents[2]
COMPILED = ".c", ".cpp", ".cu", ".f90"


def blocks(language):
    found = []
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        text = page.read_text()
        if language == "python" and page.name == "tutorial.md":  # its blocks are one program
            text = re.sub(r"^```\n(?:(?!```python).*\n)*```python\n", "", text, flags=re.MULTILINE)
        for block in re.finditer(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
            line = text.count("\n", 0, block.start()) + 1
            found.append(pytest.param(block[1], id=f"{page.name}:{line}"))
    assert found
    return found


@pytest.mark.parametrize("code", blocks("python"))
def test_a_python_block_runs(code):
    for library in re.findall(r"^import (cupy|torch|jax)\b", code, re.MULTILINE):
        pytest.importorskip(library, reason=f"the block needs {library}, which is not installed")
        if not {"cuda:0", "hip:0"} & set(sumac.devices()):
            pytest.skip("the block needs a GPU")
    exec(code, {})


def unindented(text):
    return "\n".join(line.strip() for line in text.splitlines())


@pytest.mark.parametrize("code", blocks("(?:c|cpp|fortran)"))
def test_a_compiled_block_is_made_of_excerpts_of_one_example(code):
    files = [one for one in ROOT.glob("examples/**/*") if one.suffix in COMPILED]
    examples = [unindented(file.read_text()) for file in files]
    excerpts = unindented(code).split("\n\n")
    assert any(all(excerpt in example for excerpt in excerpts) for example in examples)


@pytest.mark.skipif(not shutil.which("sumac"), reason="the sumac command is not on the PATH")
@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_the_example_of_emitted_source_builds_as_its_comment_says(tmp_path):
    example = Path(shutil.copy(ROOT / "examples/c/emitted_kernel.c", tmp_path))
    commands = re.findall(r"^ \*     (.*?)(?: \*/)?$", example.read_text(), re.MULTILINE)
    subprocess.run(" && ".join([*commands, "./a.out"]), shell=True, check=True, cwd=tmp_path)
