"""Small helpers for training loops, on top of a `Writer`.

Where they take a metric, an array stands for its mean. For a `SummaryWriter`, give them its
`writer`. Each can be pickled, and its copy logs through a copy of its writer.
"""

import contextlib
import os
import pickle
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypeVar

import numpy as np

from ringscribe import _native
from ringscribe._base.first_use import on_first_use
from ringscribe._handles.series import ScalarSeries, read_row
from ringscribe._handles.writer import Writer
from ringscribe._integrations.environments import autoreset_of, mode_named
from ringscribe._native import MOST_NAMES, NonFiniteLoss
from ringscribe._runs.lineage import prefix_of
from ringscribe._values.arrays import (
    SAMPLE_LEVELS,
    as_array,
    as_bounded_sample,
    as_buffer,
    as_column,
    as_sample,
)
from ringscribe._values.layers import ModuleParameters, leaves_of, read_tree, spread, statistics_of
from ringscribe._values.limits import is_sequence, limited, outline_of
from ringscribe._values.numbers import as_count, as_step
from ringscribe._values.texts import as_file, as_items, as_text

__all__ = [
    "EpisodeLogger",
    "Group",
    "LayerStats",
    "LossMonitor",
    "NonFiniteLoss",
    "RateMeter",
    "StageLogger",
    "VectorEpisodes",
    "log_config",
    "log_model_statistics",
    "timed",
]

_N = TypeVar("_N")
_Stage: TypeAlias = Literal["train", "validation", "test", "predict"]
_Metrics: TypeAlias = Mapping[str, Any] | None


class _Helper(Generic[_N]):
    """A copy makes its native part at its first use, when its writer opens."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_native"}

    def _make(self) -> _N:
        raise NotImplementedError

    if TYPE_CHECKING:
        _native: _N
    else:
        _native = on_first_use(lambda self: self._make())


class StageLogger(_Helper[_native.StageLogger]):
    """Follows a loop through its stages, keeps its global step, and names its metrics by stage.

    For one thread. All but `begin` and `stage` raise RuntimeError when no stage is open.
    """

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self._stages: tuple[_Stage, ...] = ()
        self._first_step = 0
        self._native = self._make()

    def __getstate__(self) -> dict[str, Any]:
        step = self.step if "_native" in vars(self) else self._first_step
        return {**super().__getstate__(), "_first_step": step}

    def _make(self) -> _native.StageLogger:
        native = _native.StageLogger(_native_of(self.writer))
        native.set_step(self._first_step)
        for stage in self._stages:
            native.begin(stage)
        return native

    def begin(self, stage: _Stage) -> None:
        """Opens a stage, inside any that is open."""
        self._native.begin(stage)
        self._stages += (stage,)

    def end(self, metrics: _Metrics = None) -> None:
        """Logs the metrics under the innermost stage, and closes it."""
        self._native.end(_metrics(metrics))
        self._stages = self._stages[:-1]

    @contextlib.contextmanager
    def stage(self, stage: _Stage) -> Iterator[None]:
        """`begin` and `end`, around a `with` block."""
        self.begin(stage)
        try:
            yield
        finally:
            self.end()

    def begin_batch(self) -> None:
        """Advances the step, if the stage is the outermost."""
        self._native.begin_batch()

    def end_batch(self, metrics: _Metrics) -> None:
        """Logs the metrics, if the stage is the outermost."""
        self._native.end_batch(_metrics(metrics))

    def end_epoch(self, metrics: _Metrics) -> None:
        self._native.end_epoch(_metrics(metrics))

    def embedding(self, tag: str, vectors: Any, step: Any = None, **options: Any) -> bool:
        """`Writer.embedding`, by default at the global step."""
        return self.writer.embedding(tag, vectors, self.step if step is None else step, **options)

    def tag(self, name: str) -> str:
        """`name` with the innermost stage's prefix, unless it has it."""
        return self._native.tag(name)

    @property
    def step(self) -> int:
        """The batches begun so far. To resume, assign what it was at the checkpoint."""
        return self._native.step()

    @step.setter
    def step(self, step: Any) -> None:
        self._native.set_step(as_step(step))


