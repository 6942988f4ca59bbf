"""torch's ways of naming the buckets of a histogram."""

import math
from typing import Any

import numpy as np

from ringscribe import _native
from ringscribe._values.arrays import Array, as_array
from ringscribe._values.bins import buckets_and_edges
from ringscribe._values.numbers import as_count, is_many

_CHUNK = 1 << 22
# One outlier can make a rule ask for billions.
_MOST_BY_RULE = 4096


def needs_values(bins: Any, max_bins: Any) -> bool:
    """Whether `options` may have to read the values."""
    if isinstance(bins, str):
        return bins != "tensorflow"
    return max_bins is not None and not is_many(bins)


def options(values: Any, bins: Any, max_bins: Any) -> tuple[int, list[float]]:
    """The runtime's buckets and edges for "tensorflow", a NumPy rule, a count, or edges."""
    most = None if max_bins is None else as_count(max_bins, "max_bins")
    if most is not None and most < 1:
        raise ValueError(f"ringscribe: max_bins must be positive, not {most}")
    if isinstance(bins, str) and bins == "tensorflow":
        bins = None if most is None else _native.exponential_edges()
    elif isinstance(bins, str):
        np.histogram_bin_edges([0.0], bins)  # Refuses a name that it does not know.
        bins = _edges_by_rule(_finite(values), bins)
    count, edges = buckets_and_edges(bins)
    if most is None:
        return count, edges
    if count > most:
        count, edges = buckets_and_edges(_equal_edges(_finite(values), count))
    if len(edges) - 1 > most:
        edges = [*edges[: -1 : (len(edges) - 1) // most], edges[-1]]
    return count, edges


def count_here(
    values: Any, count: int, edges: list[float]
) -> tuple[Array, list[float], list[Any], int]:
    """The arguments of `histogram_counts`, for values that are too many to copy at once."""
    flat = values.flat if isinstance(values, np.ndarray) else values.reshape(-1)

    def counted(between: list[float]) -> _native.HistogramCounter:
        counter = _native.HistogramCounter(between)
        for first in range(0, len(flat), _CHUNK):
            counter.add(flat[first : first + _CHUNK])
        return counter

    if count != 0:  # Equal buckets need a first pass, to find the least and the greatest value.
        _, edges = buckets_and_edges(_equal_edges(np.array(counted([]).moments()[:2]), count))
    total = counted(edges)
    counts, between, moments = total.counts(), edges or _native.exponential_edges(), total.moments()
    # Values beyond the edges get a bucket at that end, as they do in the runtime.
    below = [moments[0]] if counts[0] else []
    above = [max(moments[1], math.nextafter(between[-1], math.inf))] if counts[-1] else []
    kept = np.array(counts[1 - len(below) : len(counts) - 1 + len(above)])
    return kept, [*below, *between, *above], moments, total.non_finite()


def _finite(values: Any) -> Array:
    numbers = as_array(values)
    finite: Array = numbers[np.isfinite(numbers)].astype(np.float64, copy=False)
    return finite


def _edges_by_rule(numbers: Array, rule: str) -> Array:
    if numbers.size == 0:
        return _equal_edges(numbers, 1)
    with np.errstate(all="ignore"):
        if _count_by_spread(numbers, rule) > _MOST_BY_RULE:
            # For "auto", this is the bound that NumPy has had since 2.3.
            count = math.ceil(2 * math.sqrt(numbers.size)) if rule == "auto" else _MOST_BY_RULE
            return _equal_edges(numbers, min(count, _MOST_BY_RULE))
        try:
            edges = np.histogram_bin_edges(numbers, rule)
        except (ValueError, OverflowError, IndexError):  # The range is too wide or narrow for it.
            return _equal_edges(numbers, math.ceil(math.log2(numbers.size)) + 1)
    usable = len(edges) - 1 <= _MOST_BY_RULE and np.isfinite(edges).all()
    return edges if usable else _equal_edges(numbers, min(len(edges) - 1, _MOST_BY_RULE))


def _count_by_spread(numbers: Array, rule: str) -> float:
    """How many buckets a rule asks for if it takes their width from the spread, or else 0."""
    if rule in ("auto", "fd"):
        width = 2 * np.subtract(*np.percentile(numbers, [75, 25]))
    elif rule == "scott":
        width = (24 * math.sqrt(math.pi)) ** (1 / 3) * numbers.std()
    else:
        return 0
    return float(np.ptp(numbers) / width * numbers.size ** (1 / 3)) if width > 0 else 0


def _equal_edges(numbers: Array, count: int) -> Array:
    """NumPy's, for any range. They may repeat."""
    low, high = (float(numbers.min()), float(numbers.max())) if numbers.size else (0.0, 1.0)
    if low == high:
        low, high = low - 0.5, high + 0.5
    if math.isinf(high - low):
        return 4 * np.linspace(low / 4, high / 4, count + 1)
    return np.linspace(low, high, count + 1)
