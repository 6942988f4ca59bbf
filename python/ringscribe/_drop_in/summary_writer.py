"""A drop-in for `torch.utils.tensorboard.SummaryWriter`."""

import copy
import functools
import json
import os
import socket
import time
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ringscribe import _native
from ringscribe._dashboards import LineChart, MarginChart, Metadata
from ringscribe._drop_in import graphs, histograms, hparams, images
from ringscribe._drop_in.file_writer import FileWriter, file_options
from ringscribe._drop_in.sub_run_writer import SubRunWriter
from ringscribe._fast_paths import speed_up
from ringscribe._lineage import WorkerCall, prefix_of
from ringscribe._options import Options
from ringscribe._rules import Condition
from ringscribe._series import MakesSeries
from ringscribe._values import (
    as_any_array,
    as_array,
    as_buffer,
    as_count,
    as_floats,
    as_labels,
    as_number,
    as_sample,
    as_step,
    as_text,
)
from ringscribe._writer import Writer

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ringscribe._options import WriterOptions

_MOST_THRESHOLDS = 127
_GRID_COLUMNS = 8


class SummaryWriter(MakesSeries):
    """Writes TensorBoard logs through the methods of torch's writer. Thread-safe.

    A call copies its data and returns; background threads encode and write it. A missing step is
    0. A tag that is reused for another kind of summary is retagged to `<tag>/<kind>`, with a
    warning. Writing after `close` reopens, and a writer that is left open loses nothing.

    `logdir` and `write_to_disk` are tensorboardX's. Other keywords, such as `ranks`, `combine` and
    `sub_run`, are those of `Writer`. Its series and workers go on working after it reopens.
    """

    def __init__(
        self,
        log_dir: str | os.PathLike[str] | None = None,
        comment: str = "",
        purge_step: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
        write_to_disk: bool = True,
        *,
        logdir: str | os.PathLike[str] | None = None,
        **options: "Unpack[WriterOptions]",
    ) -> None:
        self.log_dir = log_dir or logdir or _default_directory(comment)
        self.purge_step = None if purge_step is None else as_step(purge_step, truncate=True)
        self.max_queue = max_queue
        self.flush_secs = flush_secs
        self.filename_suffix = filename_suffix
        self.file_writer: FileWriter | None = None
        self.all_writers: dict[str, FileWriter] | None = None
        self._write_to_disk = write_to_disk
        self._options = Options(options)
        self._runs: dict[str, FileWriter] = {}
        """By `log_dir`. One that is closed knows its place and its series, for when it reopens."""
        self._parent: SummaryWriter | None = None
        self._mesh_batches: dict[str, int] = {}
        self._get_file_writer()

    @property
    def logdir(self) -> str | os.PathLike[str]:
        """tensorboardX's name for `log_dir`."""
        return self.log_dir

    @property
    def writer(self) -> Writer:
        """The runtime's writer of this run, for series, stats and the training helpers.

        Asking for it reopens a closed run, and holding it keeps the run's file open.
        """
        return self._get_file_writer()._writer()

    @functools.cached_property
    def default_bins(self) -> list[float]:
        """The edges of `bins="tensorflow"`. Assign others to change them."""
        return _native.exponential_edges()

    def get_logdir(self) -> str | os.PathLike[str]:
        """Where it writes: `log_dir`, or the sub-run of it that it has, such as `rank-1`."""
        name = os.fsdecode(self.log_dir)
        real = self._runs[name].get_logdir() if name in self._runs else name
        return self.log_dir if real == name else real

    def worker(
        self,
        name: str | None = None,
        *,
        prefix: str | None = None,
        record_if: Condition | None = None,
    ) -> "Self":
        """A writer on the same run whose calls count as one contributor, as `Writer.worker` is.

        Its `close` closes the run, but leaving its `with` block only requests a flush.
        """
        run = self._get_file_writer()._worker((WorkerCall.of(name, prefix, record_if),))
        worker = object.__new__(type(self))
        vars(worker).update(vars(self), _parent=self._parent or self)
        worker.log_dir = self.log_dir if os.fsdecode(self.log_dir) == run._log_dir else run._log_dir
        worker.file_writer, worker.all_writers = run, {run._log_dir: run}
        worker._runs = {run._log_dir: run}
        return worker

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: Any = None,
        walltime: Any = None,
        new_style: bool = False,
        double_precision: bool = False,
        display_name: str = "",
        summary_description: str = "",
    ) -> None:
        """Records a number. A tag's first call fixes its display name and description."""
        run = self._get_file_writer()
        name, about = display_name, summary_description
        if isinstance(new_style, str):  # tensorboardX has those two in these positions.
            name, about, new_style = new_style, about or double_precision or "", False
        if new_style:
            if call := run._admit(tag, "tensor", global_step, walltime):
                call.scalar_tensor(as_number(scalar_value), bool(double_precision))
        elif not (name or about):
            run._add_scalar(tag, scalar_value, global_step, walltime)
        elif call := run._admit(tag, "scalar", global_step, walltime, about or "", name or ""):
            call.scalar(scalar_value)

    def add_scalars(
        self,
        main_tag: str,
        tag_scalar_dict: Mapping[str, Any],
        global_step: Any = None,
        walltime: Any = None,
    ) -> None:
        """Draws several curves in one chart. Each is `main_tag` in a sub-run `<main_tag>_<key>`."""
        walltime = time.time() if walltime is None else walltime
        prefix, run = main_tag.replace("/", "_"), self._get_file_writer()
        writer = run._writer()  # Holding it keeps its sub-runs open.
        directory = writer._native.next_directory()
        for key, value in tag_scalar_dict.items():
            curve = self._sub_run(run, f"{prefix}_{key}", directory)
            curve._add_scalar(main_tag, value, global_step, walltime)

    def add_hparams(
        self,
        hparam_dict: Mapping[str, Any],
        metric_dict: Mapping[str, Any],
        hparam_domain_discrete: Mapping[str, Sequence[Any]] | None = None,
        run_name: str | None = None,
        global_step: Any = None,
        *,
        name: str | None = None,
    ) -> None:
        """Writes a trial to the sub-run `run_name` (tensorboardX's `name`), by default the time."""
        domains = hparam_domain_discrete or {}
        if not all(isinstance(given, Mapping) for given in (hparam_dict, metric_dict, domains)):
            raise TypeError("ringscribe: add_hparams takes dictionaries")
        run = self._get_file_writer()
        tags = [as_text(prefix_of(run._lineage)) + as_text(tag) for tag in metric_dict]
        records = hparams.records(hparam_dict, tags, domains)
        metrics = {tag: as_number(value) for tag, value in metric_dict.items()}
        trial = self._trial(run, run_name or name or str(time.time()))
        try:
            for record in records:
                trial.add_summary(record, global_step)
            for tag, value in metrics.items():
                trial._add_scalar(tag, value, global_step, None)
        finally:
            (trial.flush if trial is run else trial.close)()

    def add_tensor(
        self, tag: str, tensor: Any, global_step: Any = None, walltime: Any = None
    ) -> None:
        """Records a tensor as it is. No dashboard shows it."""
        if call := self._get_file_writer()._admit(tag, "tensor", global_step, walltime):
            array = as_any_array(tensor)
            if array.dtype.kind == "c":
                call.complex_tensor(_real_and_imaginary(array), array.shape)
            else:
                call.tensor(as_array(array), Metadata("tensor"))

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: Any = None,
        bins: Any = "tensorflow",
        walltime: Any = None,
        max_bins: int | None = None,
    ) -> None:
        """Records a distribution. `bins` is "tensorflow", a NumPy rule, a count, or edges.

        NaN and infinities are left out. A NumPy rule has to read the values on the calling thread.
        """
        if call := self._get_file_writer()._admit(tag, "histogram", global_step, walltime):
            if isinstance(bins, str) and bins == "tensorflow":
                bins = vars(self).get("default_bins", bins)
            sample = as_sample(values)
            buckets = histograms.options(sample, bins, max_bins)
            if sample.nbytes > histograms.MOST_BYTES:
                call.histogram_counts(*histograms.count_here(sample, *buckets))
            else:
                call.histogram(sample, *buckets)

    def add_histogram_raw(
        self,
        tag: str,
        min: Any,
        max: Any,
        num: Any,
        sum: Any,
        sum_squares: Any,
        bucket_limits: Any,
        bucket_counts: Any,
        global_step: Any = None,
        walltime: Any = None,
    ) -> None:
        """Records a histogram that is already counted. `bucket_limits` are the right edges."""
        if call := self._get_file_writer()._admit(tag, "histogram", global_step, walltime):
            moments = [as_number(moment) for moment in (min, max, num, sum, sum_squares)]
            call.raw_histogram(moments, as_floats(bucket_limits), as_floats(bucket_counts))

    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Any = None,
        walltime: Any = None,
        dataformats: str = "CHW",
    ) -> None:
        """Records pixels, which are uint8 or run from 0 to 1. `dataformats` names their axes."""
        if call := self._get_file_writer()._admit(tag, "image", global_step, walltime):
            _add_grid(call, images.arranged(img_tensor, dataformats))

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Any = None,
        walltime: Any = None,
        dataformats: str = "NCHW",
    ) -> None:
        """Records a batch as one grid, eight images wide. A list of images is a batch."""
        if isinstance(img_tensor, list | tuple) and "N" not in dataformats.upper():
            dataformats = "N" + dataformats
        if call := self._get_file_writer()._admit(tag, "image", global_step, walltime):
            _add_grid(call, images.arranged(img_tensor, dataformats))

    def add_image_with_boxes(
        self,
        tag: str,
        img_tensor: Any,
        box_tensor: Any,
        global_step: Any = None,
        walltime: Any = None,
        rescale: float = 1,
        dataformats: str = "CHW",
        labels: Any = None,
    ) -> None:
        """Draws boxes, rows of (left, top, right, bottom), on an image. Labels need Pillow."""
        if call := self._get_file_writer()._admit(tag, "image", global_step, walltime):
            pixels = images.tiled(call, images.arranged(img_tensor, dataformats), _GRID_COLUMNS)
            picture = images.with_boxes(pixels, box_tensor, labels, rescale)
            call.image(picture, "last", False, 1, 0)

    def add_figure(
        self,
        tag: str,
        figure: Any,
        global_step: Any = None,
        close: bool = True,
        walltime: Any = None,
    ) -> None:
        """Draws a Matplotlib figure, or a list of them, on the calling thread."""
        self.add_image(tag, images.rendered(figure, close), global_step, walltime, "NHWC")

    def add_video(
        self,
        tag: str,
        vid_tensor: Any,
        global_step: Any = None,
        fps: float = 4,
        walltime: Any = None,
        dataformats: str = "NTCHW",
    ) -> None:
        """Records a batch of clips as one animated GIF."""
        if call := self._get_file_writer()._admit(tag, "image", global_step, walltime):
            clips, columns = images.video_grid(images.arranged(vid_tensor, dataformats, "NTCHW"))
            call.video(*images.in_memory_order(clips), False, columns, 0, as_number(fps))

    def add_audio(
        self,
        tag: str,
        snd_tensor: Any,
        global_step: Any = None,
        sample_rate: int = 44100,
        walltime: Any = None,
    ) -> None:
        """Records samples from -1 to 1, or int16, in one or two channels."""
        if call := self._get_file_writer()._admit(tag, "audio", global_step, walltime):
            samples = np.atleast_1d(as_array(snd_tensor).squeeze())
            if samples.dtype.kind != "f" and samples.dtype != np.int16:
                samples = samples.astype(np.float32)
            call.audio(samples, round(as_number(sample_rate)), "automatic")

    def add_text(
        self, tag: str, text_string: Any, global_step: Any = None, walltime: Any = None
    ) -> None:
        """Records Markdown, under `<tag>/text_summary`."""
        run = self._get_file_writer()
        if call := run._admit(tag + "/text_summary", "text", global_step, walltime):
            call.strings([as_text(text_string)], [1], Metadata("text"))

    def add_graph(
        self,
        model: Any,
        input_to_model: Any = None,
        verbose: bool = False,
        use_strict_trace: bool = True,
    ) -> None:
        """Traces a torch module on the given input, and records its graph."""
        graph = graphs.of_module(model, input_to_model, verbose, use_strict_trace)
        self._get_file_writer().add_onnx_graph(graph)

    def add_onnx_graph(self, prototxt: Any) -> None:
        """Records the graph of an ONNX file. It needs the `onnx` package."""
        self._get_file_writer().add_onnx_graph(graphs.of_onnx_file(prototxt))

    def add_embedding(
        self,
        mat: Any,
        metadata: Any = None,
        label_img: Any = None,
        global_step: Any = None,
        tag: str = "default",
        metadata_header: Sequence[str] | None = None,
    ) -> None:
        """Writes the rows of `mat` for the projector, with a label and an NCHW thumbnail each.

        With `metadata_header`, each element of `metadata` is a row of labels.
        """
        call = self._get_file_writer()._admit(tag, "embedding", global_step, None)
        if not call:
            return
        columns = []
        if metadata is not None and metadata_header is not None and len(metadata_header) != 0:
            names, rows = as_labels(metadata_header), [as_labels(row) for row in metadata]
            if any(len(row) != len(names) for row in rows):
                raise ValueError(f"ringscribe: each row of metadata needs {len(names)} labels")
            columns = [(name, [row[i] for row in rows]) for i, name in enumerate(names)]
        elif metadata is not None:
            columns = [(b"", as_labels(metadata))]
        sprite = None if label_img is None else images.arranged(label_img, "NCHW")
        call.embedding(as_buffer(mat), columns, sprite, "first", True)

    def add_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        global_step: Any = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: Any = None,
    ) -> None:
        """Records precision against recall, for labels of 0 or 1 and predictions from 0 to 1."""
        if call := self._get_file_writer()._admit(tag, "pr_curve", global_step, walltime):
            truth = as_array(labels)
            if weights is not None:
                weights = np.broadcast_to(as_array(weights), truth.shape)
            call.pr_curve(truth, as_buffer(predictions), weights, _thresholds(num_thresholds))

    def add_pr_curve_raw(
        self,
        tag: str,
        true_positive_counts: Any,
        false_positive_counts: Any,
        true_negative_counts: Any,
        false_negative_counts: Any,
        precision: Any,
        recall: Any,
        global_step: Any = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: Any = None,
    ) -> None:
        """Records a curve that is already computed, with one element for each threshold."""
        if call := self._get_file_writer()._admit(tag, "pr_curve", global_step, walltime):
            positives = (true_positive_counts, false_positive_counts)
            rows = (*positives, true_negative_counts, false_negative_counts, precision, recall)
            table = np.stack([as_array(row).reshape(-1) for row in rows]).astype(np.float32)
            call.raw_pr_curve(table, _thresholds(num_thresholds))

    def add_custom_scalars(self, layout: Mapping[str, Mapping[str, Sequence[Any]]]) -> None:
        """Lays out charts: `{category: {title: ["Multiline" or "Margin", tags]}}`."""
        self.writer.custom_scalars(
            {
                category: [_chart(title, *chart[:2]) for title, chart in charts.items()]
                for category, charts in layout.items()
            }
        )

    def add_custom_scalars_multilinechart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        """A layout of one chart, which holds the curves of `tags`."""
        self.add_custom_scalars({category: {title: ["Multiline", tags]}})

    def add_custom_scalars_marginchart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        """A layout of one chart. The three tags are a curve, its lower bound and its upper."""
        self.add_custom_scalars({category: {title: ["Margin", tags]}})

    def add_mesh(
        self,
        tag: str,
        vertices: Any,
        colors: Any = None,
        faces: Any = None,
        config_dict: Mapping[str, Any] | None = None,
        global_step: Any = None,
        walltime: Any = None,
    ) -> None:
        """Records meshes or point clouds. Arrays are [batch, count, 3], and colors run to 255."""
        points = as_array(vertices)
        tag = self._mesh_tag(tag, len(points)) if points.ndim == 3 else tag
        if call := self._get_file_writer()._admit(tag, "mesh", global_step, walltime):
            if colors is not None:
                colors = np.nan_to_num(as_array(colors).astype(np.float32))
                colors = colors.clip(0, 255).astype(np.uint8)
            if faces is not None:
                faces = as_array(faces).astype(np.int64, copy=False)
            call.mesh(points, faces, colors, json.dumps(config_dict or {}, sort_keys=True))

    def flush(self) -> None:
        """Waits until all that was recorded would survive the process being killed.

        Raises OSError if anything could not be written since the last flush.
        """
        _for_all(self._runs, FileWriter.flush)

    def request_flush(self) -> None:
        """Asks for a flush, and returns at once."""
        for run in list(self._runs.values()):
            if (writer := run._current) is not None:
                writer.request_flush()

    def close(self) -> None:
        """Flushes, and lets go of the files."""
        self.file_writer, self.all_writers = None, None
        if self._parent is not None:
            self._parent.close()
        else:
            _for_all(self._runs, FileWriter.close)

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, exc_type: object, exc_val: object, exc_tb: object) -> None:
        if self._parent is not None or any(run._is_worker() for run in self._runs.values()):
            self.request_flush()
        else:
            self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A copy opens at its first call. In a worker process it gets a sub-run."""
        return {**vars(self), "file_writer": None, "all_writers": None, "_parent": None}

    def __copy__(self) -> "Self":
        other = object.__new__(type(self))
        runs = {name: copy.copy(run) for name, run in self._runs.items()}
        vars(other).update(self.__getstate__(), _runs=runs)
        return other

    def _get_file_writer(self) -> FileWriter:
        run = self.file_writer
        if run is None or self.all_writers is None:
            name = os.fsdecode(self.log_dir)
            if (run := self._runs.get(name)) is None:
                opened = self._open(name, self._options, self._write_to_disk)
                run = self._runs.setdefault(name, opened)
            run._options = file_options(self.flush_secs, self.filename_suffix, self._options)
            writer = run._writer()
            self.all_writers, self.file_writer = {name: run}, run
            purge_step, self.purge_step = self.purge_step, None
            if purge_step is not None:
                writer.resume_from(purge_step)
        return run

    def _series_source(self) -> FileWriter:
        return self._get_file_writer()

    def _open(self, directory: str, options: dict[str, Any], enabled: bool) -> FileWriter:
        usual = (self.max_queue, self.flush_secs, self.filename_suffix)
        return FileWriter(directory, *usual, write_to_disk=enabled, **options)

    def _sub_run(self, run: FileWriter, name: str, directory: bytes) -> FileWriter:
        runs, key = self.all_writers or {}, f"{run._log_dir}/{name}"
        curve = runs.get(key) or runs.setdefault(key, SubRunWriter(run, name))
        if isinstance(curve, SubRunWriter):
            curve.follow(directory)
        return curve

    def _trial(self, run: FileWriter, name: str) -> FileWriter:
        """A plain run inside the directory that `run` has, or `run` if `name` leads to it."""
        run.reopen()
        if (directory := run._real_directory()) is None:
            return run
        path = os.path.join(directory, name)
        if os.path.realpath(path) in map(os.path.realpath, (directory, run._directory)):
            return run
        trial = self._open(path, self._options.placeless(), True)
        return trial._worker(run._lineage) if run._lineage else trial

    def _mesh_tag(self, tag: str, batch: int) -> str:
        """TensorBoard fails on a tag whose batch size changes, so each size gets its own."""
        if self._mesh_batches.setdefault(tag, batch) == batch:
            return tag
        retagged = f"{tag}/batch-{batch}"
        if retagged not in self._mesh_batches:
            self._mesh_batches[retagged] = batch
            message = f"ringscribe: the mesh {tag!r} has a new batch size, and goes to {retagged!r}"
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return retagged


speed_up(SummaryWriter, "add_scalar")


def _default_directory(comment: str) -> str:
    return os.path.join("runs", f"{time.strftime('%b%d_%H-%M-%S')}_{socket.gethostname()}{comment}")


def _real_and_imaginary(array: Any) -> Any:
    """A flat array of floats that has the two parts of each complex element in turn."""
    packed = array.astype(np.complex64 if array.itemsize == 8 else np.complex128, order="C")
    return packed.reshape(-1).view(packed.real.dtype)


def _add_grid(call: _native.Call, batch: Any) -> None:
    call.image(*images.in_memory_order(batch), False, _GRID_COLUMNS, 0)


def _thresholds(count: Any) -> int:
    return min(as_count(count, "num_thresholds"), _MOST_THRESHOLDS)


def _chart(title: str, form: str, tags: Sequence[str]) -> LineChart | MarginChart:
    if form != "Margin":
        return LineChart(title, tags)
    if len(tags) != 3:
        raise ValueError(f"ringscribe: the margin chart {title!r} needs 3 tags, not {len(tags)}")
    return MarginChart(title, *tags)


def _for_all(runs: dict[str, FileWriter], action: Any) -> None:
    """Applies `action` to every run, even if some fail, and then raises the first error."""
    errors = []
    for run in list(runs.values()):
        try:
            action(run)
        except OSError as error:
            errors.append(error.with_traceback(None))  # Its frames would keep the run open.
    if errors:
        raise errors[0]
