"""The runtime's writer, with every kind of summary and every option."""

import json
import os
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from ringscribe import _native
from ringscribe._base.fast_paths import speed_up
from ringscribe._buckets.bucket import locate
from ringscribe._devices.deferring import late_or, late_or_masked
from ringscribe._handles.destination import Destination
from ringscribe._handles.handle import Handle
from ringscribe._handles.series import MakesSeries
from ringscribe._native import MOST_NAMES
from ringscribe._runs import provenance
from ringscribe._runs.lineage import WorkerCall
from ringscribe._runs.options import Options
from ringscribe._runs.registry import own_run
from ringscribe._runs.rules import Condition
from ringscribe._runs.run import Run
from ringscribe._values.arrays import (
    PIXEL_LEVELS,
    SAMPLE_LEVELS,
    as_bounded_sample,
    as_buffer,
    as_masked,
)
from ringscribe._values.bins import as_edges, buckets_and_edges
from ringscribe._values.dashboards import (
    LineChart,
    MarginChart,
    Metadata,
    as_examples,
    as_metadata,
    record_tensor,
    whole_faces,
)
from ringscribe._values.labels import as_labels, most_columns
from ringscribe._values.limits import check_size, limited, rehearsed
from ringscribe._values.masks import hides_any, with_masks
from ringscribe._values.numbers import as_count, as_number, as_steps, is_many
from ringscribe._values.texts import as_file, as_items, as_named, as_serialized, as_setting, as_text

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ringscribe._runs.options import WriterOptions

Channels: TypeAlias = Literal["automatic", "last", "first", "none"]


