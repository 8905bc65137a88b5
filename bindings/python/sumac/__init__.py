"""Small constant operators on millions of columns, on CPUs and GPUs.

op = sumac.Operator(A)   # plan once
C = op @ B               # apply often
"""

from sumac import gimmik
from sumac._bound_chain import BoundChain
from sumac._chain import Chain, StepEffect
from sumac._chain_array import ChainArray
from sumac._chain_operator import ChainOperator
from sumac._core import __version__
from sumac._devices import DeviceProperties, devices
from sumac._operator import Operator

__all__ = [
    "BoundChain",
    "Chain",
    "ChainArray",
    "ChainOperator",
    "DeviceProperties",
    "Operator",
    "StepEffect",
    "__version__",
    "devices",
    "gimmik",
]
