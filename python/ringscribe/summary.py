"""The interface of `tf.summary`: record through the task's default writer.

Each function returns whether it recorded. With no default writer it returns False, and asks for
no step and no condition. A tag that is reused for another kind is retagged, with a warning.
"""

import hashlib
import itertools
import json
import os
import types
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ringscribe import _native
from ringscribe._devices.deferring import late_or
from ringscribe._drop_in.images import with_color
from ringscribe._handles.destination import Destination, default_destination
from ringscribe._handles.handle import Handle
from ringscribe._handles.scopes import get_step, name_scope, record_if, set_step
from ringscribe._handles.share import Share, flush_options
from ringscribe._handles.writer import Writer
from ringscribe._native import MOST_NAMES
from ringscribe._runs.options import Options
from ringscribe._values.arrays import (
    SAMPLE_LEVELS,
    as_any_array,
    as_array,
    as_bounded_sample,
    as_whole,
    size_of,
)
from ringscribe._values.dashboards import Metadata, as_metadata, record_tensor
from ringscribe._values.limits import (
    check_length,
    is_sequence,
    limited,
    outline_of,
    rebuilt,
    rehearsed,
)
from ringscribe._values.numbers import as_count, as_number
from ringscribe._values.texts import as_named, as_serialized, as_setting

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ringscribe._runs.options import WriterOptions

__all__ = [
    "SummaryWriter",
    "audio",
    "create_file_writer",
    "create_noop_writer",
    "experimental",
    "flush",
    "get_step",
    "histogram",
    "hparams",
    "image",
    "name_scope",
    "record_if",
    "scalar",
    "set_step",
    "should_record_summaries",
    "text",
    "write",
    "write_raw_pb",
]

_DISABLED = Writer.disabled()
_INTEGERS = frozenset(map(np.dtype, np.typecodes["AllInteger"]))


class SummaryWriter(Destination):
    """Made by `create_file_writer` or `create_noop_writer`.

    After `close`, all but `flush` and `close` raise RuntimeError, and so does recording through it.
    """

    def __init__(self, share: Share | None) -> None:
        self._share = share
        self._closed = False

    @property
    def writer(self) -> Writer:
        """The runtime's writer of this run, for series, stats and the training helpers."""
        return self._open_writer()

    def init(self) -> None:
        """Does nothing but check that the writer is open."""
        self._open_writer()

    def flush(self) -> None:
        """Waits until all that was recorded would survive a kill. Raises OSError if it cannot."""
        if self._share is not None:
            self._share.flush()

    def close(self) -> None:
        if self._share is not None:
            self._closed = True
            self._share.close()

    def _leave_default(self) -> None:
        if self._share is not None and (writer := self._share._current) is not None:
            writer._leave_default()

    def _open_writer(self) -> Writer:
        if self._share is None:
            return _DISABLED
        writer = self._share._current
        if self._closed:
            raise RuntimeError(f"ringscribe: the writer of {self._share._directory!r} is closed")
        return writer or self._share._writer()  # A copy opens at its first use.


def create_file_writer(
    logdir: str | os.PathLike[str],
    max_queue: int | None = None,
    flush_millis: float | None = None,
    filename_suffix: str | None = None,
    name: str | None = None,
    experimental_trackable: bool = False,
    experimental_mesh: Any = None,
    **options: "Unpack[WriterOptions]",
) -> SummaryWriter:
    """Opens a run. `max_queue`, `name` and the experimental arguments are accepted and unused.

    Other keywords, such as `ranks`, `combine` and `sub_run`, are those of `ringscribe.Writer`.
    """
    if logdir is None:
        raise ValueError("ringscribe: create_file_writer needs a directory")
    suffix = ".v2" if filename_suffix is None else filename_suffix
    given: dict[str, Any] = {"file_suffix": suffix, "dialect": "tensorflow"}
    if flush_millis is not None:
        given |= flush_options(as_number(flush_millis) / 1000)
    share = Share(os.fsdecode(logdir), Options({**given, **options}))
    share._writer()
    return SummaryWriter(share)


def create_noop_writer() -> SummaryWriter:
    """A writer that records nothing."""
    return SummaryWriter(None)


def should_record_summaries() -> bool:
    """Whether there is a default writer, and the conditions agree."""
    return _default().should_record()


def scalar(name: str, data: Any, step: Any = None, description: str | None = None) -> bool:
    """Records a number. Anything else raises, even when nothing is recorded."""
    # A tensor of one number is read only if it is recorded, because that may wait for a device.
    if type(data) is not float and (outline_of(data) is None or size_of(data) != 1):
        data = as_number(data)
    call = _admit(name, "scalar", step, description)
    return call is not None and call.scalar(data)


def histogram(
    name: str,
    data: Any,
    step: Any = None,
    buckets: int | None = None,
    description: str | None = None,
) -> bool:
    """Records a distribution in equal buckets, by default 30. NaN and infinities are left out."""
    call = _admit(name, "histogram", step, description)
    if call is None:
        return False
    count = 30 if buckets is None else as_count(buckets, "buckets")
    return call.histogram(
        late_or(as_bounded_sample, data if count > 0 else [], call.defers), max(count, 0), []
    )


def image(
    name: str, data: Any, step: Any = None, max_outputs: int = 3, description: str | None = None
) -> bool:
    """Records the first images of [count, height, width, channels], with 1 to 4 channels.

    Floats run from 0 to 1, and integers over the positive range of their type.
    """
    call = _admit(name, "image", step, description)
    axes = "[count, height, width, channels]"
    return call is not None and rehearsed(call, _record_images, _first(data, max_outputs, axes))


