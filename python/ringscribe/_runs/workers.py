"""Saves what a `multiprocessing` worker has recorded when it ends by itself.

A forked worker leaves by `os._exit`, which runs no exit handler.
"""

import multiprocessing
import threading
from multiprocessing import util

from ringscribe import _native
from ringscribe._runs import failures
from ringscribe._runs.run import finish_while_python_runs

# Finalizers run from the highest priority down, and the program's own may still record.
_LAST = -(2**31)


def watch() -> None:
    """Arranges a last flush in this process if it is a worker, and in any worker that it forks."""
    util.register_after_fork(_native, _on_worker_started)
    # A spawned worker does not know its parent yet while it imports the main script.
    starting = getattr(multiprocessing.current_process(), "_inheriting", False)
    if starting or multiprocessing.parent_process() is not None:
        _on_worker_started()


def _on_worker_started(_module: object = None) -> None:
    util.Finalize(None, _close_after_threads, exitpriority=_LAST)


def _close_after_threads() -> None:
    failures.notice_end_of_worker()
    # A worker joins its threads only after its finalizers have run, and they may still record.
    _native.flush_all_writers()
    if _running_threads():
        threading.Thread(target=_flush_when_alone, name="ringscribe-exit").start()
    elif not _exits_normally():
        _native.close_all_writers()


def _flush_when_alone() -> None:
    _native.begin_helper_thread("ringscribe-end")
    while running := _running_threads():
        running[0].join()
    _native.flush_all_writers()
    if not _exits_normally():
        finish_while_python_runs()


def _exits_normally() -> bool:
    return multiprocessing.get_start_method(allow_none=True) == "spawn"


def _running_threads() -> list[threading.Thread]:
    ours = (threading.current_thread(), threading.main_thread())
    return [t for t in threading.enumerate() if not t.daemon and t.is_alive() and t not in ours]
