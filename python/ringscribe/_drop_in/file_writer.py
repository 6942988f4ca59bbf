"""The object behind `SummaryWriter.file_writer`, which frameworks give their own messages to."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ringscribe import _native
from ringscribe._options import Options
from ringscribe._share import Share, flush_options
from ringscribe._values import as_serialized

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ringscribe._options import WriterOptions


def file_options(flush_secs: float, filename_suffix: str, options: Mapping[str, Any]) -> Options:
    given = {**flush_options(flush_secs), "file_suffix": filename_suffix}
    return Options({**given, **options})


class FileWriter(Share):
    """One run directory. Its messages are anything with `SerializeToString()`, or bytes.

    `max_queue` is accepted and unused. Writing after `close` reopens.
    """

    def __init__(
        self,
        log_dir: str | os.PathLike[str],
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
        *,
        write_to_disk: bool = True,
        **options: "Unpack[WriterOptions]",
    ) -> None:
        self._log_dir = os.fsdecode(log_dir)
        given = file_options(flush_secs, filename_suffix, options)
        super().__init__(self._log_dir, given, enabled=write_to_disk)
        self.reopen()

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
        writer._native.add_summary(serialized, global_step, walltime)

    def add_event(self, event: Any, step: Any = None, walltime: Any = None) -> None:
        """Records an `Event`, at its own step unless one is given, and at the time of the call."""
        writer = self._writer()
        start = writer._native.add_event(as_serialized(event), step, walltime)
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

    def reopen(self) -> None:
        self._writer()

    def _add_scalar(self, tag: str, value: Any, step: Any, walltime: Any) -> None:
        writer = self._writer()
        writer._native.add_scalar(tag, value, step, walltime)

    def _admit(
        self, tag: str, kind: str, step: Any, walltime: Any, description: str = "", name: str = ""
    ) -> _native.Call | None:
        writer = self._writer()
        return writer._native.admit_as_torch(writer, tag, kind, step, walltime, name, description)
