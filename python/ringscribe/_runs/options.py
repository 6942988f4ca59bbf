"""The keywords that every kind of writer takes. Their defaults live in the runtime."""

import contextlib
import functools
import os
import pickle
import threading
import types
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict

from ringscribe import _native
from ringscribe._buckets.bucket import Bucket
from ringscribe._buckets.options import StorageOptions
from ringscribe._native import Runtime
from ringscribe._runs import handlers
from ringscribe._runs.handlers import Shed
from ringscribe._runs.rules import Condition, check_picklable


class ThreadOptions(TypedDict, total=False):
    """Where the threads of a `Runtime` run. By default that is where the process began."""

    cpus: Iterable[int] | None
    nice: int | None
    on_start: Callable[[], object] | None
    """Is called first on each thread, but not in other processes."""


class WriterOptions(TypedDict, total=False):
    """The members of the C++ `WriterOptions`, with times in seconds, and the runtime to use."""

    runtime: Runtime | None
    overflow: Literal["block", "drop"]
    clock: Literal["precise", "coarse"]
    flush_interval: float
    rotate_bytes: int
    rotate_interval: float
    compression: Literal["none", "gzip"] | None
    record_if: Condition
    on_error: Callable[[OSError], object] | None
    on_warning: Callable[[str], object] | None
    on_sealed: Callable[[Path], object] | None
    on_shed: Callable[[Shed], object] | None
    exact_scalars: bool
    merge_wait: float
    merge_bytes: int
    pack_scalars: bool
    ranks: Literal["ignore", "sub_runs", "first_only"]
    file_suffix: str
    keep_file_open: bool
    retry_bytes: int
    viewer_grace: float
    disk_budget: int
    combine: bool | None
    """True adds named sub-runs to the ranks and children that join the run. False keeps all out."""
    sub_run: str | None
    """Writes to the sub-run of this name, as a worker of the run, and never to the run itself."""
    defer: bool
    """Has the values of JAX arrays and CUDA tensors fetched later, so that a call does not wait."""
    # The rest matter only if the directory is a URL.
    storage_options: Mapping[str, Any] | None
    """Goes to fsspec. Its credentials are pickled only for a child process."""
    spool: str | os.PathLike[str] | None
    """The local directory under which files wait for their upload."""
    spool_bytes: int
    tail_bytes: int
    upload_interval: float
    upload_patience: float


class _RuntimeRecipe(NamedTuple):
    """Stands for a pickled writer's runtime, whose threads start only if the writer is used."""

    keywords: tuple[tuple[str, Any], ...]


class Options(dict[str, Any]):
    """The keywords that were given. Pickling leaves out the handlers that it cannot take."""

    def __init__(self, *given: Any, **more: Any) -> None:
        super().__init__(*given, **more)
        if self.get("storage_options") is not None:
            self["storage_options"] = StorageOptions.of(self["storage_options"])

    def without(self, *names: str) -> dict[str, Any]:
        return {name: value for name, value in self.items() if name not in names}

    def going_to(self, bucket: Bucket | None) -> "Options":
        """For a run in a spool, if there is a bucket. That replaces the keywords that chose it."""
        rest = Options(self.without("storage_options", "spool"))
        return rest if bucket is None else Options(rest, bucket=bucket)

    def runtime(self) -> Runtime | None:
        given = self.get("runtime")
        if isinstance(given, _RuntimeRecipe):
            return _start_runtime(given)
        if not isinstance(given, Runtime | None):
            raise TypeError(f"ringscribe: the option runtime must be a Runtime, not {given!r}")
        return given

    def __reduce__(self) -> tuple[Any, ...]:
        check_picklable(self.get("record_if"))
        given = self.without(*handlers.ARGUMENTS)
        if isinstance(runtime := given.get("runtime"), Runtime):
            given["runtime"] = _RuntimeRecipe(tuple(_native.keywords_of(runtime).items()))
        functions = {}
        for name in handlers.ARGUMENTS:
            if (handler := self.get(name)) is not None and (pickled := _try_to_pickle(handler)):
                if isinstance(handler, types.FunctionType):
                    functions[name] = pickled
                else:
                    given[name] = handler  # It may share objects with the rest of the pickle.
        return _unpickle_options, (given, functions)

    def __deepcopy__(self, memo: object) -> "Options":
        return self


_trying = threading.local()


def _try_to_pickle(handler: object) -> bytes | None:
    if getattr(_trying, "now", False):  # A handler refers to its own writer.
        return None
    _trying.now = True
    try:
        return pickle.dumps(handler)
    except Exception:
        return None
    finally:
        _trying.now = False


def _unpickle_options(given: dict[str, Any], functions: dict[str, bytes]) -> Options:
    options = Options(given)
    for name, pickled in functions.items():
        # A spawned process lacks what the main script defines under `if __name__ == "__main__"`.
        with contextlib.suppress(AttributeError, ImportError):
            options[name] = pickle.loads(pickled)
    return options


@functools.cache
def _start_runtime(recipe: _RuntimeRecipe) -> Runtime:
    keywords = dict(recipe.keywords)
    threads = ThreadOptions(cpus=keywords.pop("cpus", None), nice=keywords.pop("nice", None))
    try:
        return Runtime(**keywords, threads=threads)
    except OSError as error:  # This may be another machine, with other CPUs.
        warnings.warn(f"{error.strerror}, so they run anywhere", RuntimeWarning, stacklevel=2)
        return Runtime(**keywords)
