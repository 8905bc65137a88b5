"""Launches of bound chains that go to the device as one."""

from collections.abc import Iterable, Mapping

from sumac._bound_chain import BoundChain


class ChainGraph:
    """Launches of bound chains in a row, such as the stages of a time step.

    On CUDA and HIP they are one graph, halos and reductions included. It goes on the current stream
    of the first chain's arrays.

    Raises:
        ValueError: There is no launch, or they differ in their device or dtype.
    """

    def __init__(self, launches: Iterable[BoundChain]) -> None:
        self._launches = list(launches)
        if not all(isinstance(one, BoundChain) for one in self._launches):
            raise TypeError("launches must be a list of what ChainOperator.bind gives")
        bindings = [one._binding for one in self._launches]
        if len({type(one) for one in bindings}) != 1:
            raise ValueError("a graph needs at least one launch, and one dtype")
        self._graph = bindings[0].graph_of(bindings)
        self._stream = self._launches[0]._stream

    def __call__(self, *scalars: Mapping[str, float]) -> None:
        """Queues them all, with a dict of scalars for each launch; or with none, if none has any.

        The first call builds the graph. Later ones update the kernels whose scalars have changed.
        """
        if not all(isinstance(one, Mapping) for one in scalars):
            raise TypeError("the scalars of each launch must be a dict")
        if scalars and len(scalars) != len(self._launches):
            raise ValueError(f"the graph has {len(self._launches)} launches, not {len(scalars)}")
        pairs = zip(self._launches, scalars, strict=False)
        self.run([value for launch, given in pairs for value in launch._in_order(given)])

    def run(self, scalars: list[float]) -> None:
        """As a call, with all scalars in the order of launches and declarations. It costs least."""
        self._graph.launch(scalars, self._stream)
