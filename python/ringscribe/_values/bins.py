"""The buckets of a histogram, as the runtime takes them."""

import math
import sys
from typing import Any

import numpy as np

from ringscribe._native import MOST_BUCKETS
from ringscribe._values.arrays import as_array, size_of
from ringscribe._values.numbers import as_count, is_many


def buckets_and_edges(bins: Any) -> tuple[int, list[float]]:
    """The runtime's options for None, a number of equal buckets, or edges."""
    if bins is None:
        return 0, []
    if is_many(bins):
        return 0, _usable(bins)
    count = as_count(bins, "bins")
    if count < 1:
        raise ValueError(f"ringscribe: bins must be positive, not {count}")
    if count > MOST_BUCKETS:
        raise ValueError(f"ringscribe: expected 1 to {MOST_BUCKETS} buckets, got {count}")
    return count, []


def as_edges(edges: Any) -> Any:
    if (count := size_of(edges)) > MOST_BUCKETS + 1:
        raise ValueError(f"ringscribe: expected 2 to {MOST_BUCKETS + 1} edges, got {count}")
    return as_array(edges).astype(np.float64).reshape(-1)


def _usable(given: Any) -> list[float]:
    """Edges are often computed from the values, so they may repeat or not be finite."""
    edges = as_edges(given)
    if len(edges) < 2:
        raise ValueError(f"ringscribe: bins needs at least two edges, not {len(edges)}")
    finite = edges[np.isfinite(edges)]
    if np.any(finite[:-1] > finite[1:]):
        raise ValueError("ringscribe: the edges in bins must not fall")
    edges = edges[~np.isnan(edges)].clip(-sys.float_info.max, sys.float_info.max)
    distinct: list[float] = np.unique(edges).tolist()
    if len(distinct) == 1:
        beside = math.nextafter(distinct[0], 0 if distinct[0] == sys.float_info.max else math.inf)
        return sorted([distinct[0], beside])
    return distinct
