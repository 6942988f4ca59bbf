"""Tags that are resolved once, and the windows that aggregate their values."""

import contextvars
import operator
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, Protocol, TypeAlias, TypeVar

from ringscribe import _native
from ringscribe._base.fast_paths import speed_up
from ringscribe._base.first_use import on_first_use
from ringscribe._devices.deferring import late_or, late_or_masked
from ringscribe._handles.handle import Handle
from ringscribe._handles.scopes import name_prefix, name_scope
from ringscribe._native import MOST_NAMES
from ringscribe._runs.dependents import Dependent
from ringscribe._runs.rules import Condition, HeldRule
from ringscribe._values import tensors
from ringscribe._values.arrays import as_bounded_sample, as_column, as_sample
from ringscribe._values.bins import buckets_and_edges
from ringscribe._values.limits import check_size, limited
from ringscribe._values.numbers import as_floats, as_number, as_steps, is_many

if TYPE_CHECKING:
    from typing_extensions import Self

_N = TypeVar("_N", _native.ScalarSeries, _native.Row, _native.HistogramSeries, _native.Distribution)
_Reduce: TypeAlias = Literal["mean", "sum", "min", "max", "last"]


class Window(NamedTuple):
    """Aggregates each window of `steps` or `seconds` into a mean, `/min`, `/max` and `/count`."""

    steps: int = 0
    seconds: float = 0
    percentiles: bool = False
    """Adds `/p50`, `/p99` and `/p99.9`."""


class Source(Protocol):
    def _writer_for(self, dependent: Dependent) -> Handle:
        """The writer to use until the dependent is told to let go."""

    def _bare(self) -> object:
        """What a series' pickle holds in its place."""


class _Series(Generic[_N]):
    """Resolves its tag again after it was unpickled, or its `SummaryWriter` was closed."""

    def __init__(self, source: Source, tag: str, rule: HeldRule, options: dict[str, Any]) -> None:
        self._source, self._tag, self._rule, self._options = source, tag, rule, options
        self._prefix = name_prefix()
        self._native: _N = self._attach()

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_native"}
        return {**state, "_source": self._source._bare()}

    def __copy__(self) -> "Self":
        copy = object.__new__(type(self))
        vars(copy).update(self.__getstate__(), _source=self._source)
        return copy

    def _resolve(self, writer: _native.Writer) -> _N:
        raise NotImplementedError

    def _attach(self) -> _N:
        writer = self._source._writer_for(self)
        native = self._resolve_under(self._prefix, writer._native)
        vars(native)["writer"] = writer
        return native

    def _resolve_under(self, prefix: str, writer: _native.Writer) -> _N:
        """`prefix` takes the place of the caller's name scopes."""
        return contextvars.Context().run(name_scope(prefix)(self._resolve), writer)

    def _let_go(self) -> None:
        vars(self).pop("_native", None)

    if not TYPE_CHECKING:
        _native = on_first_use(_attach)


