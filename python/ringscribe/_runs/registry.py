"""The runs of this process, by directory.

With torch and TensorFlow, a program may open a directory many times and still get one run. A
directory can have only one live file, so here those handles share a `Run`, which closes when the
last of them lets go. So do the copies that a child process is given. A `Writer` shares its run only
with its own copies.
"""

import contextlib
import errno
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from ringscribe import _native
from ringscribe._base import process
from ringscribe._base.errors import errors_of
from ringscribe._buckets.jobs import JobEnd
from ringscribe._runs import ranks
from ringscribe._runs.options import Options
from ringscribe._runs.run import Child, Life, Run


class _Entry:
    """One run under one directory. That of a shared run stays until the files are closed."""

    def __init__(self, directory: bytes, run: Run, is_shared: bool) -> None:
        self.directory, self.run = directory, weakref.ref(run)
        self.is_shared = is_shared
        """Whether handles that want the directory may join the run, wherever it was put."""
        self.is_latest = False
        """Whether it is the last run that had the directory, here or before a fork."""
        self.kept = None if run.child is None else run
        """A pool unpickles its arguments for every task, so a child stays open until it exits."""
        self.natives, self.job_end = (run.natives, run.job_end) if is_shared else ([], JobEnd())
        """All that it takes to close a shared run when that has gone."""


_entries: dict[bytes, list[_Entry]] = {}
# Python ignores exceptions in a finalizer, even Ctrl-C. Inside `raising_from_close`, the finalizer
# stores the exception here.
_finalizing = threading.local()


def own_run(directory: bytes, options: Options) -> Run:
    """A new run, which no other handle joins."""
    return note_latest(Run(directory, options).open())


def shared_run(directory: str, options: Options, life: Life | None) -> Run:
    """The run that this process has open in the place that the options choose, or a new one."""
    given = os.fsencode(directory)
    place = {name: options.get(name) for name in ("ranks", "sub_run")}
    ranks.refresh()
    wanted = _native.wanted_directory(given, place)
    if wanted is None or not given:
        return own_run(given, options)
    run = _join_or_open(
        os.path.realpath(wanted),
        make=lambda: Run(given, options, life=life),
        suits=lambda run: run.child is None and _suits(run.options, options),
        is_stale=_is_cleared,
    )
    return note_latest(run)


def child_run(directory: bytes, options: Options, child: Child) -> Run:
    """This process's sub-run of the run in `directory`, for the workers of one name."""

    def is_outdated(run: Run) -> bool:
        """A pool may outlive a run, and be given the next one in the same directory."""
        if outdated := run.child is not None and run.child.opened < child.opened:
            run._finish_quietly(close=True)
        return outdated

    return _join_or_open(
        _native.directory_of_child(directory, child.name),
        make=lambda: Run(directory, options, child),
        suits=lambda run: run.child is not None,
        is_stale=is_outdated,
    )


def has_child(directory: bytes, name: str) -> bool:
    return any(entry.kept for entry in _under(_native.directory_of_child(directory, name)))


def latest_run(directory: bytes) -> Run | None:
    """The last that this process, or one that it was forked from, had there. It may be closed."""
    return next((entry.run() for entry in _under(directory) if entry.is_latest), None)


def note_latest(run: Run) -> Run:
    """Makes it the `latest_run` of the directory that it has now."""
    if run.native.enabled():
        directory = run.native.first_directory()
        while not (own := [entry for entry in _under(directory) if entry.run() is run]):
            _add(directory, run, is_shared=False)
        own[0].is_latest = True
        for entry in _under(directory):
            entry.is_latest = entry is own[0]
    return run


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


def _join_or_open(
    wanted: bytes,
    make: Callable[[], Run],
    suits: Callable[[Run], bool],
    is_stale: Callable[[Run], bool],
) -> Run:
    """A new run is listed first and opened afterwards, by whoever finds it, as `opening` says."""
    made = None
    with process.opening:
        while True:
            for entry in _under(wanted):
                if not entry.is_shared:
                    continue
                if (run := entry.run()) is None or run.native.closed():
                    _close(entry)  # Waits for whoever is closing it to free the directory.
                    _stop_sharing(entry)
                elif run is not made and is_stale(run):
                    _stop_sharing(entry)
                elif run is made or suits(run):
                    return _open(entry, run)
            _add(wanted, made := make(), is_shared=True)


def _open(entry: _Entry, run: Run) -> Run:
    try:
        return run.open()
    except Exception:
        if not run.native.enabled():
            _stop_sharing(entry)
        raise


def _under(directory: bytes) -> list[_Entry]:
    """A copy, since a finalizer may take an entry out at any moment."""
    return _entries.get(directory, [])[:]


def _add(directory: bytes, run: Run, is_shared: bool) -> None:
    """A finalizer may drop the list at this moment, so the caller must look for the entry again."""
    entry = _Entry(directory, run, is_shared)
    weakref.finalize(run, _finalize, entry).atexit = False
    _entries.setdefault(directory, []).append(entry)


def _stop_sharing(entry: _Entry) -> None:
    """The entry of a run that lives stays, because its copies may still ask for it."""
    entry.is_shared, entry.kept = False, None
    if entry.run() is None:
        _native.unlist(_entries, entry.directory, entry)


def _leave_to_parent() -> None:
    for entries in list(_entries.values()):
        for entry in entries[:]:
            _stop_sharing(entry)


os.register_at_fork(after_in_child=_leave_to_parent)


def _finalize(entry: _Entry) -> None:
    if entry.natives and threading.current_thread().name.startswith("fsspec"):
        # The collector may run on any thread, and the last upload needs this one.
        threading.Thread(
            target=_close, args=(entry,), name="ringscribe-close", daemon=False
        ).start()
        return
    raised = getattr(_finalizing, "raised", None)
    try:
        errors = _close(entry)
    except (KeyboardInterrupt, SystemExit) as interrupt:
        if raised is None:
            raise
        raised.insert(0, interrupt)
    else:
        if raised is not None:
            raised.extend(reversed(errors))  # That of the run itself covers its sub-runs too.


def _close(entry: _Entry) -> list[OSError]:
    """Returns the errors, which the error handler or stderr has reported too."""
    errors = errors_of(lambda native: native.close(None), entry.natives[::-1])
    # On a thread that must not wait, the close has only begun. The next to open waits for it.
    if not entry.is_shared or all(error.errno != errno.EDEADLK for error in errors):
        _stop_sharing(entry)
    if not errors:
        entry.job_end()
    return errors


def _is_cleared(run: Run) -> bool:
    """Whether someone has emptied its directory, as is done between runs in a notebook."""
    if not run.native.enabled():
        return False
    try:
        return not any(map(_native.is_event_file_name, os.listdir(run.native.directory())))
    except OSError:
        return True


def _suits(opened: Options, wanted: Options) -> bool:
    """Whether a handle can use a run that is open in its place. Flush intervals may differ."""
    combines = wanted.get("combine") in (None, opened.get("combine"))
    return combines and _layout(opened) == _layout(wanted)


def _layout(options: Options) -> dict[str, Any]:
    layout = options.without("ranks", "sub_run", "combine", "flush_interval", "dialect")
    if layout.get("file_suffix") == ".v2":  # TensorFlow's default, where torch has none.
        layout["file_suffix"] = ""
    return layout
