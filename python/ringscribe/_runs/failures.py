"""Finds out whether a run is being closed because its program has failed, and why."""

import dis
import functools
import sys
import threading
from types import FrameType
from typing import NoReturn

from ringscribe import _native

_kept: list[object] = []


def exception_in_hand() -> object:
    """Stands for the exception that is being handled, without keeping its frames alive."""
    error = sys.exc_info()[1]
    trace = None if error is None else error.__traceback__
    return trace and (id(error), trace.tb_frame.f_code, trace.tb_lasti)


def present_failure(earlier_exception: object) -> bytes | None:
    """Why the code that is closing a run has failed, if it has.

    `earlier_exception` is what `exception_in_hand` gave when the run was opened.
    """
    notice_uncaught_exception()
    error = sys.exc_info()[1]
    if error is None or error.__traceback__ is None or exception_in_hand() == earlier_exception:
        return None
    if isinstance(error, KeyboardInterrupt) or _raises_again(error.__traceback__.tb_frame):
        return _reason(error)
    return None


def failure_at_drop() -> bytes | None:
    """For a run's finalizer. If a handler has just let go of its exception, and only the frames of
    that kept the run, then the function that had the writer never returned.
    """
    dropper = None if sys is None or sys.is_finalizing() else sys._getframe(1).f_back
    if dropper is None:
        return None
    # `except Error as name` ends with POP_EXCEPT, and then stores None under the name.
    code = dropper.f_code.co_code[max(dropper.f_lasti - 4, 0) : dropper.f_lasti + 1 : 2]
    names = [dis.opname[one] for one in code]
    unbinds = names[:2] == ["POP_EXCEPT", "LOAD_CONST"] and names[-1].startswith("STORE_")
    return b"an exception" if unbinds or names[-1:] == ["POP_EXCEPT"] else None


def notice_end_of_worker() -> None:
    """For a finalizer of `multiprocessing`, which runs while its worker's exception passes."""
    if (error := sys.exc_info()[1]) is not None:
        _fail_process(error)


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
    `except` that is sure to raise or exit. Only its next instructions tell those from one that may
    recover.
    """
    instructions = list(dis.get_instructions(handler.f_code))
    index_of = {one.offset: index for index, one in enumerate(instructions)}
    ahead = [sum(one.offset <= handler.f_lasti for one in instructions) - 1]
    seen = set()
    while ahead:
        if (index := ahead.pop()) in seen or index == len(instructions):
            continue
        seen.add(index)
        one = instructions[index]
        if one.opname == "WITH_EXCEPT_START":  # No writer's `with` swallows an exception.
            continue
        if one.opname == "POP_EXCEPT" or one.opname.startswith("RETURN_"):
            return False
        exits = one.opcode in dis.hasname and one.argval in ("exit", "quit")
        if exits or one.opname in ("RERAISE", "RAISE_VARARGS"):
            continue
        if one.opcode in dis.hasjrel or one.opcode in dis.hasjabs:
            ahead.append(index_of[one.argval])
        if not one.opname.startswith(("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_ABSOLUTE")):
            ahead.append(index + 1)
    return True