class ScalarSeries(_Series[_native.ScalarSeries]):
    """The fastest way to record one value. Made by a writer's `scalar_series`, and thread-safe."""

    def _resolve(self, writer: _native.Writer) -> _native.ScalarSeries:
        return _native.ScalarSeries(writer, self._tag, self._rule.rule, dict(self._options))

    def record(
        self, value: Any, step: Any = None, *, weight: Any = None, wall_time: Any = None
    ) -> bool:
        """Records a number, or what a callable returns, as `Writer.scalar` does.

        A `weight`, such as the size of the worker's batch, needs `reduce="mean"`.
        """
        return self._native.record(value, step, weight, wall_time)

    def record_many(
        self,
        values: Any,
        steps: Any = None,
        mask: Any = None,
        *,
        step: Any = None,
        wall_time: Any = None,
    ) -> bool:
        """Records an array, or what a callable returns, and returns whether it recorded any of it.

        With an array of steps, it records a point for each, as a loop over `record` would. With one
        step, the values show as their mean, with `<tag>/min`, `/max` and `/count`, and
        `read_scalars(raw=True)` gives each. A row of values for each of the steps does that for
        each row. Values whose element of `mask` is false are left out.
        """
        if step is not None and steps is not None:
            raise TypeError("ringscribe: record_many takes `steps` or `step`, and not both")
        steps = step if steps is None else steps
        native = self._native
        defers = native.defers
        if is_many(steps):
            check_size(values, steps)
            check_size(mask)
            # Rules are asked only about the rows that the mask leaves.
            data, chosen = late_or_masked(values, mask, defers and not native.has_rules())

            def read_rows() -> Any:
                rows = data
                if callable(data):
                    check_size(rows := data(), steps)
                return late_or(as_column, rows, defers)

            return native.record_rows(read_rows, as_steps(steps), chosen, wall_time)

        def read() -> tuple[Any, Any]:
            given = values() if callable(values) else values
            check_size(given, itemsize=8)  # They become doubles.
            check_size(mask)
            data, chosen = late_or_masked(given, mask, defers)
            return late_or(as_column, data, defers), chosen

        return native.record_pool(read, steps, wall_time)


speed_up(ScalarSeries, "record")


class Row(_Series[_native.Row]):
    """A fixed list of tags, whose values come as one array. Made by a writer's `row`. Thread-safe.

    A call asks the rules once, reads the clock once, copies the array once, and makes one event.
    """

    def __init__(
        self, source: Source, tags: list[str], rule: HeldRule, options: dict[str, Any]
    ) -> None:
        self.tags = tuple(tags)
        super().__init__(source, "", rule, options)

    def __len__(self) -> int:
        return len(self.tags)

    def _resolve(self, writer: _native.Writer) -> _native.Row:
        return _native.Row(writer, list(self.tags), self._rule.rule, dict(self._options))

    def record(
        self, values: Any, step: Any = None, *, mask: Any = None, wall_time: Any = None
    ) -> bool:
        """Records a value for each tag: an array of any dtype, a list, or what a callable returns.

        Tags whose element of `mask` is false get no point, nor do those that a masked array hides.
        """
        return self._native.record(values, step, mask, wall_time, read_row)


def read_row(values: Any, mask: Any, defers: bool) -> tuple[Any, Any]:
    given = values() if callable(values) else values
    if mask is None and tensors.is_tensor(given) and (view := tensors.viewed(given)) is not None:
        return as_column(view), None
    check_size(given, mask)
    data, chosen = late_or_masked(given, mask, defers)
    return late_or(as_column, data, defers), chosen


class HistogramSeries(_Series[_native.HistogramSeries]):
    """Made by a writer's `histogram_series`, and thread-safe."""

    def __init__(
        self, source: Source, tag: str, rule: HeldRule, options: dict[str, Any], bins: Any
    ) -> None:
        self._buckets = buckets_and_edges(bins)
        super().__init__(source, tag, rule, options)

    def _resolve(self, writer: _native.Writer) -> _native.HistogramSeries:
        rule, options = self._rule.rule, dict(self._options)
        return _native.HistogramSeries(writer, self._tag, rule, options, *self._buckets)

    def record(self, values: Any, step: Any = None, *, wall_time: Any = None) -> bool:
        """Records an array, or what a callable returns, as `Writer.histogram` does."""
        native = self._native

        def read() -> Any:
            given = values() if callable(values) else values
            return late_or(as_bounded_sample, given, native.defers)

        return native.record(read, step, wall_time)


class Distribution(_Series[_native.Distribution]):
    """Counts values, such as latencies. Made by a writer's `distribution`, and thread-safe."""

    def _resolve(self, writer: _native.Writer) -> _native.Distribution:
        options = self._options
        expected = options.get("expected_interval", 0)
        return _native.Distribution(
            writer, self._tag, options["interval"], options["quantiles"], expected
        )

    def add(self, values: Any, count: int | None = None) -> bool:
        """Counts a number, or each element of an array. Returns False if a rule kept it off.

        NaN and infinities are counted apart, in `<tag>/non_finite`. A number may come with the
        `count` of times that it was seen.
        """
        if count is not None:
            if not 0 <= operator.index(count) <= 2**53:
                raise ValueError(f"ringscribe: a count goes from 0 to 2**53, and {count} does not")
            return self._native.add_count(as_number(values), operator.index(count))
        if isinstance(values, float):
            return self._native.add(values)
        if isinstance(values, int):
            return self._native.add(as_number(values))
        return self._native.add_all(as_sample(values))


