"""Warped boxes of any of PyFR's elements, written as `.pyfrm` files."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

SIDE = 2 * math.pi
_FACE = [("cidx", np.int16), ("off", np.int64)]


@dataclass(frozen=True)
class Box:
    """A box from -pi to pi, cut into cubes, and those into elements."""

    cubes: tuple[int, ...]
    # The shape in each layer of cubes across x, in turn. A layer of "pyr" also has tetrahedra, and
    # "tet" fits no other shape.
    layers: Sequence[str]
    # The boundaries that share each end of an axis, such as "x". Other axes are periodic.
    ends: Mapping[str, tuple[Sequence[str], Sequence[str]]] = field(default_factory=dict)
    curved: bool = False  # in the quarter at each end of y
    shuffled: bool = False
    warped: bool = True

    @property
    def boundaries(self) -> list[str]:
        return sorted({name for ends in self.ends.values() for end in ends for name in end})


def points_per_cube(shape: str, order: int) -> int:
    q = order + 1
    triangles = q * (q + 1)
    counts = {"quad": q * q, "tri": triangles, "hex": q**3, "pri": q * triangles}
    return (counts | {"tet": triangles * (q + 2)})[shape]


def write(path: Path, box: Box, ranks: int = 1) -> None:
    """Writes the mesh, with partitionings for one rank and for `ranks`."""
    from pyfr.progress import NullProgressSequence
    from pyfr.readers.base import BaseReader

    reader = BaseReader(NullProgressSequence())
    reader._to_raw_mesh = lambda _: _raw_mesh(box)
    reader.write(path, None)
    if ranks > 1:
        _partition(path, ranks)


def _partition(path: Path, ranks: int) -> None:
    """PyFR's own partitioners need METIS, KaHIP or Scotch."""
    import h5py
    from pyfr.partitioners import BasePartitioner, write_partitioning
    from pyfr.progress import NullProgressSequence

    def in_runs(_: Any, graph: Any, __: Any) -> Any:
        return np.arange(len(graph.vwts)) * 3 * ranks // len(graph.vwts) % ranks

    members = {"has_part_weights": True, "dflt_opts": {}, "_partition_graph": in_runs}
    with h5py.File(path, "r+") as mesh:
        weights = dict.fromkeys(mesh["eles"], 1)
        partitioner = type("InRuns", (BasePartitioner,), members)([1] * ranks, weights)
        write_partitioning(mesh, str(ranks), partitioner.partition(mesh, NullProgressSequence()))


def _cells(layer: str) -> list[tuple[str, Any]]:
    """The shape and the corners of each element in the unit cube, in PyFR's order."""
    square = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], float)
    planar = {"quad": [square], "tri": [square[[0, 1, 3]], square[[0, 3, 2]]]}
    if layer in planar:
        return [(layer, corners) for corners in planar[layer]]
    if base := {"hex": "quad", "pri": "tri"}.get(layer):
        return [(layer, np.array([(*c, z) for z in (0, 1) for c in cs])) for cs in planar[base]]
    if layer == "tet":
        paths = [np.cumsum([(0, 0, 0), *axes], 0) for axes in itertools.permutations(np.eye(3))]
        cells = [("tet", path) for path in paths]
    else:
        cells = [
            (shape, np.vstack([np.insert(face, axis, side, 1), [0.5] * 3]))
            for axis, shape in enumerate(["pyr", "tet", "tet"])
            for side in (0, 1)
            for face in planar["quad" if shape == "pyr" else "tri"]
        ]
    for _, corners in cells:
        if np.linalg.det(corners[[1, 2, -1]] - corners[0]) < 0:
            corners[[1, 2]] = corners[[2, 1]]
    return cells


def _corners(box: Box) -> dict[str, Any]:
    """For each shape, its elements' corners, in units of cubes."""
    origins = np.indices(box.cubes).reshape(len(box.cubes), -1).T
    parts: dict[str, list[Any]] = {}
    for index, layer in enumerate(box.layers):
        own = origins[origins[:, 0] % len(box.layers) == index]
        cells = _cells(layer)
        for shape in dict(cells):
            corners = own[:, None, None] + np.array([c for s, c in cells if s == shape])
            parts.setdefault(shape, []).append(corners.reshape(-1, *corners.shape[2:]))
    arrange = np.random.default_rng(0).permutation if box.shuffled else np.asarray
    return {shape: arrange(np.concatenate(parts[shape])) for shape in sorted(parts)}


