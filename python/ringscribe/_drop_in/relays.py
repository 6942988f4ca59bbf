"""Repeats recorded calls on a `FileWriter` of torch or tensorboardX, for the tracker that wraps it.

That writer has no file. It gets what the event file gets, on the thread that made the call.
"""

import contextlib
import functools
import importlib
import sys
import threading
import types
import weakref
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any

from ringscribe import _native
from ringscribe._base import process
from ringscribe._drop_in import wrappers
from ringscribe._values.numbers import as_item, as_number


class Relay:
    """Stands for one directory. `writer` is the library's."""

    def __init__(self, library: ModuleType, directory: str) -> None:
        self.library: Any = library
        with _replaced(library, "EventFileWriter", lambda *given, **named: _NoFile(directory)):
            self.writer = library.FileWriter(directory)

    def summary(self, serialized: bytes, step: int | None, walltime: float | None) -> None:
        summary = type(self.library.Event().summary).FromString(serialized)
        self.writer.add_summary(summary, step, walltime)

    def event(self, serialized: bytes, step: int | None, walltime: float | None) -> None:
        self.writer.add_event(self.library.Event.FromString(serialized), step, walltime)

    def restart(self, step: int) -> None:
        start = self.library.SessionLog(status=self.library.SessionLog.START)
        self.writer.add_event(self.library.Event(step=step, session_log=start))

    def graph(self, serialized: bytes, profile: bytes | None, walltime: float | None) -> None:
        """`profile` is a serialized `RunMetadata`, for which tensorboardX has no class."""
        messages = importlib.import_module("..graph_pb2", self.library.event_pb2.__name__)
        graph = messages.GraphDef.FromString(serialized)
        if profile is None:
            self.writer.add_onnx_graph(graph, walltime)
        else:
            statistics = types.SimpleNamespace(SerializeToString=lambda: profile)
            self.writer.add_graph((graph, statistics), walltime)


class RelayedCall:
    """Has the methods of the `_native.Call` that it is given, and relays what they record."""

    defers = False
    """The tracker needs the value now."""

    def __init__(self, call: _native.Call, relay: Relay, step: Any, walltime: Any) -> None:
        self._call, self._relay = call, relay
        self._tag, read_step = _native.tag_and_step(call)
        self._when = (None if step is None else read_step), as_time(walltime)

    def scalar(self, value: Any) -> bool:
        number = as_number(value)
        return self._call.scalar(number) and self._tell(simple_value=number)

    def scalar_tensor(self, number: float, double_precision: bool) -> bool:
        form, field = ("DT_DOUBLE", "double_val") if double_precision else ("DT_FLOAT", "float_val")
        return self._call.scalar_tensor(number, double_precision) and self._tell(
            tensor={"dtype": form, "tensor_shape": {}, field: [number]},
            metadata={"plugin_data": {"plugin_name": "scalars"}},
        )

    def with_non_finite(self, count: int) -> "RelayedCall":
        return RelayedCall(self._call.with_non_finite(count), self._relay, *self._when)

    def __getattr__(self, name: str) -> Any:
        return functools.partial(self._record, name)

    def _record(self, method: str, *arguments: Any) -> Any:
        result = getattr(self._call, method)(*arguments)
        if result is True:
            rehearse = functools.partial(getattr(self._call.rehearsal(), method), *arguments)
            self._relay.summary(_native.rehearsed_summary(self._call, rehearse), *self._when)
        return result

    def _tell(self, **content: Any) -> bool:
        event = self._relay.library.Event(summary={"value": [{"tag": self._tag, **content}]})
        self._relay.writer.add_summary(event.summary, *self._when)
        return True


def as_time(walltime: Any) -> float | None:
    return None if walltime is None else as_number(walltime)


def relay_of(owner: object, library: ModuleType, directory: str) -> Relay:
    """The same one until `owner` is closed, because trackers keep their state on the writer."""
    relays, key = _relays.setdefault(owner, {}), (library.FileWriter, directory)
    return relays.get(key) or relays.setdefault(key, Relay(library, directory))


def flush(owner: object) -> None:
    for relay in list(_relays.get(owner, {}).values()):
        relay.writer.flush()


def close(owner: object) -> None:
    for relay in _relays.pop(owner, {}).values():
        relay.writer.close()


def relay_hparams(
    directory: str, settings: Mapping[str, Any], metrics: Mapping[str, float]
) -> None:
    """For a wrapper of `add_hparams` on torch's own `SummaryWriter`, where MLflow listens."""
    library = sys.modules.get(wrappers.TORCH)
    theirs: Any = wrappers.displaced.get(wrappers.TORCH, getattr(library, "SummaryWriter", None))
    if library is None or getattr(theirs, "__module__", None) != wrappers.TORCH:
        return
    if wrappers.is_wrapped(library, theirs, "add_hparams"):
        writer, nowhere = object.__new__(theirs), _NoFile(directory)
        vars(writer).update(log_dir=directory, file_writer=nowhere, all_writers={})
        items = {str(name): as_item(value) for name, value in settings.items()}
        plain = {
            name: item if isinstance(item, int | float | None) else str(item)
            for name, item in items.items()
        }
        with _replaced(library, "SummaryWriter", lambda *given, **named: nowhere):
            writer.add_hparams(plain, dict(metrics))


class _NoFile(contextlib.AbstractContextManager["_NoFile"]):
    """Takes the place of each of a library's writers that would write."""

    def __init__(self, directory: str) -> None:
        self._directory = directory

    @property
    def file_writer(self) -> "_NoFile":
        return self

    def get_logdir(self) -> str:
        return self._directory

    def _ignore(self, *given: Any, **named: Any) -> None:
        pass

    add_event = add_summary = add_scalar = flush = close = reopen = __exit__ = _ignore


@contextlib.contextmanager
def _replaced(library: ModuleType, name: str, stand_in: Callable[..., Any]) -> Iterator[None]:
    """Has the library call `stand_in` in place of one of its classes, on this thread alone."""
    with process.opening:
        real, thread = getattr(library, name), threading.get_ident()

        def make(*given: Any, **named: Any) -> Any:
            return (stand_in if threading.get_ident() == thread else real)(*given, **named)

        setattr(library, name, make)
        try:
            yield
        finally:
            setattr(library, name, real)


_relays: "weakref.WeakKeyDictionary[object, dict[tuple[type, str], Relay]]" = (
    weakref.WeakKeyDictionary()
)
