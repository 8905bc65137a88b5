"""The scripts in bench/ report what happened, and leave users' files alone."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from machine import seconds_outside

BENCH = Path(__file__).parents[2] / "bench"
RESULTS = "operator,nnz,time_us,floor_us\na,4,2,1\n"


def run(script: str, *arguments: object) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, str(BENCH / script), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_chart_replaces_only_a_picture(tmp_path: Path) -> None:
    pytest.importorskip("matplotlib", reason="chart.py draws with Matplotlib")
    for name in ["results.csv", "a.mtx", "kept.png", "old.svg"]:
        (tmp_path / name).write_text(RESULTS)
    (tmp_path / "twin.png").hardlink_to(tmp_path / "results.csv")
    (tmp_path / "link.png").symlink_to("a.mtx")
    (tmp_path / "kept.png").chmod(0o444)
    for name, cause in [("twin", "an input"), ("link", "not a picture"), ("kept", "protected")]:
        output = tmp_path / f"{name}.png"
        assert cause in run("chart.py", tmp_path / "results.csv", "-o", output).stderr
        assert output.read_text() == RESULTS
    run("chart.py", tmp_path / "results.csv", "-o", tmp_path / "old.svg").check_returncode()
    assert "<svg" in (tmp_path / "old.svg").read_text()


def test_a_chart_of_speedups_gives_no_bar_to_a_wrong_solution(tmp_path: Path) -> None:
    pytest.importorskip("matplotlib", reason="chart.py draws with Matplotlib")
    lines = [
        json.dumps({"case": name, "backend": "cuda", "speedup": speedup, "agree": name != "c"})
        for name, speedup in [("a", 1), ("b", 8), ("c", 9), ("a", 2)]
    ]
    (tmp_path / "steps.jsonl").write_text("\n".join(lines))
    done = run("chart.py", tmp_path / "steps.jsonl", "-o", tmp_path / "steps.svg")
    assert done.stdout == "cuda: 2 cases, mean 4.00, least 2.00\ncuda: no result for c\n"
    chart = (tmp_path / "steps.svg").read_text()
    assert "8.00x" in chart and "9.00x" not in chart


@pytest.mark.parametrize("script", ["pyfr/compare.py", "pyfr/agree.py"])
def test_a_comparison_leaves_an_existing_folder(tmp_path: Path, script: str) -> None:
    (tmp_path / "case.ini").write_text("precious")
    assert f"{tmp_path} exists" in run(script, "openmp", tmp_path).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_a_case_that_fails_or_runs_out_of_time_does_not_stop_the_others(tmp_path: Path) -> None:
    pytest.importorskip("pyfr")
    (tmp_path / "broken.ini").touch()
    (tmp_path / "broken.msh.xz").write_text("not compressed")
    options = ["--cases", "broken", "hex-p2", "--points=1", "--jobs=1", "--timeout=0"]
    done = run("pyfr/compare.py", "openmp", tmp_path / "runs", *options, "--published", tmp_path)
    errors = {row["case"]: row["error"] for row in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 1
    assert "format not supported" in errors["broken"] and "ran out of time" in errors["hex-p2"]


def test_overlapping_pauses_are_left_out_of_a_time_once() -> None:
    assert seconds_outside((10, 20), [(12, 15), (0, 11), (13, 14), (14, 16), (19, 30)]) == 4