class LossMonitor(_Helper[_native.LossMonitor]):
    """Prints `epoch: E step: S, loss is 0.123456`, and stops a run whose loss is not finite.

    The runtime prints to the process's standard output, not through `sys.stdout`. `file` is
    relative to the run; `timestamp` or `stamp` goes before its name. With `tag`, every loss is also
    a scalar. For one thread.
    """

    def __init__(
        self,
        writer: Writer,
        *,
        every_n_steps: int = 1,
        console: bool = True,
        file: str | os.PathLike[str] = "",
        timestamp: bool = False,
        stamp: str = "",
        header: str = "",
        tag: str = "",
    ) -> None:
        self.writer = writer
        every, path = as_count(every_n_steps, "every_n_steps"), os.fsencode(file)
        self._options = every, console, path, timestamp, stamp, header, tag
        self._progress = 0, 0, 0
        """The arguments of `resume` that bring a copy to where this one is."""
        self._native = self._make()

    def _make(self) -> _native.LossMonitor:
        native = _native.LossMonitor(_native_of(self.writer), *self._options)
        native.resume(*self._progress)
        return native

    def begin_epoch(self) -> None:
        """Begins the next epoch. The first is 1, and begins by itself."""
        self._native.begin_epoch()
        self._progress = self._progress[0] + 1, 0, self._progress[2]

    def resume(self, epoch: int, step_in_epoch: int, global_step: int) -> None:
        """Goes on after the given epoch, step of that epoch and global step."""
        self._progress = as_step(epoch), as_step(step_in_epoch), as_step(global_step)
        self._native.resume(*self._progress)

    def step(self, loss: Any) -> float:
        """Counts a step, and returns its loss. Of a tuple of outputs, the first is the loss.

        If it is NaN or infinite, this flushes the writer and raises `NonFiniteLoss`.
        """
        native, (epoch, step_in_epoch, step) = self._native, self._progress
        metric = _metric(loss[0] if isinstance(loss, tuple) and loss else loss)
        self._progress = max(epoch, 1), step_in_epoch + 1, step + 1
        return native.step(metric)

    @property
    def file(self) -> Path | None:
        """The text file's full path."""
        path = self._native.file()
        return Path(os.fsdecode(path)) if path else None


class EpisodeLogger(_Helper[_native.EpisodeLogger]):
    """Logs the results of reinforcement-learning episodes, and numbers them. Thread-safe.

    Forked children and pickled copies on the same machine share its count. A copy must be
    unpickled while the process that pickled it lives, or its first use raises RuntimeError.
    """

    _first: int | None = None

    def __init__(self, writer: Writer, first_episode: int | None = None) -> None:
        """Without `first_episode`, it goes on after the run's last, or from `resume_from`."""
        self.writer = writer
        self._address = ""
        self._first = None if first_episode is None else as_step(first_episode)
        self._native = _native.EpisodeLogger(_native_of(writer), self._first)

    def __getstate__(self) -> dict[str, Any]:
        address = self._native.counter_address() if "_native" in vars(self) else self._address
        if not address:
            raise pickle.PicklingError(
                "ringscribe: this EpisodeLogger cannot be pickled, because the system gave it no "
                "shared memory for its count"
            )
        return {**super().__getstate__(), "_address": address}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # A failure is raised at the first use, because a pool hangs if unpickling a task fails.
        _native.reach_counter(self._address)

    def _make(self) -> _native.EpisodeLogger:
        if not _native.reach_counter(self._address):
            raise RuntimeError(
                "ringscribe: this copy of an EpisodeLogger cannot reach the count of the original, "
                "whose process has ended or is on another machine: make a new logger with "
                "EpisodeLogger(writer, first_episode)"
            )
        native = _native.EpisodeLogger(_native_of(self.writer), self._first)
        native.share_counter(self._address)
        return native

    def log(self, scalars: _Metrics, histograms: _Metrics = None) -> int:
        """Writes each value at the current episode, requests a flush, and returns that episode."""
        arrays = [(tag, as_bounded_sample(values)) for tag, values in as_items(histograms or {})]
        return self._native.log(_metrics(scalars), arrays)

    @property
    def episode(self) -> int:
        """The episode that the next `log` writes."""
        return self._native.episode()


