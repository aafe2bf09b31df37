"""Array types, and the few array idioms that several stages share."""

import warnings
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Numbers = NDArray[Any]

UNBINNED = -1
SCRAMBLE = 0x1E3779B97F4A7C15  # an odd number, whose products serve as hashes


def offsets_of(sizes: Ints) -> Ints:
    """Where each of several consecutive runs starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def groups(labels: Ints, count: int = 0) -> list[Ints]:
    """The indices that carry each label from 0 to the highest, and for at least `count` labels."""
    order = np.argsort(labels, kind="stable")
    bounds = np.searchsorted(labels[order], np.arange(labels.max(initial=count - 1) + 2))
    return [order[start:stop] for start, stop in pairwise(bounds)]


def labels_of(members: list[Ints], count: int) -> Ints:
    """The inverse of `groups`."""
    labels = np.full(count, UNBINNED, np.int32)
    for label, indices in enumerate(members):
        labels[indices] = label
    return labels


def sum_by(labels: Ints, values: Numbers, count: int) -> Floats:
    """Rows of `values` added up by label, leaving out the unbinned."""
    from scipy.sparse import csr_array

    rows = np.flatnonzero(labels >= 0)
    # The narrowest exact type, since the product converts all of `values` to it.
    ones = np.ones(len(rows), np.float32 if values.dtype.itemsize <= 2 else np.float64)
    membership = csr_array((ones, (labels[rows], rows)), shape=(count, len(labels)))
    flat = values.reshape(len(values), int(np.prod(values.shape[1:])))
    return (membership @ flat).astype(np.float64).reshape(count, *values.shape[1:])


def narrowed(counts: Ints) -> Ints:
    """In the smallest type that holds them."""
    return counts.astype(np.min_scalar_type(counts.max(initial=0))) if counts.dtype.kind != "f" else counts


def ratio(numerator: Numbers, denominator: Numbers, empty: float = np.nan) -> Floats:
    """Division that gives `empty` where there is nothing to divide by."""
    out = np.full(np.broadcast_shapes(np.shape(numerator), np.shape(denominator)), empty, np.float64)
    return np.divide(numerator, denominator, out=out, where=denominator > 0)


def batches(sizes: Ints, budget: int) -> Iterator[slice]:
    """Consecutive slices whose sizes add up to about `budget` each."""
    ends = np.cumsum(sizes, dtype=np.int64)
    start = 0
    while start < len(sizes):
        stop = max(start + 1, int(np.searchsorted(ends, ends[start] - sizes[start] + budget, "right")))
        yield slice(start, stop)
        start = stop


def slices(count: int, size: int) -> list[slice]:
    """Consecutive slices of `size` rows each."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def thinned(rows: Numbers, most: int) -> Numbers:
    """At most so many, evenly spaced."""
    return rows[:: 1 + (len(rows) - 1) // most or 1]


def robust_spread(values: Floats) -> Floats:
    """Each column's median absolute deviation, scaled to equal a normal standard deviation."""
    return 1.4826 * np.median(np.abs(values - np.median(values, axis=0)), axis=0)


def k_means(points: Floats, centres: Floats, rounds: int = 10) -> tuple[Floats, Ints]:
    """From some first centres: the last ones, and each point's. A centre without points stays put."""
    from scipy.cluster.vq import kmeans2

    with warnings.catch_warnings(action="ignore"):
        return kmeans2(points, centres, rounds, minit="matrix")


def converge(step: Callable[[Floats], Floats], start: Floats, most_steps: int) -> Floats:
    """Repeat a step until it changes no value by more than single precision can hold."""
    for _ in range(most_steps):
        start, last = step(start), start
        if np.allclose(start, last, rtol=1e-7, atol=0, equal_nan=True):
            break
    return start
