"""Serves the program's commands that have URLs. The program has parsed and checked them."""

import os
import signal
import threading
from collections.abc import Callable
from typing import Literal, TypeAlias

from ringscribe import _native
from ringscribe._buckets.copies import Copies
from ringscribe._buckets.uploads import finish_upload, upload_from
from ringscribe._buckets.urls import is_url
from ringscribe._values.texts import as_text

_Use: TypeAlias = Literal["read", "follow", "extend", "upload"]
_Command: TypeAlias = Callable[[list[bytes]], int]

_REFRESH_SECONDS = 2


def serve(use: _Use, given: list[bytes], command: _Command) -> int:
    """Takes a `UrlCommand` of tools/program/program.hpp, and returns the exit status."""
    paths = [os.fsdecode(path) for path in given]
    try:
        if use != "upload":
            return _run_on_copies(use, paths, command)
        if len(paths) == 1:
            finish_upload(paths[0])
        else:
            upload_from(paths[0], paths[1])
    except (OSError, ValueError, ImportError) as error:
        _complain(error)
        return 1
    return 0


def _run_on_copies(use: _Use, paths: list[str], command: _Command) -> int:
    def leave(number: int, _frame: object) -> None:
        copies.remove()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    copies = Copies()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, leave)
    local = [copies.add(path) if is_url(path) else path for path in paths]
    if all(map(os.path.isabs, local)):
        # There each URL is the path of its copy, and so the program prints it as it was given.
        os.chdir(copies.directory)
        local = paths

    # Only the main thread can handle signals, so the command gets another.
    status: list[int] = []
    encoded = [os.fsencode(path) for path in local]
    thread = threading.Thread(target=lambda: status.append(command(encoded)), daemon=True)
    thread.start()
    failing = False
    while thread.is_alive():
        thread.join(_REFRESH_SECONDS)
        try:
            if use == "follow" and thread.is_alive():
                copies.refresh()
            failing = False
        except OSError as error:
            if not failing:
                _complain(error)
            failing = True
    if use == "extend":
        copies.send_new_files()
    return status[0]


def _complain(problem: Exception) -> None:
    text = str(getattr(problem, "strerror", None) or problem)
    _native.print_diagnostic(as_text(text.removeprefix("ringscribe: ")))
