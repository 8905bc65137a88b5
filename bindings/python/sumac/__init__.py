"""A compiler for the time steps of high-order PDE solvers, on CPUs and GPUs.

State a step as a `Chain`, and plan it as a `ChainOperator`. An `Operator` is a single product.
"""

from sumac import gimmik
from sumac._bound_chain import BoundChain
from sumac._chain import Chain, StepEffect
from sumac._chain_array import ChainArray, empty, empty_pinned
from sumac._chain_graph import ChainGraph
from sumac._chain_operator import ChainOperator
from sumac._core import LOOPBACK_RANK, __version__
from sumac._devices import DeviceProperties, devices
from sumac._halo import Halo
from sumac._operator import Operator

__all__ = [
    "LOOPBACK_RANK",
    "BoundChain",
    "Chain",
    "ChainArray",
    "ChainGraph",
    "ChainOperator",
    "DeviceProperties",
    "Halo",
    "Operator",
    "StepEffect",
    "__version__",
    "devices",
    "empty",
    "empty_pinned",
    "gimmik",
]