class VectorEpisodes(_Helper[_native.VectorEpisodes]):
    """Sums the rewards and steps of each environment's episode, and records those that end.

    They go to `<prefix>/return` and `<prefix>/length` as many values of one step. For one thread at
    a time. A pickled copy begins with new episodes.
    """

    def __init__(
        self, writer: Writer, environments: Any, *, autoreset: Any = None, prefix: str = "episode"
    ) -> None:
        """`environments` is a Gymnasium vector environment, or a count.

        A count needs `autoreset`, which says when an environment is reset: in the "same_step" that
        ends its episode, in the "next_step", or by the program if it is "disabled".
        """
        self.writer = writer
        is_vector = hasattr(environments, "num_envs")
        count = as_count(environments.num_envs if is_vector else environments, "environments")
        if not 0 <= count < 2**63:
            raise ValueError(f"ringscribe: there cannot be {count} environments")
        own = autoreset_of(environments) if is_vector else None
        mode = own if autoreset is None else mode_named(autoreset)
        if mode is None:
            raise TypeError(
                'ringscribe: VectorEpisodes needs autoreset="same_step", "next_step" or '
                '"disabled", unless it is given a Gymnasium vector environment that has a mode'
            )
        if own not in (None, mode):
            raise ValueError(
                f"ringscribe: autoreset is {mode!r}, but these environments have {own!r}. If a "
                "wrapper changes that, give their count in place of them"
            )
        self._options = count, mode, prefix
        self._native = self._make()

    def _make(self) -> _native.VectorEpisodes:
        return _native.VectorEpisodes(_native_of(self.writer), *self._options)

    def step(self, rewards: Any, dones: Any, env_step: Any = None) -> int:
        """Takes one step of all environments, and returns how many episodes it ended.

        `dones` is `terminated | truncated`. `env_step` is the step of the records, which is usually
        the number of steps that all environments have taken.
        """
        return self._native.step(self._each(rewards), self._each(dones), env_step)

    def reset(self, mask: Any = None) -> None:
        """Begins a new episode in every environment, or where `mask` is true."""
        self._native.reset(None if mask is None else self._each(mask))

    def _each(self, values: Any) -> Any:
        """A list of another size is not converted, since the runtime refuses it by its shape."""
        if type(values) is np.ndarray:
            return as_array(values)
        outline = outline_of(values) if is_sequence(values) else None
        return as_column(outline if outline and outline.size != self._options[0] else values)


class LayerStats:
    """Records the norms of a model's parameters and gradients as one row.

    The tags are `weight_norm/<parameter>`, `grad_norm/<parameter>`, `grad_max/<parameter>` and
    `grad_norm`. They are reduced on their device, and only if the rules agree.
    """

    def __init__(self, writer: Writer, model: Any, **options: Any) -> None:
        """`model` is a torch module, or arrays in nested dictionaries and lists.

        The options are those of `Writer.row`. Raises ValueError if this rank has only a share of a
        parameter, here or in `record`.
        """
        _native_of(writer)
        self.writer, self.model = writer, model
        self._module = ModuleParameters(model) if hasattr(model, "named_parameters") else None
        self._names = list(leaves_of(model)) if self._module is None else self._module.names
        self._row = writer.row(_native.layer_tags(self._names), **options)

    def record(self, step: Any = None, parameters: Any = None, gradients: Any = None) -> bool:
        """Call it after the backward pass. A parameter with no gradient has only a `weight_norm`.

        Arrays that each step replaces, as JAX's, are given as `parameters` and `gradients`, which
        are nested as the model is.
        """
        if self._module is not None and (parameters is not None or gradients is not None):
            raise TypeError("ringscribe: the LayerStats of a module takes only a step")

        def read(_values: None, _mask: None, defers: bool) -> tuple[Any, Any]:
            if self._module is not None:
                weights, each = self._module.read()
            else:
                self.model = self.model if parameters is None else parameters
                weights, each = read_tree(self._names, self.model, gradients)
            present = [one for one in each if one is not None]
            values = statistics_of(weights, present)
            if len(present) == len(weights):
                return read_row(values, None, defers)
            return read_row(*spread(values, [one is not None for one in each]), defers)

        return self._row._native.record(None, step, None, None, read)


