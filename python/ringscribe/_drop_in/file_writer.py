"""The object behind `SummaryWriter.file_writer`, which frameworks give their own messages to."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

from ringscribe import _native
from ringscribe._drop_in import relays, wrappers
from ringscribe._drop_in.relays import Relay, RelayedCall, as_time
from ringscribe._handles.share import Share, flush_options
from ringscribe._runs.options import Options
from ringscribe._values.numbers import as_step
from ringscribe._values.texts import as_serialized

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ringscribe._runs.options import WriterOptions


def file_options(flush_secs: float, filename_suffix: str, options: Mapping[str, Any]) -> Options:
    given = {**flush_options(flush_secs), "file_suffix": filename_suffix, "dialect": "torch"}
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
        when = self._when_once(global_step, walltime)
        recorded, _ = writer._native.add_summary(serialized, *when)
        if recorded and (relay := self._summary_relay()):
            relay.summary(serialized, *when)

    def add_event(self, event: Any, step: Any = None, walltime: Any = None) -> None:
        """Records an `Event`, at its own step unless one is given, and at the time of the call."""
        serialized, writer = as_serialized(event), self._writer()
        when = self._when_once(step, walltime)
        recorded, start = writer._native.add_event(serialized, *when)
        if start is not None:
            writer.resume_from(start)
        if (recorded or start is not None) and (relay := self._summary_relay()):
            relay.event(serialized, *when)

    def add_graph(self, graph_profile: Any, walltime: Any = None) -> None:
        """Records a pair of a `GraphDef` and a `RunMetadata`."""
        graph, statistics = graph_profile
        serialized, writer = as_serialized(statistics), self._writer()
        self._add_graph(as_serialized(graph), serialized, walltime)
        writer._native.add_run_metadata(serialized, None, walltime)

    def add_onnx_graph(self, graph: Any, walltime: Any = None) -> None:
        """Records a `GraphDef`."""
        self._add_graph(as_serialized(graph), None, walltime)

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
        self._relay(wrappers.wrapped_library("__init__"))

    def flush(self) -> None:
        """Waits until all that was recorded would survive a kill. Raises OSError if it cannot."""
        super().flush()
        if self._top()._current is not None:
            self._relay(wrappers.wrapped_library("flush", "close"))
            relays.flush(self._top())

    def close(self) -> None:
        """Flushes, and lets go of the files. Raises OSError if either loses data."""
        try:
            super().close()
        finally:
            if self._top()._current is None:
                relays.close(self._top())

    def _top(self) -> Share:
        """The handle that opens and closes the run."""
        return self._parent or self

    def _relay(self, library: ModuleType | None) -> Relay | None:
        if library is None or not self._writer().enabled:
            return None
        return relays.relay_of(self._top(), library, self.get_logdir())

    def _summary_relay(self) -> Relay | None:
        return None if _native.is_unwrapped() else self._relay(wrappers.library_for_summaries())

    def _add_graph(self, graph: bytes, profile: bytes | None, walltime: Any) -> None:
        """`profile` is only for a tracker. It is None for the graphs that have none in torch."""
        writer, methods = self._writer(), ("add_graph", "add_onnx_graph", "add_event")
        recorded, _ = writer._native.add_graph(graph, None, walltime)
        if recorded and (relay := self._relay(wrappers.wrapped_library(*methods))):
            relay.graph(graph, profile, as_time(walltime))

    def _when_once(self, step: Any, walltime: Any) -> tuple[int | None, float | None]:
        """As `_when`, in plain numbers."""
        step, walltime = self._when(step, walltime)
        if step is not None and type(step) is not int:
            step = as_step(step() if callable(step) else step, truncate=True)
        return step, as_time(walltime)

    def _when(self, step: Any, walltime: Any) -> tuple[Any, Any]:
        usual_step, usual_time = self._defaults
        return usual_step if step is None else step, usual_time if walltime is None else walltime

    def _add_scalar(self, tag: str, value: Any, step: Any, walltime: Any) -> None:
        if not _native.is_unwrapped():
            if call := self._admit(tag, "scalar", step, walltime):
                call.scalar(value)
            return
        writer = self._writer()
        if step is None or self._defaults[1] is not None:
            step, walltime = self._when(step, walltime)
        writer._native.add_scalar(tag, value, step, walltime)

    def _admit(
        self, tag: str, kind: str, step: Any, walltime: Any, description: str = "", name: str = ""
    ) -> _native.Call | None:
        writer = self._writer()
        step, walltime = self._when(step, walltime)
        call = writer._native.admit_as_torch(writer, tag, kind, step, walltime, name, description)
        # Embeddings are files, which pass no `FileWriter`.
        if call is None or _native.is_unwrapped() or kind == "embedding":
            return call
        relay = self._summary_relay()
        return cast(_native.Call, RelayedCall(call, relay, step, walltime)) if relay else call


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
