"""Tags that are resolved once, and the windows that aggregate their values."""

from typing import TYPE_CHECKING, Any, NamedTuple

from ringscribe import _native
from ringscribe._fast_paths import speed_up
from ringscribe._rules import HeldRule
from ringscribe._values import as_count, as_floats, as_sample

if TYPE_CHECKING:
    from ringscribe._writer import Writer


class Window(NamedTuple):
    """Aggregates each window of `steps` or `seconds` into a mean, `/min`, `/max` and `/count`."""

    steps: int = 0
    seconds: float = 0
    percentiles: bool = False
    """Adds `/p50`, `/p99` and `/p99.9`."""


class ScalarSeries:
    """The fastest way to record. Made by `Writer.scalar_series`, and thread-safe."""

    def __init__(self, writer: "Writer", tag: str, rule: HeldRule, options: dict[str, Any]) -> None:
        self._native = _native.ScalarSeries(writer._native, tag, rule.rule, options)
        self._owners = (writer, rule)

    def record(
        self, value: Any, step: Any = None, *, weight: Any = None, wall_time: Any = None
    ) -> bool:
        """Records a number, or what a callable returns, as `Writer.scalar` does.

        A `weight`, such as the size of the thread's batch, needs `reduce="mean"`.
        """
        return self._native.record(value, step, weight, wall_time)


speed_up(ScalarSeries, "record")


class HistogramSeries:
    """Made by `Writer.histogram_series`, and thread-safe."""

    def __init__(
        self, writer: "Writer", tag: str, rule: HeldRule, options: dict[str, Any], bins: Any
    ) -> None:
        self._native = _native.HistogramSeries(
            writer._native, tag, rule.rule, options, *buckets_and_edges(bins)
        )
        self._owners = (writer, rule)

    def record(self, values: Any, step: Any = None, *, wall_time: Any = None) -> bool:
        """Records an array, or what a callable returns, as `Writer.histogram` does."""
        return self._native.record(
            lambda: as_sample(values() if callable(values) else values), step, wall_time
        )


def buckets_and_edges(bins: Any) -> tuple[int, list[float]]:
    """The runtime's options for None, a number of equal buckets, or edges."""
    if bins is None:
        return 0, []
    if isinstance(bins, list | tuple | range) or getattr(bins, "ndim", 0) > 0:
        edges = as_floats(bins)
        if len(edges) < 2:
            raise ValueError(f"ringscribe: bins needs at least two edges, not {len(edges)}")
        return 0, edges
    count = as_count(bins, "bins")
    if count < 1:
        raise ValueError(f"ringscribe: bins must be positive, not {count}")
    return count, []
