"""A drop-in for `torch.utils.tensorboard.SummaryWriter`."""

import contextlib
import copy
import functools
import json
import os
import socket
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ringscribe import _native
from ringscribe._base.errors import for_all, warn
from ringscribe._base.fast_paths import speed_up
from ringscribe._devices.deferring import as_late
from ringscribe._drop_in import graphs, histograms, hparams, images, media, relays
from ringscribe._drop_in.file_writer import FileWriter, file_options
from ringscribe._drop_in.key_folders import confined, folders_of
from ringscribe._drop_in.scalar_history import ScalarHistory
from ringscribe._drop_in.sub_run_writer import SubRunWriter, TrialWriter
from ringscribe._handles.series import MakesSeries
from ringscribe._handles.writer import Writer
from ringscribe._native import MOST_BYTES
from ringscribe._runs import ranks
from ringscribe._runs.lineage import WorkerCall, prefix_of
from ringscribe._runs.options import Options
from ringscribe._runs.rules import Condition
from ringscribe._values.arrays import as_array, as_sample
from ringscribe._values.dashboards import LineChart, MarginChart
from ringscribe._values.limits import check_size, outline_of
from ringscribe._values.numbers import as_count, as_floats, as_number, as_step
from ringscribe._values.texts import as_items, as_text

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ringscribe._runs.options import WriterOptions

_MOST_THRESHOLDS = 127
installed: dict[str, Any] = {"monitor_system": False, "provenance": False}
"""What `install` has chosen for the writers that do not say."""


