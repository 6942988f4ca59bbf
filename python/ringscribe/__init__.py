"""Writes TensorBoard logs from many threads without slowing them.

`SummaryWriter` replaces torch's, `ringscribe.summary` follows `tf.summary`, and `Writer` is the
runtime's own interface.
"""

from ringscribe import _compiling, _failures, _workers, summary, training
from ringscribe._bucket import finish_upload
from ringscribe._compare import compare
from ringscribe._dashboards import LineChart, MarginChart, Metadata
from ringscribe._drop_in.file_writer import FileWriter
from ringscribe._drop_in.summary_writer import SummaryWriter
from ringscribe._handlers import Shed
from ringscribe._install import install
from ringscribe._native import DamagedFile, Rule, Runtime, __version__
from ringscribe._options import ThreadOptions, WriterOptions
from ringscribe._plot import plot
from ringscribe._reader import Event, EventValue, Reader, ReadNotice, read_hparams, read_scalars
from ringscribe._rules import every_n_steps, growing_gate, stride_gate, time_gate
from ringscribe._scopes import get_step, name_scope, record_if, set_step, set_thread_name
from ringscribe._series import Distribution, HistogramSeries, ScalarSeries, Window
from ringscribe._signals import flush_on_fatal_signals
from ringscribe._writer import Rank, SeriesInfo, Stats, Writer, launcher_rank

__all__ = [
    "DamagedFile",
    "Distribution",
    "Event",
    "EventValue",
    "FileWriter",
    "HistogramSeries",
    "LineChart",
    "MarginChart",
    "Metadata",
    "Rank",
    "ReadNotice",
    "Reader",
    "Rule",
    "Runtime",
    "ScalarSeries",
    "SeriesInfo",
    "Shed",
    "Stats",
    "SummaryWriter",
    "ThreadOptions",
    "Window",
    "Writer",
    "WriterOptions",
    "__version__",
    "compare",
    "every_n_steps",
    "finish_upload",
    "flush_on_fatal_signals",
    "get_step",
    "growing_gate",
    "install",
    "launcher_rank",
    "name_scope",
    "plot",
    "read_hparams",
    "read_scalars",
    "record_if",
    "set_step",
    "set_thread_name",
    "stride_gate",
    "summary",
    "time_gate",
    "training",
]

_compiling.watch()
_failures.watch_exit()
_workers.watch()