class Group(_Helper[_native.Group]):
    """Records several values at once, each under `scope/key`. Thread-safe.

    Each method returns how many it recorded. A malformed figure or clip does not raise: it goes to
    the writer's error handler and counts as failed, and the rest are written.
    """

    def __init__(self, writer: Writer, scope: str) -> None:
        self.writer = writer
        self._scope = scope
        self._native = self._make()

    def _make(self) -> _native.Group:
        return _native.Group(_native_of(self.writer), self._scope)

    def scalars(self, values: _Metrics, step: Any = None) -> int:
        return self._native.scalars(_metrics(values), step)

    def figures(self, files: Mapping[str, Any], step: Any = None) -> int:
        """Encoded images, as `Writer.encoded_image` takes them."""
        return self._native.figures([(k, as_file(v)) for k, v in as_items(files)], step)

    def audios(
        self, clips: Mapping[str, Any], step: Any = None, *, sample_rate: int = 44100
    ) -> int:
        arrays = [(key, as_buffer(clip, SAMPLE_LEVELS)) for key, clip in as_items(clips)]
        return self._native.audios(arrays, step, as_count(sample_rate, "sample_rate"))


class RateMeter(_Helper[_native.RateMeter]):
    """Records items a second, at most once in `interval` seconds. Thread-safe.

    The rates of several workers add up, and so do those of several processes under `combine`.
    A stall gives rates of 0. A meter that ends within its first interval records its rate then.
    """

    def __init__(self, series: ScalarSeries, interval: float = 1) -> None:
        self.series = series
        self._interval = interval
        self._native = self._make()

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_writer": None}

    def _make(self) -> _native.RateMeter:
        series, resolved = self.series, self.series._native
        writer = self._writer = vars(resolved)["writer"]  # Holding it keeps the run open.
        native = _native.RateMeter(resolved, self._interval)
        if writer._run.child is not None:
            # A tag's count ends with its last meter, and a pool's task may be shorter than the
            # interval. So the process keeps a meter that carries the count to the next task.
            prefix = prefix_of(writer._lineage) + series._prefix
            if (tag := f"{prefix}{series._tag}") not in writer._run.kept:
                lasting = series._resolve_under(prefix, writer._run.native)
                writer._run.kept[tag] = _native.RateMeter(lasting, self._interval)
        return native

    def add(self, items: int, step: Any = None) -> bool:
        """Counts items, and returns whether this call recorded the rate."""
        count = as_count(items, "items")
        if count < 0:
            raise ValueError(f"ringscribe: a rate meter cannot count {count} items")
        return self._native.add(count, step)


@contextlib.contextmanager
def timed(series: ScalarSeries, step: Any = None) -> Iterator[None]:
    """Records how many seconds a `with` block took."""
    start = time.perf_counter()
    try:
        yield
    finally:
        series.record(time.perf_counter() - start, step)


def log_model_statistics(writer: Writer, parameters: Any, step: Any = None) -> bool:
    """Records statistics and histograms of each parameter, under `layer<i>-<name>/`.

    `parameters` is a torch module, or a mapping from names to arrays or to (values, gradient)
    tuples. A tensor's `grad` is used. Returns whether all were recorded.
    """
    module = hasattr(parameters, "named_parameters")
    named = parameters.named_parameters() if module else parameters.items()
    arrays = [
        (name, *_values_and_gradient(given))
        for name, given in limited(named, MOST_NAMES, "parameters")
    ]
    return _native.log_model_statistics(_native_of(writer), arrays, step)


def log_config(writer: Writer, config: Any, step: Any = 0) -> bool:
    """Records `str(config)` as preformatted text under `model-config`."""
    return _native.log_config(_native_of(writer), as_text(config), step)


def _native_of(writer: Writer) -> _native.Writer:
    if not isinstance(writer, Writer):
        raise TypeError(
            f"ringscribe: expected a Writer, got {type(writer).__qualname__}: for a SummaryWriter, "
            "give its `writer`"
        )
    return writer._native


def _metric(value: Any) -> Any:
    return float(value) if isinstance(value, int | float) else as_sample(value)


def _metrics(metrics: _Metrics) -> list[tuple[str, Any]]:
    return [(name, _metric(value)) for name, value in as_items(metrics or {})]


def _values_and_gradient(given: Any) -> tuple[Any, Any]:
    values, gradient = given if isinstance(given, tuple) else (given, getattr(given, "grad", None))
    return as_bounded_sample(values), None if gradient is None else as_bounded_sample(gradient)