def audio(
    name: str,
    data: Any,
    sample_rate: Any,
    step: Any = None,
    max_outputs: int = 3,
    encoding: str | None = None,
    description: str | None = None,
) -> bool:
    """Records the first clips of [count, frames, channels], with samples from -1 to 1."""
    if encoding not in (None, "wav"):
        raise ValueError(f'ringscribe: the only audio encoding is "wav", not {encoding!r}')
    call = _admit(name, "audio", step, description)
    if call is None:
        return False
    rate = as_count(sample_rate, "sample_rate")

    def record(made: _native.Call, samples: Any) -> bool:
        return made.clips(as_array(samples, SAMPLE_LEVELS), rate)

    return rehearsed(call, record, _first(data, max_outputs, "[count, frames, channels]"))


def text(name: str, data: Any, step: Any = None, description: str | None = None) -> bool:
    """Records Markdown: a string, or a list or table of strings."""
    call = _admit(name, "text", step, None)
    return call is not None and record_tensor(
        call, data, Metadata("text", description=description or "")
    )


def hparams(
    hparams: Mapping[Any, Any], trial_id: str | None = None, start_time_secs: float | None = None
) -> bool:
    """Records the run's hyperparameters, in place of TensorBoard's `hp.hparams`.

    A key is a name or an `HParam`. Runs with one `trial_id` share a row of the dashboard, and by
    default those with the same values do.
    """
    if not isinstance(trial_id, str | None):
        raise TypeError(f"ringscribe: trial_id must be a str, not {trial_id!r}")
    settings = [(str(getattr(key, "name", key)), as_setting(one)) for key, one in as_named(hparams)]
    if trial_id is None:  # TensorBoard's own default, so that runs of both writers share a row.
        listed = json.dumps(dict(settings), sort_keys=True, separators=(",", ":"), default=_decoded)
        trial_id = hashlib.sha256(listed.encode()).hexdigest()
    return _default()._native.hparams(settings, trial_id, start_time_secs)


def write(
    tag: str, tensor: Any, step: Any = None, metadata: Any = None, name: str | None = None
) -> bool:
    """Records a tensor, or what a callable returns, for the plugin that `metadata` names.

    `metadata` is a `SummaryMetadata`, its bytes, or a `ringscribe.Metadata`. Name scopes leave the
    tag alone.
    """
    writer, described = _default(), as_metadata(metadata)
    kind = _native.tensor_kind(described.plugin)
    call = writer._native.admit_retagging(writer, tag, kind, step, False, "")
    return call is not None and record_tensor(
        call, tensor() if callable(tensor) else tensor, described
    )


def write_raw_pb(tensor: Any, step: Any = None, name: str | None = None) -> bool:
    """Records a serialized `Summary`, or a vector of them, as one event.

    Raises ValueError if TensorBoard could not read it. It needs a step even when not recording.
    """
    writer = _default()
    if writer.enabled and step is None and get_step() is None and writer.step is None:
        raise ValueError("ringscribe: no step: pass one, or call ringscribe.set_step")
    call = writer._native.admit_raw(writer, step, None)
    if call is None:
        return False
    parts = as_any_array(tensor).flat if hasattr(tensor, "shape") else tensor
    listed = parts if isinstance(parts, list | tuple | np.flatiter) else [parts]
    messages = list(map(as_serialized, limited(listed, MOST_NAMES, "summaries")))
    check_length(sum(map(len, messages)), "the summary")
    return call.raw(b"".join(messages), True)  # Joined messages merge.


def flush(writer: Destination | None = None, name: str | None = None) -> None:
    """Flushes `writer`, or else the default writer if there is one."""
    destination = writer or default_destination()
    if destination is not None:
        destination.flush()


experimental = types.SimpleNamespace(
    set_step=set_step, get_step=get_step, write_raw_pb=write_raw_pb
)
"""Where TensorFlow keeps these three."""


def _default() -> Handle:
    destination = default_destination()
    return _DISABLED if destination is None else destination._open_writer()


def _admit(tag: str, kind: str, step: Any, description: str | None) -> _native.Call | None:
    writer = _default()
    return writer._native.admit_retagging(writer, tag, kind, step, True, description or "")


def _decoded(text: bytes) -> str:
    return text.decode(errors="replace")


def _first(data: Any, max_outputs: Any, axes: str) -> Any:
    """The rest is never read."""
    if (outline := outline_of(data)) is None:
        data = as_array(data)
    shape, most = (outline or data).shape, as_count(max_outputs, "max_outputs")
    if len(shape) != axes.count(",") + 1:
        raise ValueError(f"ringscribe: expected {axes}, got the shape {shape}")
    if most < 0:
        raise ValueError(f"ringscribe: max_outputs cannot be {most}")
    if most == 0:
        return np.empty((0, *shape[1:]), (outline or data).dtype)
    if shape[0] <= most:
        return data
    return list(itertools.islice(data, most)) if is_sequence(data) else as_whole(data)[:most]


def _record_images(call: _native.Call, data: Any) -> bool:
    pixels = as_array(data, _INTEGERS)
    if pixels.dtype.kind in "iu" and pixels.dtype != np.uint8:
        pixels = rebuilt(pixels, lambda levels: levels / np.iinfo(levels.dtype).max, np.float64)
    return call.images(with_color(pixels, -1), "last", False)