class Writer(Handle, Destination, MakesSeries):
    """One run directory. Thread-safe. It is closed by `close`, by its last reference, or at exit.

    A recording call returns whether it recorded. In place of its data or its step it takes a
    callable, which runs on the calling thread and only if needed. Without a step it uses the
    task's, and then `self.step`. It raises ValueError or TypeError for a mistake in the program,
    and never for the data's values or for I/O.

    It can be pickled. In another process the copy writes to a sub-run, which its first use opens.
    Every copy is a worker, as if `worker` had made it.
    """

    def __init__(
        self, directory: str | os.PathLike[str], **options: "Unpack[WriterOptions]"
    ) -> None:
        """Creates the directory and the first file. Raises OSError if it cannot.

        The directory shows the curves of all ranks and children. `sub_run` gives this writer a
        fixed place inside the run. `WriterOptions` lists the other keywords.
        The directory may be a URL, to which the run is then uploaded from a local spool.
        """
        local, bucket = locate(os.fsdecode(directory), options)
        self._run = own_run(os.fsencode(local), Options(options).going_to(bucket))
        self._native = self._run.native
        if self.enabled:
            self._announce()

    @classmethod
    def disabled(cls) -> "Self":
        """A writer that touches no file, evaluates nothing and records nothing."""
        return cls._on(Run(b"", Options()), ())

    def worker(
        self,
        name: str | None = None,
        *,
        prefix: str | None = None,
        record_if: Condition | None = None,
    ) -> "Writer":
        """A writer on the same run whose calls count as one contributor, from any thread or task.

        Its prefix and condition add to this writer's, and it has a `set_step` of its own. Its
        `flush` and `close` are the run's, but leaving its `with` block only requests a flush. If
        it is pickled, `name` names its sub-run.
        """
        call = WorkerCall.of(name, prefix, record_if)
        worker = Writer.__new__(Writer)
        worker._run, worker._native = self._run, call.make(self._native)
        worker._lineage = (*self._lineage, call)
        return worker

    def scalar(self, tag: str, value: Any, step: Any = None, *, wall_time: Any = None) -> bool:
        """Records a number, stored as the float32 that TensorBoard plots."""
        return self._native.scalar(tag, value, step, wall_time)

    def scalars(
        self, values: Any, step: Any = None, *, wall_time: Any = None, mask: Any = None
    ) -> bool:
        """Records a mapping from tags to numbers as one event, all or nothing.

        The tags of a mapping inside it are joined with slashes. With an array of steps, it takes an
        array for each tag, and records an event for each step whose element of `mask` is true.
        """
        if type(step) is not int and is_many(step):
            return self._columns(values, as_steps(step), mask, wall_time)
        if mask is not None:
            raise TypeError("ringscribe: a mask needs an array of steps")
        return self._native.scalars(values, step, wall_time, _named)

    def histogram(
        self, tag: str, values: Any, step: Any = None, *, bins: Any = None, wall_time: Any = None
    ) -> bool:
        """Records a distribution. NaN and infinities are left out, and in `<tag>/non_finite`.

        `bins` is None for TensorFlow's exponential buckets, a number of equal ones, or edges.
        """
        call = self._admit(tag, "histogram", step, wall_time)
        if call is None:
            return False
        buckets = buckets_and_edges(bins)
        return call.histogram(late_or(as_bounded_sample, _evaluated(values), call.defers), *buckets)

    def histogram_counts(
        self,
        tag: str,
        counts: Any,
        edges: Any,
        step: Any = None,
        *,
        min: float | None = None,
        max: float | None = None,
        sum: float | None = None,
        sum_squares: float | None = None,
        wall_time: Any = None,
    ) -> bool:
        """Records what `numpy.histogram` returns. Statistics not given are estimated."""
        call = self._admit(tag, "histogram", step, wall_time)
        if call is None:
            return False
        moments = [None if one is None else as_number(one) for one in (min, max, sum, sum_squares)]
        between = as_edges(edges).tolist()
        return _record(
            call, lambda call, all_: call.histogram_counts(all_, between, moments, 0), counts
        )

    def text(self, tag: str, markdown: Any, step: Any = None, *, wall_time: Any = None) -> bool:
        call = self._admit(tag, "text", step, wall_time)
        return call is not None and call.text(as_text(_evaluated(markdown)), False)

    def image(
        self,
        tag: str,
        pixels: Any,
        step: Any = None,
        *,
        channels: Channels = "automatic",
        normalize: bool = False,
        columns: int = 8,
        padding: int = 0,
        wall_time: Any = None,
    ) -> bool:
        """Records uint8, bool, or floats from 0 to 1, as a PNG. A batch becomes a grid."""
        call = self._admit(tag, "image", step, wall_time)
        return call is not None and _record(
            call,
            lambda call, array: call.image(array, channels, normalize, columns, padding),
            pixels,
            PIXEL_LEVELS,
        )

    def images(
        self,
        tag: str,
        pixels: Any,
        step: Any = None,
        *,
        channels: Channels = "automatic",
        normalize: bool = False,
        wall_time: Any = None,
    ) -> bool:
        """Records a batch as separate images, which TensorBoard shows side by side."""
        call = self._admit(tag, "image", step, wall_time)
        return call is not None and _record(
            call, lambda call, array: call.images(array, channels, normalize), pixels, PIXEL_LEVELS
        )

    def encoded_image(
        self, tag: str, file: Any, step: Any = None, *, wall_time: Any = None
    ) -> bool:
        """Records the bytes of a PNG, JPEG, GIF or BMP file."""
        call = self._admit(tag, "image", step, wall_time)
        return call is not None and call.encoded_image(as_file(_evaluated(file)))

    def video(
        self,
        tag: str,
        frames: Any,
        step: Any = None,
        *,
        fps: float = 10,
        channels: Channels = "automatic",
        normalize: bool = False,
        columns: int = 8,
        padding: int = 0,
        wall_time: Any = None,
    ) -> bool:
        """Records images along a first axis of time as a GIF. A batch of clips becomes a grid."""
        call = self._admit(tag, "image", step, wall_time)
        return call is not None and _record(
            call,
            lambda call, array: call.video(array, channels, normalize, columns, padding, fps),
            frames,
            PIXEL_LEVELS,
        )

    def audio(
        self,
        tag: str,
        samples: Any,
        step: Any = None,
        *,
        sample_rate: int = 44100,
        channels: Channels = "automatic",
        wall_time: Any = None,
    ) -> bool:
        """Records int16, or floats from -1 to 1, as a WAV of one or two channels."""
        call = self._admit(tag, "audio", step, wall_time)
        return call is not None and _record(
            call,
            lambda call, array: call.audio(array, as_count(sample_rate, "sample_rate"), channels),
            samples,
            SAMPLE_LEVELS,
        )

    def pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        step: Any = None,
        *,
        weights: Any = None,
        thresholds: int = 127,
        wall_time: Any = None,
    ) -> bool:
        """Records precision against recall. A label above 0 is a positive."""
        call = self._admit(tag, "pr_curve", step, wall_time)

        def record(made: _native.Call, truth: Any, scores: Any, each: Any) -> bool:
            return made.pr_curve(*as_examples(truth, scores, each), thresholds)

        return call is not None and rehearsed(
            call, record, *map(_evaluated, (labels, predictions, weights))
        )

    def mesh(
        self,
        tag: str,
        vertices: Any,
        step: Any = None,
        *,
        faces: Any = None,
        colors: Any = None,
        config: Mapping[str, Any] | None = None,
        wall_time: Any = None,
    ) -> bool:
        """Each array is [count, 3] or [batch, count, 3]. Colors are typed as pixels are."""
        call = self._admit(tag, "mesh", step, wall_time)

        def record(made: _native.Call, points: Any, corners: Any, levels: Any) -> bool:
            if hides_any(corners := with_masks(corners)):
                made, corners = whole_faces(made, as_buffer(corners))
            return made.mesh(
                as_buffer(points),
                _optional(corners),
                _optional(levels, PIXEL_LEVELS),
                json.dumps(config or {}),
            )

        return call is not None and rehearsed(
            call, record, *map(_evaluated, (vertices, faces, colors))
        )

    def embedding(
        self,
        tag: str,
        vectors: Any,
        step: Any = None,
        *,
        labels: Any = None,
        sprite: Any = None,
        channels: Channels = "automatic",
    ) -> bool:
        """Writes [count, dimensions] for the projector, in files beside the events.

        `labels` has one for each vector, or maps column names to such. `sprite` is a batch of
        thumbnails.
        """
        call = self._admit(tag, "embedding", step, None)
        if call is None:
            return False
        has_columns = hasattr(labels, "keys") and getattr(labels, "ndim", 2) != 1
        named = labels if has_columns else {} if labels is None else {"": labels}

        def record(made: _native.Call, given: Any, pixels: Any) -> bool:
            rows, thumbnails = as_buffer(given), _optional(pixels, PIXEL_LEVELS)
            made.rehearsal().embedding(rows, [], thumbnails, channels, False)
            if made is not call:
                return False
            listed = limited(named.items(), most_columns(len(rows)), "columns of labels")
            columns = [(as_text(name), as_labels(column, len(rows))) for name, column in listed]
            return made.embedding(rows, columns, thumbnails, channels, False)

        return rehearsed(call, record, _evaluated(vectors), _evaluated(sprite))

    def write(
        self,
        tag: str,
        tensor: Any,
        step: Any = None,
        *,
        metadata: Metadata | None = None,
        wall_time: Any = None,
    ) -> bool:
        """Records numbers or strings as they are, for any plugin. Name scopes do not apply."""
        described = as_metadata(metadata)
        call = self._native.admit(
            self, tag, _native.tensor_kind(described.plugin), step, wall_time, False
        )
        return call is not None and record_tensor(call, _evaluated(tensor), described)

    def write_raw_pb(self, summary: Any, step: Any = None, *, wall_time: Any = None) -> bool:
        """Records a `Summary` or its bytes. Raises ValueError if TensorBoard could not read it."""
        call = self._native.admit_raw(self, step, wall_time)
        return call is not None and call.raw(as_serialized(_evaluated(summary)), False)

    def hparams(self, values: Mapping[str, Any], group: str = "") -> bool:
        """Records the run's hyperparameters, once. Runs with one `group` share a row."""
        settings = [(str(name), as_setting(value)) for name, value in as_named(values)]
        return self._native.hparams(settings, group, None)

    def monitor_system(self, interval: float = 1) -> None:
        """Records what the process and the machine are doing, under `system/`, until the close.

        It samples every `interval` seconds. The step is the seconds since the run began.
        """
        self._native.monitor_system(as_number(interval))

    def provenance(self, more: Mapping[str, object] | None = None) -> bool:
        """Records the command line, the commit, the machine and versions, with secrets masked.

        `more` adds facts of your own. `read_provenance` gives them back.
        """
        names, values = map(list, zip(*provenance.facts(more), strict=True))
        return self._native.provenance(provenance.arguments(), names, values)

    def custom_scalars(self, layout: Mapping[str, Iterable[LineChart | MarginChart]]) -> bool:
        """Records the charts of the custom scalars dashboard, by the title of their category."""
        categories = [
            (title, [_chart(one) for one in limited(charts, MOST_NAMES, "charts")])
            for title, charts in as_items(layout)
        ]
        return self._native.custom_scalars(categories)

    def graph(self, graph_def: Any) -> bool:
        """Records a `GraphDef` or its bytes."""
        return self._native.graph(as_serialized(graph_def))

    def keras_model(self, model_json: str, tag: str = "keras") -> bool:
        """Records a Keras model's JSON, as the conceptual graph."""
        return self._native.keras_model(model_json, tag)

    def artifact(
        self,
        name: str,
        source: str | os.PathLike[str],
        *,
        type: str = "file",
        aliases: Sequence[str] = (),
        copy_later: bool = False,
    ) -> bool:
        """Clones or copies a file or folder into the run, as it is now.

        With `copy_later` it returns at once, and the source must stay as it is until a `flush`.
        """
        names = _strings(aliases, "aliases")
        return self._native.artifact(name, os.fsencode(source), type, names, bool(copy_later))

    def _series_source(self) -> "Writer":
        return self

    def _leave_default(self) -> None:
        (self.request_flush if self._is_worker() else self.flush)()

    def _open_writer(self) -> "Writer":
        if self.closed:
            raise RuntimeError(f"ringscribe: {self!r} is closed")
        return self

    def _columns(self, values: Any, steps: Any, mask: Any, wall_time: Any) -> bool:
        """A column with masked elements has steps of its own, and so events of its own."""
        native, defers = self._native, self._native.defers
        apart: list[tuple[Any, Any]] = []

        def read() -> list[tuple[Any, Any]]:
            named = as_named(_evaluated(values))
            check_size(steps, *(one for _, one in named))
            together: list[tuple[Any, Any]] = []
            for tag, one in named:
                column = with_masks(one)
                (apart if hides_any(column) and column.ndim else together).append((tag, column))
            return [(tag, late_or(as_buffer, one, defers)) for tag, one in together]

        def record_apart(tag: Any, column: Any) -> bool:
            data, shown = as_masked(column, mask)
            return native.columns(lambda: [(tag, as_buffer(data))], steps, shown, wall_time)

        check_size(mask)
        chosen = late_or_masked(None, mask, defers and not native.has_rules())[1]
        recorded = native.columns(read, steps, chosen, wall_time)
        return sum(record_apart(*one) for one in apart) > 0 or recorded

    def _admit(self, tag: str, kind: str, step: Any, wall_time: Any) -> _native.Call | None:
        return self._native.admit(self, tag, kind, step, wall_time, True)


speed_up(Writer, "scalar")


def _evaluated(data: Any) -> Any:
    return data() if callable(data) else data


def _named(values: Any) -> Any:
    return as_named(_evaluated(values))


def _record(
    call: _native.Call, record: Callable[..., bool], data: Any, levels: Container[Any] = ()
) -> bool:
    """Calls `record` with a call, and the array as a buffer."""
    return rehearsed(call, lambda made, one: record(made, as_buffer(one, levels)), _evaluated(data))


def _optional(array: Any, levels: Container[Any] = ()) -> Any:
    return None if array is None else as_buffer(array, levels)


def _strings(values: Sequence[str], what: str) -> list[str]:
    return [values] if isinstance(values, str) else list(limited(values, MOST_NAMES, what))


def _chart(chart: LineChart | MarginChart) -> tuple[str, bool, list[str]]:
    if isinstance(chart, MarginChart):
        return chart.title, True, [chart.value, chart.lower, chart.upper]
    return chart.title, False, _strings(chart.patterns, "patterns")
