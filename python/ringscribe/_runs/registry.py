"""Gives the handles of one directory one run.

With torch and TensorFlow, a program may open a directory many times and still get one run. A
directory can have only one live file, so here those handles share a `Run`, which closes when the
last of them lets go.
"""

import contextlib
import errno
import os
import threading
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from ringscribe import _native, _process, _ranks
from ringscribe._bucket_jobs import JobEnd
from ringscribe._options import Options
from ringscribe._run import Life, Run, has_events

_Key: TypeAlias = tuple[bytes, int]
"""The real path of the wanted directory, and a number for each set of options that wants it."""


class _Entry(NamedTuple):
    run: "weakref.ref[Run]"
    natives: list[_native.Writer]
    job_end: JobEnd


# An entry stays until its run's files are closed.
_entries: dict[_Key, _Entry] = {}
os.register_at_fork(after_in_child=_entries.clear)
# Python ignores exceptions in a finalizer, even Ctrl-C. Inside `raising_from_close`, the finalizer
# stores the exception here.
_finalizing = threading.local()


def shared_run(directory: str, options: Options, life: Life | None) -> Run:
    """The run that this process has open in the place that the options choose, or a new one."""
    given = os.fsencode(directory)
    place = {name: options.get(name) for name in ("ranks", "sub_run")}
    _ranks.refresh()
    wanted = _native.wanted_directory(given, place)
    if wanted is None or not given:
        return Run(given, options).open()
    path, number, made = os.path.realpath(wanted), 0, None
    with _process.opening:
        while True:
            key = path, number
            if (entry := _entries.get(key)) is None:
                made = Run(given, options, life=life)
                entry = _Entry(weakref.ref(made), made.natives, made.job_end)
                weakref.finalize(made, _finalize, key, entry).atexit = False
                entry = _entries.setdefault(key, entry)
            run = entry.run()
            if run is None or run.native.closed():
                _close(key, entry)  # Waits for whoever is closing it to free the directory.
                _native.remove_if_same(_entries, key, entry)
            elif run.native.enabled() and not has_events(run.native.directory()):
                # Someone has cleared the directory, as is done between runs in a notebook.
                _native.remove_if_same(_entries, key, entry)
            elif run is not made and not _suits(run.options, options):
                number += 1
            else:
                try:
                    return run.open()
                except Exception:
                    if not run.native.enabled():
                        _native.remove_if_same(_entries, key, entry)
                    raise


@contextlib.contextmanager
def raising_from_close() -> Iterator[None]:
    """Raises what went wrong, or a Ctrl-C, while a run closed because the block let go of it."""
    raised: list[BaseException] = []
    outer, _finalizing.raised = getattr(_finalizing, "raised", None), raised
    try:
        yield
    finally:
        _finalizing.raised = outer
    if raised:
        raise raised[0]


def _finalize(key: _Key, entry: _Entry) -> None:
    if threading.current_thread().name.startswith("fsspec"):
        # The collector may run on any thread, and the last upload needs this one.
        threading.Thread(
            target=_close, args=(key, entry), name="ringscribe-close", daemon=False
        ).start()
        return
    raised = getattr(_finalizing, "raised", None)
    try:
        errors = _close(key, entry)
    except (KeyboardInterrupt, SystemExit) as interrupt:
        if raised is None:
            raise
        raised.insert(0, interrupt)
    else:
        if raised is not None:
            raised.extend(reversed(errors))  # That of the run itself covers its sub-runs too.


def _close(key: _Key, entry: _Entry) -> list[OSError]:
    """Returns the errors, which the error handler or stderr has reported too."""
    errors = []
    for native in entry.natives[::-1]:
        try:
            native.close(None)
        except OSError as error:
            errors.append(error.with_traceback(None))
    # On a thread that must not wait, the close has only begun. The next to open waits for it.
    if all(error.errno != errno.EDEADLK for error in errors):
        _native.remove_if_same(_entries, key, entry)
    if not errors:
        entry.job_end()
    return errors


def _suits(opened: Options, wanted: Options) -> bool:
    """Whether a handle can use a run that is open in its place. Flush intervals may differ."""
    combines = wanted.get("combine") in (None, opened.get("combine"))
    return combines and _layout(opened) == _layout(wanted)


def _layout(options: Options) -> dict[str, Any]:
    layout = options.without("ranks", "sub_run", "combine", "flush_interval")
    if layout.get("file_suffix") == ".v2":  # TensorFlow's default, where torch has none.
        layout["file_suffix"] = ""
    return layout