class SummaryWriter(MakesSeries):
    """Writes TensorBoard logs through the methods of torch's writer. Thread-safe.

    A call copies its data and returns; background threads encode and write it. A missing step is
    0. A tag that is reused for another kind of summary is retagged to `<tag>/<kind>`, with a
    warning. Writing after `close` reopens, and a writer that is left open loses nothing.

    `logdir`, `write_to_disk` and `comet_config` are tensorboardX's. Other keywords, such as
    `ranks`, `combine` and `defer`, are those of `Writer`. Its series and workers go on working
    after it reopens. `monitor_system`, which may be an interval, and `provenance` call the methods
    of those names.
    """

    _monitoring: tuple[int, float] = (0, 0)
    """The process that monitors again when it reopens, and its interval."""

    def __init__(
        self,
        log_dir: str | os.PathLike[str] | None = None,
        comment: str = "",
        purge_step: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
        write_to_disk: bool = True,
        logdir: str | os.PathLike[str] | None = None,
        comet_config: Mapping[str, Any] | None = None,
        *,
        monitor_system: bool | float | None = None,
        provenance: bool | None = None,
        **options: "Unpack[WriterOptions]",
    ) -> None:
        if comet_config and not comet_config.get("disabled"):
            warn("nothing is uploaded to Comet")
        self.log_dir = log_dir or logdir or _default_directory(comment or "")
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
        self._trials: Counter[str] = Counter()
        self._history = ScalarHistory()
        self._get_file_writer()
        if interval := installed["monitor_system"] if monitor_system is None else monitor_system:
            self.monitor_system(interval)
        if installed["provenance"] if provenance is None else provenance:
            self.provenance()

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

    def monitor_system(self, interval: float = 1) -> None:
        """As `Writer.monitor_system`. It goes on when this writer reopens."""
        self.writer.monitor_system(interval)
        self._monitoring = os.getpid(), interval

    def provenance(self, more: Mapping[str, object] | None = None) -> None:
        """As `Writer.provenance`."""
        self.writer.provenance(more)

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
        # tensorboardX has those two in these positions.
        if isinstance(new_style, str) or isinstance(double_precision, str):
            name, about, new_style = name or new_style or "", about or double_precision or "", False
        # A deferred value is stored as a plain scalar, which has no double precision.
        if new_style and (double_precision or not self._options.get("defer")):
            if call := run._admit(tag, "scalar", global_step, walltime):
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
        run = self._get_file_writer()
        step, walltime = run._when_once(global_step, walltime)
        walltime = time.time() if walltime is None else walltime
        writer = run._writer()  # Holding it keeps its sub-runs open.
        directory, folders = writer._native.next_directory(), folders_of(writer._run)
        for key, value in as_items(tag_scalar_dict):
            curve = self._sub_run(run, folders.of(writer._run, main_tag, key), directory)
            call = curve._admit(main_tag, "scalar", step, walltime)
            if call is None and self._write_to_disk:
                continue
            keep = self._history.expect(f"{run._log_dir}/{main_tag}/{key}", walltime, step)
            number: Any = as_late(value, (), keep) if call and call.defers else None
            if number is None:
                keep(number := as_number(value))
            if call:
                call.scalar(number)

    @property
    def scalar_dict(self) -> dict[str, list[list[Any]]]:
        """What `export_scalars_to_json` would write."""
        if self._options.get("defer"):
            self.flush()
        return self._history.curves()

    def export_scalars_to_json(self, path: str | os.PathLike[str]) -> None:
        """Writes what `add_scalars` has had since the last export, as tensorboardX does.

        The file maps `<log_dir>/<main_tag>/<key>` to a list of `[wall time, step, value]`.
        """
        curves = self.scalar_dict
        with open(path, "w", encoding="utf-8") as file:
            json.dump(curves, file)
        self._history.clear()

    @contextlib.contextmanager
    def use_metadata(self, *, global_step: Any = None, walltime: Any = None) -> Iterator["Self"]:
        """Gives a step and a time to the calls in the block that have none, on any thread."""
        with self._get_file_writer().use_metadata(global_step=global_step, walltime=walltime):
            yield self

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
        """Writes a trial to the sub-run `run_name` (tensorboardX's `name`).

        By default that is the time. Ranks need one name, so theirs comes from the hyperparameters.
        """
        domains: Any = hparam_domain_discrete or {}
        # tensorboardX has `name` and `global_step` in the third and fourth positions.
        if not isinstance(run_name, str | os.PathLike | None):
            run_name, global_step = None, run_name
        if isinstance(domains, str):
            name, domains = domains, {}
        if not all(isinstance(given, Mapping) for given in (hparam_dict, metric_dict, domains)):
            raise TypeError("ringscribe: add_hparams takes dictionaries")
        run = self._get_file_writer()
        tags = [as_text(prefix_of(run._lineage)) + as_text(tag) for tag, _ in as_items(metric_dict)]
        records = hparams.records(hparam_dict, tags, domains)
        metrics = {tag: as_number(value) for tag, value in metric_dict.items()}
        with self._trial(run, run_name or name or self._name_trial(hparam_dict)) as trial:
            for record in records:
                trial.add_summary(record, global_step)
            for tag, value in metrics.items():
                trial._add_scalar(tag, value, global_step, None)
        if run._writer().enabled:
            relays.relay_hparams(run.get_logdir(), hparam_dict, metrics)

    def add_tensor(
        self, tag: str, tensor: Any, global_step: Any = None, walltime: Any = None
    ) -> None:
        """Records a tensor as it is. No dashboard shows it."""
        if call := self._get_file_writer()._admit(tag, "tensor", global_step, walltime):
            media.record_tensor(call, tensor)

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
            # Options that are wrong are refused before any value is read.
            buckets = histograms.options([], bins, max_bins)
            reads = histograms.needs_values(bins, max_bins)
            if call.defers and not reads and (late := as_late(values)):
                call.histogram(late, *buckets)
                return
            sample = as_sample(values)
            if reads:
                buckets = histograms.options(sample, bins, max_bins)
            if sample.nbytes > MOST_BYTES:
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
            check_size(bucket_limits, bucket_counts, itemsize=8)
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
            media.record_grid(call, img_tensor, dataformats)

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
            media.record_grid(call, img_tensor, dataformats)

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
        if isinstance(rescale, str):  # tensorboardX has `dataformats` and `labels` there.
            labels = labels if dataformats == "CHW" else dataformats
            rescale, dataformats = 1, rescale
        if call := self._get_file_writer()._admit(tag, "image", global_step, walltime):
            media.record_boxes(call, img_tensor, dataformats, box_tensor, labels, rescale)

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
            media.record_video(call, vid_tensor, dataformats, as_number(fps))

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
            media.record_audio(call, snd_tensor, round(as_number(sample_rate)))

    def add_text(
        self, tag: str, text_string: Any, global_step: Any = None, walltime: Any = None
    ) -> None:
        """Records Markdown, under `<tag>/text_summary`."""
        run = self._get_file_writer()
        if call := run._admit(tag + "/text_summary", "text", global_step, walltime):
            call.text(as_text(text_string), True)

    def add_graph(
        self,
        model: Any,
        input_to_model: Any = None,
        verbose: bool = False,
        use_strict_trace: bool = True,
    ) -> None:
        """Traces a torch module on the given input, and records its graph."""
        graph = graphs.of_module(model, input_to_model, verbose, use_strict_trace)
        self._get_file_writer()._add_graph(graph, b"", None)

    def add_onnx_graph(self, prototxt: Any = None, *, onnx_model_file: Any = None) -> None:
        """Records the graph of an ONNX file. It needs the `onnx` package."""
        path = onnx_model_file if prototxt is None else prototxt
        if path is None:
            raise TypeError("ringscribe: add_onnx_graph needs a file")
        self._get_file_writer().add_onnx_graph(graphs.of_onnx_file(path))

    def add_openvino_graph(self, xmlname: Any) -> None:
        """Records the graph of an OpenVINO model's XML file."""
        self._get_file_writer().add_onnx_graph(graphs.of_openvino_file(xmlname))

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
        if call := self._get_file_writer()._admit(tag, "embedding", global_step, None):
            media.record_embedding(call, mat, metadata, metadata_header, label_img)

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
            media.record_pr_curve(call, labels, predictions, weights, _thresholds(num_thresholds))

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
            check_size(*rows, itemsize=4)
            table = np.stack([as_array(row).reshape(-1) for row in rows]).astype(np.float32)
            call.raw_pr_curve(table, _thresholds(num_thresholds))

    def add_custom_scalars(self, layout: Mapping[str, Mapping[str, Sequence[Any]]]) -> None:
        """Lays out charts: `{category: {title: ["Multiline" or "Margin", tags]}}`."""
        run = self._get_file_writer()
        laid_out = {
            category: [_chart(title, *chart[:2]) for title, chart in charts.items()]
            for category, charts in layout.items()
        }
        if run._writer().custom_scalars(laid_out) and (relay := run._summary_relay()):
            relay.writer.add_summary(relay.library.custom_scalars(layout))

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
        shape = (outline_of(vertices) or as_array(vertices)).shape
        tag = self._mesh_tag(tag, shape[0]) if len(shape) == 3 else tag
        if call := self._get_file_writer()._admit(tag, "mesh", global_step, walltime):
            config = json.dumps(config_dict or {}, sort_keys=True)
            media.record_mesh(call, vertices, faces, colors, config)

    def mark_failed(self, why: str) -> None:
        """As `Writer.mark_failed`."""
        self.writer.mark_failed(why)

    def flush(self) -> None:
        """Waits until all that was recorded would survive the process being killed.

        Raises OSError if anything could not be written since the last flush.
        """
        for_all(FileWriter.flush, self._runs.values())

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
            for_all(FileWriter.close, self._runs.values())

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

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_trials": Counter(), **state}, _history=ScalarHistory())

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
                usual = (self.max_queue, self.flush_secs, self.filename_suffix)
                opened = FileWriter(
                    name, *usual, write_to_disk=self._write_to_disk, **self._options
                )
                run = self._runs.setdefault(name, opened)
            run._options = file_options(self.flush_secs, self.filename_suffix, self._options)
            run.reopen()
            self.all_writers, self.file_writer = {name: run}, run
            purge_step, self.purge_step = self.purge_step, None
            if purge_step is not None:
                run._writer().resume_from(purge_step)
                if relay := run._summary_relay():
                    relay.restart(purge_step)
            if self._monitoring[0] == os.getpid():
                run._writer().monitor_system(self._monitoring[1])
        return run

    def _series_source(self) -> FileWriter:
        return self._get_file_writer()

    def _sub_run(self, run: FileWriter, name: str, directory: bytes) -> FileWriter:
        runs, key = self.all_writers or {}, f"{run._log_dir}/{name}"
        curve = runs.get(key) or runs.setdefault(key, SubRunWriter(run, name))
        if isinstance(curve, SubRunWriter):
            curve.follow(directory)
        return curve

    def _name_trial(self, settings: Mapping[str, Any]) -> str:
        if not ranks.has_fellow_ranks():
            return str(time.time())
        name = f"hparams-{hparams.digest(settings)}"
        self._trials[name] += 1
        return name if self._trials[name] == 1 else f"{name}-{self._trials[name]}"

    @contextlib.contextmanager
    def _trial(self, run: FileWriter, name: str) -> Iterator[FileWriter]:
        """A sub-run inside the directory that `run` has, or `run` if `name` leads to it."""
        writer, part = run._writer(), "."
        if (directory := run._real_directory()) is not None:
            inside = name if run._bucket is None else run._bucket.spooled(name)
            path, part = os.path.join(directory, inside), confined(os.fsdecode(name))
            for root in () if "\0" in path else (run._directory, directory):
                with contextlib.suppress(ValueError):
                    part = str(Path(path).resolve().relative_to(Path(root).resolve()))
        if part == ".":
            yield run
            run.flush()
        else:
            with writer._run.trial(part) as opened:
                trial = TrialWriter(run, part, opened)
                try:
                    yield trial
                finally:
                    relays.close(trial)

    def _mesh_tag(self, tag: str, batch: int) -> str:
        """TensorBoard fails on a tag whose batch size changes, so each size gets its own."""
        if self._mesh_batches.setdefault(tag, batch) == batch:
            return tag
        retagged = f"{tag}/batch-{batch}"
        if retagged not in self._mesh_batches:
            self._mesh_batches[retagged] = batch
            warn(f"the mesh {tag!r} has a new batch size, and goes to {retagged!r}")
        return retagged


speed_up(SummaryWriter, "add_scalar")


def _default_directory(comment: str) -> str:
    return os.path.join("runs", f"{time.strftime('%b%d_%H-%M-%S')}_{socket.gethostname()}{comment}")


def _thresholds(count: Any) -> int:
    return min(as_count(count, "num_thresholds"), _MOST_THRESHOLDS)


def _chart(title: str, form: str, tags: Sequence[str]) -> LineChart | MarginChart:
    if form != "Margin":
        return LineChart(title, tags)
    if len(tags) != 3:
        raise ValueError(f"ringscribe: the margin chart {title!r} needs 3 tags, not {len(tags)}")
    return MarginChart(title, *tags)
