"""What DLPack leaves to each array library: its current stream, and how to make a result."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from sumac import _core

# DLPack's device types CUDA, ROCm and CUDA managed, with its number for each one's default stream.
_DEFAULT_STREAMS = {2: 1, 10: 0, 13: 1}


@dataclass(frozen=True, slots=True)
class Library:
    """How to work on the arrays of one library."""

    export: Callable[[Any], object]
    """An array's DLPack capsule, with no ordering of streams; BufferError if it would mislead."""
    empty: Callable[[Any, tuple[int, ...]], Any]
    """A new array of a shape, with the dtype and device of another."""
    stream: Callable[[int], int]
    """This thread's current stream on a device."""


def default_stream(device: int) -> int:
    return 0


def _find_library(kind: type) -> Library | None:
    """The library of NumPy's, CuPy's or PyTorch's arrays. Any other kind is foreign."""
    if issubclass(kind, np.ndarray):
        return None if issubclass(kind, np.ma.MaskedArray) else _NUMPY
    # Whoever has one of their arrays has imported them.
    if (cupy := sys.modules.get("cupy")) and issubclass(kind, cupy.ndarray):
        return _cupy(cupy)
    if (torch := sys.modules.get("torch")) and issubclass(kind, torch.Tensor):
        return _torch(torch)
    return None


library_of: Callable[[type], Library | None] = cache(_find_library)

_NUMPY = Library(
    lambda array: array.__dlpack__(max_version=(1, 0)),
    lambda like, shape: np.empty(shape, like.dtype),
    default_stream,
)


@cache
def _cupy(cupy: Any) -> Library:
    def empty(like: Any, shape: tuple[int, ...]) -> Any:
        with like.device:
            return cupy.ndarray(shape, like.dtype)

    def export(array: Any) -> object:
        strides = array.strides
        if strides and (strides[0] | strides[-1]) % array.itemsize:  # CuPy would round them down
            raise BufferError(f"its strides, {strides} bytes, are not whole elements")
        return array.__dlpack__(stream=-1)

    current_stream = cupy.cuda.get_current_stream
    return Library(export, empty, lambda device: current_stream(device).ptr)


@cache
def _torch(torch: Any) -> Library:
    # `Tensor.__dlpack__` and `torch.cuda.current_stream` each take longer than a launch.
    to_dlpack = torch.utils.dlpack.to_dlpack

    def export(tensor: Any) -> object:
        if tensor.requires_grad and torch.is_grad_enabled():
            raise BufferError("it requires a gradient, which Sumac does not compute; use detach()")
        if tensor.is_neg():
            raise BufferError("its negative bit is set; use resolve_neg()")
        return to_dlpack(tensor)

    return Library(
        export,
        lambda like, shape: like.new_empty(shape),
        lambda device: torch._C._cuda_getCurrentRawStream(device),
    )


def foreign_export(name: str, array: Any, stream: Callable[[int], int]) -> Callable[[Any], object]:
    """An export of any DLPack array that makes `stream` wait for its values.

    The array's library does not know when the work on it ends, so the caller must wait for that.
    """
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array; use {name}.filled()")
    if not hasattr(array, "__dlpack_device__"):
        raise TypeError(f"{name} is a {type(array).__name__}, not an array that supports DLPack")
    if isinstance(array, np.ndarray):
        return _NUMPY.export
    device_type, device = _device_of(name, array)
    default = _DEFAULT_STREAMS.get(device_type)
    consumer = None if default is None else stream(device) or default
    library = library_of(type(array))

    def export(array: Any) -> object:
        if library:
            library.export(array)  # for its checks, which `__dlpack__` lacks
        try:  # only a versioned capsule can hold a read-only array
            return array.__dlpack__(stream=consumer, max_version=(1, 0))
        except TypeError:
            return array.__dlpack__(stream=consumer)

    return export


def foreign_empty(like: Any, shape: tuple[int, ...], precision: _core.Precision) -> Any:
    """A DLPack array on the device of `like`, for `foreign_result` once it is filled."""
    if not hasattr(like, "__array_namespace__"):
        raise TypeError(f"Sumac cannot make a {type(like).__name__}; pass an array as out")
    return _core.empty(like, *_device_of("B", like), shape, precision)


def foreign_result(like: Any, filled: Any) -> Any:
    return like.__array_namespace__().from_dlpack(filled)


def _device_of(name: str, array: Any) -> tuple[int, int]:
    try:
        device_type, device = array.__dlpack_device__()
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"{name} cannot be shared through DLPack: {error}") from error
    return int(device_type), device
