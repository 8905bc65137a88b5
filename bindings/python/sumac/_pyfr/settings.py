"""What the `.ini` file says to the back end."""

from typing import Any

import numpy as np

import sumac
from sumac._pyfr.planner import Options

_SECTION = "backend-sumac"
_KEYS = {"device", "explain", "fuse", "interfaces", "tuning-budget"}


def options_from(cfg: Any, backend: str, dtype: type, local_rank: int) -> Options:
    given = cfg.items(_SECTION) if _SECTION in cfg.sections() else {}
    if unknown := sorted(set(given) - _KEYS):
        raise ValueError(
            f"[{_SECTION}] has no option {unknown[0]}, only {', '.join(sorted(_KEYS))}"
        )
    interfaces = given.get("interfaces", "elements")
    if interfaces not in ("elements", "apart"):
        raise ValueError(f"interfaces is {interfaces}, but must be elements or apart")
    budget = given.get("tuning-budget", "0")
    try:
        seconds = float(budget)
    except ValueError:
        raise ValueError(f"tuning-budget is {budget}, but must be a number of seconds") from None
    # PyFR's getters store their default, which would then show in every solution file.
    return Options(
        device=given.get("device") or _device(cfg, backend, local_rank),
        dtype=np.dtype(dtype),
        fuse="fuse" not in given or cfg.getbool(_SECTION, "fuse"),
        hosts_interfaces=interfaces == "elements",
        explain="explain" in given and cfg.getbool(_SECTION, "explain"),
        tuning_budget=seconds,
    )


def _device(cfg: Any, backend: str, local_rank: int) -> str:
    """The one that stock PyFR's back end of this name would take."""
    if backend == "openmp":
        return "omp"
    if backend == "sumac":
        backend = next(iter(sumac.devices())).partition(":")[0]
        if backend == "omp":
            return backend
    section = f"backend-{backend}"
    given = cfg.items(section) if section in cfg.sections() else {}
    remedy = f"name one of `sumac devices` as device under [{_SECTION}]"
    for key, usual in ("platform-id", "0"), ("device-type", "all"):
        if given.get(key, usual).lower() != usual:
            raise ValueError(f"Sumac does not choose a device by {key}; {remedy}")
    wanted = given.get("device-id", "local-rank").lower()
    if wanted.isdecimal() or wanted == "local-rank":
        return f"{backend}:{wanted if wanted.isdecimal() else local_rank}"
    own = {name: one for name, one in sumac.devices().items() if name.startswith(f"{backend}:")}
    if own and wanted == "round-robin":
        return list(own)[local_rank % len(own)]
    for name, properties in own.items():
        if properties.name.lower() == wanted:
            return name
    raise ValueError(f"Sumac finds no {backend} device by the device-id {wanted}; {remedy}")
