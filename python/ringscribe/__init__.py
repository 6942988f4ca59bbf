"""Writes TensorBoard logs from many threads without slowing them.

`SummaryWriter` replaces torch's, `ringscribe.summary` follows `tf.summary`, and `Writer` is the
runtime's own interface.
"""

from ringscribe import _pickles, summary, training
from ringscribe._buckets.uploads import finish_upload
from ringscribe._drop_in.file_writer import FileWriter
from ringscribe._drop_in.summary_writer import SummaryWriter
from ringscribe._handles.handle import SeriesInfo, Stats
from ringscribe._handles.scopes import get_step, name_scope, record_if, set_step, set_thread_name
from ringscribe._handles.series import Distribution, HistogramSeries, Row, ScalarSeries, Window
from ringscribe._handles.writer import Writer
from ringscribe._integrations import compiling as _compiling
from ringscribe._integrations.install import install
from ringscribe._native import DamagedFile, Rule, Runtime, __version__
from ringscribe._reading.compare import compare
from ringscribe._reading.distributions import PooledDistribution, read_distribution
from ringscribe._reading.events import Event, EventValue, ReadNotice
from ringscribe._reading.plot import plot
from ringscribe._reading.reader import Reader
from ringscribe._reading.tables import read_hparams, read_provenance, read_scalars
from ringscribe._runs import failures as _failures
from ringscribe._runs import workers as _workers
from ringscribe._runs.handlers import Shed
from ringscribe._runs.options import ThreadOptions, WriterOptions
from ringscribe._runs.ranks import Rank, launcher_rank
from ringscribe._runs.rules import every_n_steps, growing_gate, stride_gate, time_gate
from ringscribe._runs.signals import flush_on_fatal_signals
from ringscribe._values.dashboards import LineChart, MarginChart, Metadata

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
    "PooledDistribution",
    "Rank",
    "ReadNotice",
    "Reader",
    "Row",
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
    "read_distribution",
    "read_hparams",
    "read_provenance",
    "read_scalars",
    "record_if",
    "set_step",
    "set_thread_name",
    "stride_gate",
    "summary",
    "time_gate",
    "training",
]

_pickles.settle(globals()[name] for name in __all__)
_compiling.watch()
_failures.watch_exit()
_workers.watch()