def _place(box: Box, corners: Any) -> Any:
    angles = corners / box.cubes * SIDE - math.pi
    if not box.warped:
        return angles
    waves = np.sin(angles + 0.5 + np.arange(len(box.cubes)))
    # A sum of waves keeps the bases of pyramids parallelograms, as PyFR requires.
    other = 1 if "pyr" in box.layers else waves
    return angles + 0.15 * np.roll(waves, 1, -1) * other


def _bulge(box: Box, nodes: Any) -> Any:
    """How far the nodes lie from where straight edges would put them."""
    depth = np.minimum(nodes[..., 1], box.cubes[1] - nodes[..., 1])
    fading = np.maximum(1 - depth / math.ceil(box.cubes[1] / 4), 0)
    between = (np.sin(math.pi * nodes) ** 2).mean(-1)
    return (0.04 * fading * between)[..., None] * SIDE / np.array(box.cubes)


def _raw_mesh(box: Box) -> tuple[Any, dict[str, Any], list[str], dict[str, Any]]:
    """The nodes, elements, names of faces and periodic pairs, as PyFR's readers give them."""
    from pyfr.polys import get_polybasis
    from pyfr.shapes import BaseShape
    from pyfr.util import subclass_where

    order = 2 if box.curved else 1
    lattice = [2 * order * count + 1 for count in box.cubes]
    places = np.zeros((math.prod(lattice), len(lattice)))
    elements, centres, codec = {}, {}, []
    for name, corners in _corners(box).items():
        shape = subclass_where(BaseShape, name=name)
        weights = get_polybasis(name, 2, shape.std_ele(1)).nodal_basis_at
        to_nodes = weights(shape.std_ele(order))
        nodes = to_nodes @ corners
        bulge = _bulge(box, nodes) * box.curved
        numbers = np.ravel_multi_index(np.rint(2 * order * nodes.T).astype(int), lattice).T
        places[numbers] = to_nodes @ _place(box, corners) + bulge

        middle = {"line": (0,), "quad": (0, 0), "tri": (-1 / 3, -1 / 3)}
        centres[name] = weights([at(*middle[kind]) for kind, at, _ in shape.faces]) @ corners
        faces = len(shape.faces)
        codec += [f"eles/{name}", *(f"eles/{name}/{face}" for face in range(faces))]
        record = [("nodes", np.int64, len(to_nodes)), ("curved", bool), ("faces", _FACE, faces)]
        elements[name] = np.zeros(len(corners), record)
        elements[name]["nodes"] = numbers
        elements[name]["curved"] = bulge.max((1, 2)) > 1e-9

    used = np.unique(np.concatenate([table["nodes"].ravel() for table in elements.values()]))
    for table in elements.values():
        table["nodes"] = np.searchsorted(used, table["nodes"])
    codec += [f"bc/{name}" for name in box.boundaries]
    return places[used], elements, codec, _connect(box, elements, centres, codec)


def _connect(
    box: Box, elements: dict[str, Any], centres: dict[str, Any], codec: list[str]
) -> dict[str, Any]:
    """Fills in what lies across each face, and returns the periodic pairs."""
    tables = []
    for name, table in elements.items():
        own = np.zeros(table["faces"].shape, _FACE)
        own["off"], own["cidx"] = np.indices(own.shape)
        own["cidx"] += codec.index(f"eles/{name}/0")
        tables.append(own.ravel())
    faces = np.concatenate(tables)
    across = np.zeros_like(faces)

    # The centre of every face is a whole number of sixths of a cube.
    sixths = np.concatenate([centre.reshape(-1, len(box.cubes)) for centre in centres.values()])
    sixths, period = np.rint(6 * sixths).astype(int), 6 * np.array(box.cubes)
    for letter, ends in box.ends.items():
        axis = "xyz".index(letter)
        for position, names in zip([0, period[axis]], ends, strict=True):
            (at_end,) = np.nonzero(sixths[:, axis] == position)
            for name, share in zip(names, np.array_split(at_end, len(names)), strict=True):
                across[share] = codec.index(f"bc/{name}"), -1

    (inner,) = np.nonzero(across["off"] == 0)
    keys = np.ravel_multi_index(sixths[inner].T, period, mode="wrap")
    pairs = inner[np.argsort(keys, kind="stable")].reshape(-1, 2)
    across[pairs] = faces[pairs[:, ::-1]]
    shares = np.split(across, np.cumsum([len(table) for table in tables])[:-1])
    for table, share in zip(elements.values(), shares, strict=True):
        table["faces"] = share.reshape(len(table), -1)

    wraps = sixths[pairs[:, 0]] != sixths[pairs[:, 1]]
    return {str(axis): faces[pairs[wrap]] for axis, wrap in enumerate(wraps.T) if wrap.any()}
