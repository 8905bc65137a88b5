"""Draw time / floor for each operator and tool, and print the means.

The inputs are CSV files of `sumac bench` or `sumac-peers`, all from one device. From .jsonl files
of `pyfr/compare.py`, draw the speed-up of each case over stock PyFR instead.
"""

import argparse
import csv
import json
import math
import os
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

TOOLS = {"blas_us": "vendor BLAS", "gimmik_us": "GiMMiK", "xsmm_us": "libxsmm", "time_us": "Sumac"}
STYLES = {"blas_us": "C7x", "gimmik_us": "C0+", "xsmm_us": "C2+", "time_us": "C3."}

Row = dict[str, str]


def read_rows(paths: list[Path]) -> list[Row]:
    """Return the rows of all files, from the fewest non-zeros to the most."""
    rows: list[Row] = []
    for path in paths:
        with path.open(newline="", encoding="utf-8-sig") as file:
            rows += csv.DictReader(file)
    return sorted(rows, key=lambda row: int(row["nnz"]))


def ratio(row: Row, column: str) -> float:
    """Return time / floor, or NaN where the tool had no kernel."""
    return float(row.get(column, "nan")) / float(row["floor_us"])


def print_summary(rows: list[Row]) -> None:
    """Print each tool's mean, and how Sumac stands against the best peer of each operator."""
    for column in [*TOOLS, "untuned_us"]:
        if known := [r for row in rows if not math.isnan(r := ratio(row, column))]:
            mean = geometric_mean(known)
            print(f"{column:11} {len(known):4} operators, mean {mean:.3f}, worst {max(known):.3f}")
    leads = {}
    for row in rows:
        peers = [ratio(row, column) for column in TOOLS if column != "time_us"]
        if known := [r for r in peers if not math.isnan(r)]:
            leads[row["operator"]] = min(known) / ratio(row, "time_us")
    if leads:
        worst = min(leads, key=leads.__getitem__)
        mean = geometric_mean(leads.values())
        print(f"best peer / Sumac: mean {mean:.3f}, least {leads[worst]:.3f} on {worst}")


def draw(rows: list[Row], title: str) -> Figure:
    """Return the chart of time / floor."""
    figure, axes = plt.subplots(figsize=(9, 3.8), layout="constrained")
    for column, tool in TOOLS.items():
        ratios = [ratio(row, column) for row in rows]
        if not all(map(math.isnan, ratios)):
            axes.plot(ratios, STYLES[column], label=tool, markersize=6)
    axes.axhline(1, color="black", linewidth=0.7)
    axes.set_yscale("log")
    ticks = [t for t in (1, 1.25, 1.5, 2, 3, 5, 10, 30) if t <= axes.get_ylim()[1]]
    axes.set_yticks(ticks, [str(tick) for tick in ticks])
    axes.minorticks_off()
    places = range(0, len(rows), max(len(rows) // 10, 1))
    axes.set_xticks(places, [rows[i]["nnz"] for i in places])
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="operators, by their non-zeros", ylabel="time / floor")
    axes.legend(ncols=4, loc="upper center")
    return figure


def read_speedups(paths: list[Path]) -> dict[str, list[dict[str, Any]]]:
    """Return each back end's cases by name. Of two lines for one case, the later counts."""
    lines = [json.loads(line) for path in paths for line in path.read_text().splitlines() if line]
    backends: dict[str, list[dict[str, Any]]] = {line["backend"]: [] for line in lines}
    latest = {(line["backend"], line["case"]): line for line in lines}
    for (backend, _), line in sorted(latest.items()):
        backends[backend].append(line)
    return backends


def print_speedups(backends: dict[str, list[dict[str, Any]]]) -> None:
    """Print each back end's mean, and the cases that failed or differed from stock."""
    for backend, lines in backends.items():
        if known := [line["speedup"] for line in lines if line["agree"]]:
            mean = geometric_mean(known)
            print(f"{backend}: {len(known)} cases, mean {mean:.2f}, least {min(known):.2f}")
        if failed := [line["case"] for line in lines if not line["agree"]]:
            print(f"{backend}: no result for {', '.join(failed)}")


def draw_speedups(backends: dict[str, list[dict[str, Any]]], title: str) -> Figure:
    """Return a chart with a bar for each case. One that failed has none."""
    count = sum(map(len, backends.values()))
    figure, axes = plt.subplots(figsize=(8, 1.2 + 0.21 * count), layout="constrained")
    names: list[str] = []
    for backend, lines in backends.items():
        places = range(len(names), len(names) + len(lines))
        speedups = [line["speedup"] if line["agree"] else 0 for line in lines]
        bars = axes.barh(places, speedups, label=f"-b {backend}")
        axes.bar_label(bars, [f"{s:.2f}x" if s else "failed" for s in speedups], padding=3)
        names += [line["case"] for line in lines]
    axes.axvline(1, color="black", linewidth=0.7)
    axes.set_yticks(range(count), names, parse_math=False)
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="speed of whole steps, over stock PyFR's", ylim=(count - 0.4, -0.6))
    axes.margins(x=0.12)
    axes.legend(loc="lower right")
    return figure


def save(figure: Figure, output: Path) -> None:
    """Write the chart, in the format that the file's name ends in."""
    with tempfile.TemporaryDirectory(dir=output.resolve().parent) as folder:
        draft = Path(folder, output.name)
        figure.savefig(draft, dpi=110)
        draft.replace(output.resolve())


def objection_to(output: Path, inputs: list[Path]) -> str | None:
    """Return why the chart must not go to this file, if there is a reason."""
    formats = FigureCanvasBase.get_supported_filetypes()
    if output.suffix[1:].lower() not in formats:
        return "must end in a picture's format, such as .png or .svg"
    if not output.resolve().parent.is_dir():
        return "is in a folder that does not exist"
    if not output.exists():
        return None
    if any(map(output.samefile, inputs)):
        return "is also an input"
    if not (output.stat().st_mode & 0o222 and os.access(output, os.W_OK)):
        return "is write-protected"
    if not output.is_file() or output.resolve().suffix[1:].lower() not in formats:
        return "is not a picture"
    return None


def main() -> None:
    """Summarize and draw the files named on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="CSV or .jsonl files")
    parser.add_argument("-o", "--output", type=Path, help="the chart, as .png or .svg")
    parser.add_argument("--title", default="")
    args = parser.parse_args()
    if args.output and (objection := objection_to(args.output, args.results)):
        parser.error(f"the output {args.output} {objection}")
    if all(path.suffix == ".jsonl" for path in args.results):
        print_speedups(backends := read_speedups(args.results))
        figure = draw_speedups(backends, args.title)
    else:
        print_summary(rows := read_rows(args.results))
        figure = draw(rows, args.title)
    if args.output:
        save(figure, args.output)


if __name__ == "__main__":
    main()