def _scalar_options(
    reduce: _Reduce | None,
    contributors: int,
    per_thread: bool,
    window: Window | None,
    description: str,
    spread: bool,
) -> dict[str, Any]:
    if not isinstance(window, Window | None):
        raise TypeError(f"ringscribe: the option window must be a Window, not {window!r}")
    workers = {"reduce": reduce, "contributors": contributors, "per_thread": per_thread}
    return {
        **workers,
        "description": description,
        "spread": spread,
        **(window or Window())._asdict(),
    }


class MakesSeries:
    """The methods that `Writer` and `SummaryWriter` have in common."""

    def _series_source(self) -> Source:
        raise NotImplementedError

    def scalar_series(
        self,
        tag: str,
        *,
        reduce: _Reduce | None = None,
        contributors: int = 0,
        per_thread: bool = False,
        window: Window | None = None,
        record_if: Condition = True,
        display_name: str = "",
        description: str = "",
        spread: bool = False,
    ) -> ScalarSeries:
        """Resolves a tag. Give its options before its first use; they hold for every call on it.

        `reduce` makes one point of a step's values from all workers, which is written as soon as
        `contributors` workers of this process have recorded it. `spread` adds `<tag>/min`, `/max`
        and `/argmax` to that. `per_thread` gives each thread or worker its own curve.
        """
        options = _scalar_options(reduce, contributors, per_thread, window, description, spread)
        options["display_name"] = display_name
        return ScalarSeries(self._series_source(), tag, HeldRule(record_if), options)

    def row(
        self,
        tags: Iterable[str],
        *,
        reduce: _Reduce | None = None,
        contributors: int = 0,
        per_thread: bool = False,
        window: Window | None = None,
        record_if: Condition = True,
        description: str = "",
        spread: bool = False,
    ) -> Row:
        """Resolves a list of tags that are recorded together. All get the options of a series."""
        if isinstance(tags, str | bytes | set | frozenset):
            raise TypeError(f"ringscribe: a row needs a list of tags, not a {type(tags).__name__}")
        options = _scalar_options(reduce, contributors, per_thread, window, description, spread)
        listed = list(limited(tags, MOST_NAMES, "tags"))
        return Row(self._series_source(), listed, HeldRule(record_if), options)

    def histogram_series(
        self,
        tag: str,
        *,
        bins: Any = None,
        reduce: Literal["sum"] | None = None,
        contributors: int = 0,
        per_thread: bool = False,
        record_if: Condition = True,
    ) -> HistogramSeries:
        """Resolves a histogram's tag. `reduce="sum"` adds up the workers' histograms of a step."""
        options = {"reduce": reduce, "contributors": contributors, "per_thread": per_thread}
        return HistogramSeries(self._series_source(), tag, HeldRule(record_if), options, bins)

    def distribution(
        self,
        tag: str,
        interval: float = 1,
        quantiles: Sequence[float] = (0.5, 0.99, 0.999),
        expected_interval: float = 0,
    ) -> Distribution:
        """Starts counting values under a tag, with no step.

        Each `interval`, in seconds, gives their mean under the tag, with `/min`, `/max`, `/count`,
        `/rate` and quantiles such as `/p99`. Closing gives the same under `<tag>/total/`.
        `expected_interval`, in the values' own unit, corrects for coordinated omission.
        """
        options = {
            "interval": as_number(interval),
            "quantiles": as_floats(quantiles),
            "expected_interval": as_number(expected_interval),
        }
        return Distribution(self._series_source(), tag, HeldRule(True), options)
