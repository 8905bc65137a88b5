"""A planned chain with its arrays and maps."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sumac import _arguments, _core
from sumac._arguments import is_scalar, real, text
from sumac._chain_operands import share, stream_of


@dataclass(frozen=True, slots=True)
class Names:
    """What a chain has declared."""

    scalars: tuple[str, ...]
    maps: frozenset[str]
    written: frozenset[str]


class BoundChain:
    """A chain with its arrays, its maps and its workspace; from `ChainOperator.bind`.

    It keeps the arrays alive. Its launches, and those of its replacements, share the workspace, so
    the caller must order any that go on different streams.
    """

    def __init__(
        self,
        names: Names,
        arrays: Mapping[str, Any],
        bind: "Callable[[_core._Operands], _core._BoundChain]",
        earlier: Mapping[str, Any],
    ) -> None:
        for name, value in arrays.items():
            if name in names.scalars:
                raise ValueError(f"the scalar '{name}' goes to each launch, and not to bind")
            if is_scalar(value):
                raise TypeError(f"{name} must be an array, but is {value!r}")
        self._names = names
        self._arrays = {**earlier, **arrays}
        self._stream = stream_of(self._arrays, names.written)
        self._binding = bind(share(arrays, names.written, self._stream)[0])

    @property
    def allocated_bytes(self) -> int:
        """The device's memory that the maps and the workspace take."""
        return self._binding.allocated_bytes

    def __call__(self, /, **scalars: float) -> None:
        """Queues the steps without the GIL, on the current stream of the arrays' library.

        It does not allocate or synchronize, and may be captured in a graph.
        """
        self._binding.launch(self._in_order(scalars), self._stream, None, "elements", 0, None)

    def run(self, scalars: list[float]) -> None:
        """As a call, with the scalars in the order of their declarations. It costs the least."""
        self._binding.launch(scalars, self._stream, None, "elements", 0, None)

    def launch(
        self,
        scalars: Mapping[str, float] | None = None,
        *,
        stream: Any = None,
        set: str = "elements",
        first: int = 0,
        count: int | None = None,
    ) -> None:
        """As a call, on a given stream or for a range of elements.

        Args:
            scalars: The chain's, by name.
            stream: A stream of CuPy or PyTorch, or the address of a CUDA or HIP stream or of an
                OpenCL queue.
            set: Steps on this set run for the range, and those on other sets for all elements.
            first: The start of the range.
            count: Its length; by default it runs to the end.
        """
        if not isinstance(scalars, Mapping | None):
            raise TypeError(f"scalars must be a dict, but is of type {type(scalars).__name__}")
        self._binding.launch(
            self._in_order(scalars or {}),
            self._stream,
            None if stream is None else _address_of(stream),
            text("set", set),
            _arguments.count("first", first),
            None if count is None else _arguments.count("count", count),
        )

    def replace(self, /, **arrays: Any) -> "BoundChain":
        """A new bound chain with some arrays replaced. It shares the maps and the workspace."""
        if maps := self._names.maps.intersection(arrays):
            raise ValueError(f"the map '{min(maps)}' cannot be replaced; bind again")
        return BoundChain(self._names, arrays, self._binding.replace, self._arrays)

    def _in_order(self, scalars: Mapping[str, float]) -> list[float]:
        names = self._names.scalars
        values = [real(name, scalars[name]) for name in names if name in scalars]
        if len(values) < len(scalars):
            unknown = next(name for name in scalars if name not in names)
            raise ValueError(f"the chain has no scalar '{unknown}'")
        if len(values) < len(names):
            missing = next(name for name in names if name not in scalars)
            raise ValueError(f"the scalar '{missing}' is missing")
        return values


def _address_of(stream: Any) -> int:
    for attribute in "ptr", "cuda_stream":  # CuPy's and PyTorch's
        stream = getattr(stream, attribute, stream)
    return _arguments.count("stream", stream)
