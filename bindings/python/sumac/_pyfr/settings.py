"""What the `.ini` file says to the back end."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

import sumac
from sumac._pyfr.planner import Options

_SECTION = "backend-sumac"
_KEYS = {"device", "explain", "fuse", "interfaces", "tuning-budget"}

Finder: TypeAlias = Callable[[str, str, str, str], str | None]
"""From a back end's name, `platform-id`, `device-type` and `device-id` to a device of Sumac."""


def options_from(
    cfg: Any, backend: str, dtype: type, local_rank: int, find_device: Finder
) -> Options:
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
        device=given.get("device") or _device(cfg, backend, local_rank, find_device),
        dtype=np.dtype(dtype),
        fuse="fuse" not in given or cfg.getbool(_SECTION, "fuse"),
        hosts_interfaces=interfaces == "elements",
        explain="explain" in given and cfg.getbool(_SECTION, "explain"),
        tuning_budget=seconds,
    )


def _device(cfg: Any, backend: str, local_rank: int, find_device: Finder) -> str:
    """The one that stock PyFR's back end of this name would take."""
    if backend == "openmp":
        return "omp"
    if backend == "sumac":
        backend = next(iter(sumac.devices())).partition(":")[0]
        if backend == "omp":
            return backend
    section = f"backend-{backend}"
    given = cfg.items(section) if section in cfg.sections() else {}
    wanted = given.get("device-id", "local-rank").lower().replace("local-rank", str(local_rank))
    platform, kind = given.get("platform-id", "0").lower(), given.get("device-type", "all").lower()
    if wanted.isdecimal() and (platform, kind) == ("0", "all"):
        return f"{backend}:{wanted}"
    if wanted == "round-robin":
        count = sum(name.startswith(f"{backend}:") for name in sumac.devices())
        return f"{backend}:{local_rank % max(count, 1)}"
    if found := find_device(backend, platform, kind, wanted):
        return found
    raise ValueError(
        f"Sumac cannot use the device that [{section}] names, or there is none; name one of "
        f"`sumac devices` as device under [{_SECTION}]"
    )
