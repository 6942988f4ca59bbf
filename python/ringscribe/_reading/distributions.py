"""Reads the buckets of distributions back."""

from typing import Any

import numpy as np

from ringscribe import _native
from ringscribe._reading.reader import FsspecOptions, Names, Paths, Reader


class PooledDistribution:
    """All the values that some runs gave a distribution. `count`, `min` and `max` are exact."""

    def __init__(self, buckets: _native.Buckets, runs: int) -> None:
        self._buckets, self.runs = buckets, runs
        self.count, self.mean, self.min, self.max = buckets.totals()

    def quantile(self, q: Any) -> Any:
        """The least value that the share `q` of all do not exceed, within 0.8%, or an array."""
        shares = np.asarray(q, float)
        if not np.all((shares >= 0) & (shares <= 1)):
            raise ValueError("ringscribe: quantiles go from 0 to 1, so the 99th percentile is 0.99")
        found = np.vectorize(self._buckets.quantile, [float])(shares)
        found = np.select([shares == 0, shares == 1], [self.min, self.max], found)
        return found if found.ndim else float(found)

    def buckets(self) -> list[tuple[float, float, int]]:
        """The lower edge, the upper edge and the count of each that has values."""
        return self._buckets.cells()

    def __repr__(self) -> str:
        return f"<PooledDistribution of {self.count} values, from {self.min:g} to {self.max:g}>"


def read_distribution(
    paths: Paths,
    tag: str,
    *,
    runs: Names = None,
    skip_damage: bool = False,
    storage_options: FsspecOptions = None,
) -> PooledDistribution:
    """Pools the distribution `tag` over all runs under `paths`. A job's values count once.

    Raises ValueError if no run has values of it.
    """
    reader = Reader(paths, runs=runs, skip_damage=skip_damage, storage_options=storage_options)
    return read_pools(reader, tag, [])[0][1]


def read_pools(
    reader: Reader, tag: object, group_by: list[str] | None
) -> list[tuple[dict[str, Any], PooledDistribution]]:
    if not isinstance(tag, str):
        raise TypeError(f"ringscribe: give the tag of one distribution, not {tag!r}")
    found = reader._answer(reader._native.buckets, group_by, tag)
    return [(group, PooledDistribution(buckets, runs)) for group, runs, buckets in found]
