"""Cases that others wrote: in a folder, each NAME.ini with NAME.pyfrm, NAME.msh or NAME.msh.xz."""

import configparser
import lzma
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import cases


@dataclass(frozen=True)
class Published:
    ini: Path
    mesh: Path

    def configuration(self, *changes: cases.Settings) -> configparser.ConfigParser:
        """As published, except that plugins write to the current folder."""
        parser = cases.merged()
        parser.read_string(self.ini.read_text())
        for section in parser.values():
            if "basedir" in section:
                section["basedir"] = "."
            if "file" in section:
                section["file"] = Path(section["file"]).name
        return cases.merged(parser, *changes)

    @property
    def tolerance(self) -> float:
        precision = self.configuration().get("backend", "precision", fallback="double")
        return 1e-5 if precision == "single" else 1e-11

    @property
    def amplifies_rounding(self) -> bool:
        settings = self.configuration()
        return (
            settings.get("solver", "shock-capturing", fallback="") == "entropy-filter"
            or settings.get(cases.TIME, "pseudo-controller", fallback="") == "local-pi"
        )

    def write_mesh(self, path: Path) -> None:
        if self.mesh.suffix == ".pyfrm":
            shutil.copyfile(self.mesh, path)
            return
        text = self.mesh.read_bytes()
        text = lzma.decompress(text) if self.mesh.suffix == ".xz" else text
        command = [sys.executable, "-m", "pyfr", "import", "-t", "gmsh", "-", str(path)]
        subprocess.run(command, input=text, check=True)


def find(folder: Path) -> dict[str, Published]:
    """Throws ValueError if there is no case, or one has no mesh."""
    found = {}
    for ini in sorted(folder.resolve().glob("*.ini")):
        candidates = [ini.with_name(ini.stem + end) for end in [".pyfrm", ".msh", ".msh.xz"]]
        if not (mesh := next(filter(Path.exists, candidates), None)):
            raise ValueError(f"{ini} has no mesh of the same name beside it")
        found[ini.stem] = Published(ini, mesh)
    if not found:
        raise ValueError(f"{folder} holds no .ini file")
    return found
