"""torch's ways of naming the buckets of a histogram."""

from typing import Any

import numpy as np

from ringscribe import _native
from ringscribe._series import buckets_and_edges
from ringscribe._values import Array, as_array, as_count

# The runtime takes no more in one call.
MOST_BYTES = 1 << 30
_CHUNK = 1 << 22


def options(values: Any, bins: Any, max_bins: Any) -> tuple[int, list[float]]:
    """The runtime's buckets and edges for "tensorflow", a NumPy rule, a count, or edges."""
    if isinstance(bins, str) and bins == "tensorflow":
        bins = None if max_bins is None else _native.exponential_edges()
    elif isinstance(bins, str):
        bins = _edges_from_values(values, bins)
    elif (given := as_array(bins)).ndim != 0:
        bins = _usable(given.astype(np.float64).reshape(-1))
    count, edges = buckets_and_edges(bins)
    if max_bins is None:
        return count, edges
    most = as_count(max_bins, "max_bins")
    if most < 1:
        raise ValueError(f"ringscribe: max_bins must be positive, not {most}")
    if count > most:
        count, edges = 0, _edges_from_values(values, count).tolist()
    if len(edges) - 1 > most:
        edges = [*edges[: -1 : (len(edges) - 1) // most], edges[-1]]
    return count, edges


def count_here(values: Any, count: int, edges: list[float]) -> tuple[Array, list[float], list[Any]]:
    """Counts, edges and moments of values that are too many to copy, binned a piece at a time."""
    flat = values.reshape(-1)

    def counted(between: list[float]) -> _native.HistogramCounter:
        counter = _native.HistogramCounter(between)
        for first in range(0, len(flat), _CHUNK):
            counter.add(flat[first : first + _CHUNK])
        return counter

    if count != 0:  # Equal buckets need a first pass, to find the least and the greatest value.
        edges = np.unique(np.histogram_bin_edges(counted([]).moments()[:2], count)).tolist()
    total = counted(edges)
    return np.array(total.counts()), edges or _native.exponential_edges(), total.moments()


def _edges_from_values(values: Any, rule: str | int) -> Array:
    numbers = as_array(values).astype(np.float64).reshape(-1)
    finite = numbers[np.isfinite(numbers)]
    return np.unique(np.histogram_bin_edges(finite, rule))


def _usable(edges: Array) -> Array:
    """Removes repeated edges and makes infinite ones finite. NumPy allows both, unlike the C++."""
    if not np.all(edges[:-1] <= edges[1:]):
        raise ValueError("ringscribe: the edges in bins must not fall")
    greatest = np.finfo(np.float64).max
    return np.unique(edges.clip(-greatest, greatest))
