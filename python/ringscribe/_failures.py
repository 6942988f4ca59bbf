"""Finds out whether a run is being closed because its program has failed, and why."""

import dis
import functools
import sys
import threading
from types import FrameType
from typing import NoReturn

from ringscribe import _native

_kept: list[object] = []


def present_failure(earlier_exception: int) -> bytes | None:
    """Why the code that is closing a run has failed, if it has.

    `earlier_exception` is the id of one that was being handled when the run was opened.
    """
    notice_uncaught_exception()
    error = sys.exc_info()[1]
    if error is None or id(error) == earlier_exception or error.__traceback__ is None:
        return None
    if isinstance(error, KeyboardInterrupt) or _raises_again(error.__traceback__.tb_frame):
        return _reason(error)
    return None


def notice_uncaught_exception() -> None:
    """Python keeps the exception that ended the main thread. A prompt keeps any that it showed."""
    error = getattr(sys, "last_value", None)
    if error is not None and not hasattr(sys, "ps1") and not threading.main_thread().is_alive():
        _fail_process(error)


def keep_for_exit(run: object) -> bool:
    """For a run's finalizer. If the main program has just ended, keeps the run for the exit."""
    if not _called_by_interpreter():
        return False
    _kept.append(run)
    return True


def _called_by_interpreter() -> bool:
    """Whether the caller's caller is all that the main thread is running, before it shuts down."""
    return (
        sys is not None
        and not sys.is_finalizing()
        and sys._getframe(2).f_back is None
        and threading.get_ident() == threading.main_thread().ident
    )


@functools.cache
def watch_exit() -> None:
    """Learns the status of `sys.exit` in time for the runs that exit handlers close.

    The runtime learns it only later, when Python has shut down.
    """
    leave = sys.exit

    @functools.wraps(leave)
    def watched_exit(status: "str | int | None" = None, /) -> NoReturn:
        try:
            leave(status)
        except SystemExit as error:
            vars(error)["_ringscribe_watch"] = _ExitWatch(error.code)
            raise

    sys.exit = watched_exit


class _ExitWatch:
    """Ends with its SystemExit. If no Python code is running then, nothing has caught that."""

    def __init__(self, status: "str | int | None") -> None:
        self._status = status

    def __del__(self) -> None:
        _on_exit_raised(self._status)


def _on_exit_raised(status: "str | int | None") -> None:
    if _called_by_interpreter():
        _fail_process(SystemExit(status))


def _fail_process(error: BaseException) -> None:
    if (why := _reason(error)) is not None:
        _native.note_process_failure(why)


def _reason(error: BaseException) -> bytes | None:
    if isinstance(error, SystemExit):
        status = error.code if isinstance(error.code, int) else int(error.code is not None)
        return b"exit status %d" % (status % 256) if status % 256 else None
    if isinstance(error, GeneratorExit):  # The generator's caller has had enough.
        return None
    return type(error).__name__.encode(errors="replace")


def _raises_again(handler: FrameType) -> bool:
    """Whether the frame is in a `with` or `finally` that an exception is passing through, or in an
    `except` that goes on to raise. Only its next instructions tell those from one that recovers.
    """
    resume_at = handler.f_lasti
    for instruction in dis.get_instructions(handler.f_code):
        if instruction.offset < resume_at:
            continue
        if instruction.opname == "JUMP_FORWARD":  # Over the handler of an inner `try`.
            resume_at = instruction.argval
        elif instruction.opname in ("RERAISE", "RAISE_VARARGS", "POP_EXCEPT"):
            return instruction.opname != "POP_EXCEPT"
    return False
