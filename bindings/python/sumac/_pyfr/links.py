"""Partial maps between the points of two arrays, and their algebra."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

Indices: TypeAlias = NDArray[np.int32]
Method = TypeVar("Method", bound=Callable[..., Any])


def remembered(method: Method) -> Method:
    """Caches a method's results in its object, so that they die with it."""

    @functools.wraps(method)
    def recall(self: Any, *arguments: Any) -> Any:
        results, key = vars(self).setdefault("_results", {}), (method, *arguments)
        if key not in results:
            results[key] = method(self, *arguments)
        return results[key]

    return cast(Method, recall)


class Link:
    """Point `targets[i]` of one array takes its value from point `sources[i]` of another.

    A point is `element * points + point`, and the targets ascend. Equal links are one object, so
    only the first stage that is planned does any work in proportion to the mesh.
    """

    _living: "WeakValueDictionary[tuple[int, int, int], Link]" = WeakValueDictionary()
    targets: Indices
    sources: Indices

    def __new__(cls, targets: ArrayLike, sources: ArrayLike) -> "Link":
        targets, sources = (np.ascontiguousarray(one, np.int32) for one in (targets, sources))
        # A hash of all indices would take longer than the work that made them.
        sample = targets[::61].tobytes(), sources[::61].tobytes()
        key = len(targets), hash(sample), 0
        while (link := cls._living.get(key)) is not None:
            if np.array_equal(link.targets, targets) and np.array_equal(link.sources, sources):
                return link
            key = *key[:2], key[2] + 1
        link = cls._living[key] = super().__new__(cls)
        link.targets, link.sources = targets, sources
        return link

    def __len__(self) -> int:
        return len(self.targets)

    @staticmethod
    def same(points: ArrayLike) -> "Link":
        """Each of these points to itself, which also serves as a set of points."""
        points = np.asarray(points, np.int32)
        return Link(points, points)

    def table(self, size: int) -> Indices:
        """The source of each of `size` targets, or -1."""
        table = np.full(size, -1, np.int32)
        table[self.targets] = self.sources
        return table

    def _look_up(self, points: Indices) -> Indices:
        if not len(self) or not len(points):
            return np.full(len(points), -1, np.int32)
        if 32 * len(points) > self.targets[-1]:
            return self.table(int(max(self.targets[-1], points.max())) + 1)[points]
        places = np.searchsorted(self.targets, points).clip(max=len(self) - 1)
        return np.where(self.targets[places] == points, self.sources[places], np.int32(-1))

    @remembered
    def then(self, onward: "Link") -> "Link":
        """From these targets to the sources of `onward`, whose targets are these sources."""
        sources = onward._look_up(self.sources)
        return Link(self.targets[sources >= 0], sources[sources >= 0])

    @remembered
    def without(self, other: "Link") -> "Link":
        """For the targets that the other lacks."""
        kept = other._look_up(self.targets) < 0
        return Link(self.targets[kept], self.sources[kept])

    @remembered
    def meets(self, other: "Link") -> bool:
        """Whether they have a target in common."""
        return bool((other._look_up(self.targets) >= 0).any())

    @remembered
    def joined(self, other: "Link") -> "Link":
        """For the targets of both, which must agree where they meet."""
        table = self.table(max(self.targets[-1], other.targets[-1]) + 1)
        table[other.targets] = other.sources
        return Link(np.flatnonzero(table >= 0), table[table >= 0])

    @remembered
    def domain(self) -> "Link":
        return Link.same(self.targets)

    @remembered
    def image(self) -> "Link":
        is_taken = np.zeros(self.sources.max() + 1, bool)
        is_taken[self.sources] = True
        return Link.same(np.flatnonzero(is_taken))

    @remembered
    def inverse(self) -> "Link":
        table = np.full(self.sources.max() + 1, -1, np.int32)
        table[self.sources] = self.targets
        inverse = Link(np.flatnonzero(table >= 0), table[table >= 0])
        if len(inverse) < len(self):
            raise ValueError("a kernel writes through a view that names a point twice")
        return inverse

    @remembered
    def numbered(self, first: int) -> "Link":
        """From these targets to consecutive points."""
        return Link(self.targets, np.arange(first, first + len(self)))

    @remembered
    def end_of(self, sources: range) -> int:
        """One past the last target that takes from these, or 0."""
        taking = self.targets[(self.sources >= sources.start) & (self.sources < sources.stop)]
        return int(taking[-1]) + 1 if len(taking) else 0

    @remembered
    def within_elements(self, target_points: int, source_points: int) -> tuple[int, ...] | None:
        """The source of each point of an element, or -1, if every element takes the same points
        from itself."""
        for step in 1009, 1:  # a sample rules most links out
            elements, points = np.divmod(self.targets[::step], target_points)
            sources = self.sources[::step] - elements * source_points
            if sources.min() < 0 or sources.max() >= source_points:
                return None
        pattern = np.full(target_points, -1)
        pattern[points] = sources
        return tuple(pattern.tolist()) if (pattern[points] == sources).all() else None

    @remembered
    def grouped(self) -> "tuple[Link, Link]":
        """An element for each distinct source: links from it to that source, and from its points
        to the targets that share it. A group that is short of points repeats its last."""
        order = np.argsort(self.sources, kind="stable")
        sources, firsts, sizes = np.unique(
            self.sources[order], return_index=True, return_counts=True
        )
        members = firsts[:, None] + np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
        targets = self.targets[order][members].ravel()
        return Link(np.arange(len(sources)), sources), Link(np.arange(len(targets)), targets)
