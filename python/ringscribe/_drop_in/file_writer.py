"""The object behind `SummaryWriter.file_writer`, which frameworks give their own messages to."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ringscribe import _native
from ringscribe._options import Options
from ringscribe._share import Share, flush_options
from ringscribe._values import as_serialized

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ringscribe._options import WriterOptions


def file_options(flush_secs: float, filename_suffix: str, options: Mapping[str, Any]) -> Options:
    given = {**flush_options(flush_secs), "file_suffix": filename_suffix}
    return Options({**given, **options})


class FileWriter(Share):
    """One run directory. Its messages are anything with `SerializeToString()`, or bytes.

    `max_queue` is accepted and unused, and `logdir` is tensorboardX's name for `log_dir`. Writing
    after `close` reopens.
    """

    _defaults: tuple[Any, Any] = (None, None)
    """The step and the time of `use_metadata`."""

    def __init__(
        self,
        log_dir: str | os.PathLike[str] | None = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
        *,
        logdir: str | os.PathLike[str] | None = None,
        write_to_disk: bool = True,
        **options: "Unpack[WriterOptions]",
    ) -> None:
        if (directory := logdir if log_dir is None else log_dir) is None:
            raise TypeError("ringscribe: a FileWriter needs a directory")
        self._log_dir = os.fsdecode(directory)
        given = file_options(flush_secs, filename_suffix, options)
        super().__init__(self._log_dir, given, enabled=write_to_disk)
        self.reopen()

    @property
    def event_writer(self) -> "EventWriter":
        return EventWriter(self)

    def get_logdir(self) -> str:
        """Where it writes: the directory as it was given, or the sub-run of it that it has."""
        real = self._real_directory()
        if real is None:
            return self._log_dir
        inside = os.path.relpath(os.path.realpath(real), os.path.realpath(self._directory))
        return self._log_dir if inside == os.curdir else os.path.join(self._log_dir, inside)

    def add_summary(self, summary: Any, global_step: Any = None, walltime: Any = None) -> None:
        """Records a `Summary`. Raises ValueError if TensorBoard could not read it."""
        serialized, writer = as_serialized(summary), self._writer()
        writer._native.add_summary(serialized, *self._when(global_step, walltime))

    def add_event(self, event: Any, step: Any = None, walltime: Any = None) -> None:
        """Records an `Event`, at its own step unless one is given, and at the time of the call."""
        writer = self._writer()
        start = writer._native.add_event(as_serialized(event), *self._when(step, walltime))
        if start is not None:
            writer.resume_from(start)

    def add_graph(self, graph_profile: Any, walltime: Any = None) -> None:
        """Records a pair of a `GraphDef` and a `RunMetadata`."""
        graph, statistics = graph_profile
        self.add_onnx_graph(graph, walltime)
        serialized, writer = as_serialized(statistics), self._writer()
        writer._native.add_run_metadata(serialized, None, walltime)

    def add_onnx_graph(self, graph: Any, walltime: Any = None) -> None:
        """Records a `GraphDef`."""
        serialized, writer = as_serialized(graph), self._writer()
        writer._native.add_graph(serialized, None, walltime)

    add_openvino_graph = add_onnx_graph

    @contextlib.contextmanager
    def use_metadata(self, *, global_step: Any = None, walltime: Any = None) -> Iterator["Self"]:
        """Gives a step and a time to the calls in the block that have none, on any thread."""
        outer, timed = self._defaults, int(walltime is not None)
        self._defaults = self._when(global_step, walltime)
        _native.count_default_times(timed)
        try:
            yield self
        finally:
            _native.count_default_times(-timed)
            self._defaults = outer

    def reopen(self) -> None:
        self._writer()

    def _when(self, step: Any, walltime: Any) -> tuple[Any, Any]:
        usual_step, usual_time = self._defaults
        return usual_step if step is None else step, usual_time if walltime is None else walltime

    def _add_scalar(self, tag: str, value: Any, step: Any, walltime: Any) -> None:
        writer = self._writer()
        if step is None or self._defaults[1] is not None:
            step, walltime = self._when(step, walltime)
        writer._native.add_scalar(tag, value, step, walltime)

    def _admit(
        self, tag: str, kind: str, step: Any, walltime: Any, description: str = "", name: str = ""
    ) -> _native.Call | None:
        writer = self._writer()
        step, walltime = self._when(step, walltime)
        return writer._native.admit_as_torch(writer, tag, kind, step, walltime, name, description)


class EventWriter:
    """What frameworks use of the TensorBoard writer that torch's `FileWriter` has inside it."""

    def __init__(self, run: FileWriter) -> None:
        self._run = run
        self.get_logdir, self.flush, self.close = run.get_logdir, run.flush, run.close

    def add_event(self, event: Any) -> None:
        """Records an `Event` at its own step and time."""
        self._run.add_event(event, None, getattr(event, "wall_time", 0) or None)

    @property
    def _file_name(self) -> str:
        """The latest event file, which Composer uploads."""
        if self._run._real_directory() is None:
            return os.devnull
        folder = self.get_logdir()
        names = filter(_native.is_event_file_name, os.listdir(os.fsencode(folder)))
        return os.path.join(folder, os.fsdecode(max(names)))
