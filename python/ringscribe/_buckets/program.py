"""Runs the program, which knows only local paths, on a command line that has URLs."""

import os
import signal
import sys
import threading
from collections.abc import Callable

from ringscribe import _bucket
from ringscribe._bucket_copy import Copies

_Program = Callable[[list[str]], int]

_FOLLOWING = ("tail", "watch")
_TAKE_A_NAME = ("--run", "--tag", "--group-by")
_TAKE_AN_OUTPUT = ("-o", "--output", "--media")
_REFRESH_SECONDS = 2


class _BadUsageError(Exception):
    pass


def run(arguments: list[str], program: _Program) -> int:
    """Returns the exit status."""
    arguments = _with_outputs_apart(arguments)
    urls = []
    for index in range(1, len(arguments)):
        if arguments[index - 1] not in _TAKE_A_NAME:
            arguments[index] = _bucket.without_file_scheme(arguments[index])
            urls += [index] if _bucket.is_url(arguments[index]) else []
    if not urls or {"-h", "--help"} & {*arguments}:
        return program(arguments)
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)  # A server may close its connection.
    try:
        if arguments[0] == "upload":
            return _upload(arguments[1:])
        if arguments[0] == "compact":
            raise _BadUsageError("compact takes no URL, because it replaces files")
        if any(arguments[index - 1] in _TAKE_AN_OUTPUT for index in urls):
            raise _BadUsageError("the output must be a local path")
        return _read(arguments, urls, program)
    except _BadUsageError as error:
        _complain(f"{error}; see ringscribe --help")
        return 2
    except (OSError, ValueError, ImportError) as error:
        _complain(error)
        return 1


def _upload(arguments: list[str]) -> int:
    match [_bucket.is_url(one) for one in arguments]:
        case [True]:
            _bucket.finish_upload(arguments[0])
        case [False, True]:
            _bucket.upload_from(arguments[0], arguments[1])
        case _:
            raise _BadUsageError("upload takes a URL, or a spool and then a URL")
    return 0


def _read(arguments: list[str], urls: list[int], program: _Program) -> int:
    def leave(number: int, _frame: object) -> None:
        copies.remove()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    copies = Copies()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, leave)
    paths = {index: copies.add(arguments[index]) for index in urls}
    outputs = [i for i in range(1, len(arguments)) if arguments[i - 1] in _TAKE_AN_OUTPUT]
    others = [one for i, one in enumerate(arguments) if i not in (0, *urls, *outputs)]
    if not any(not os.path.isabs(one) and os.path.lexists(one) for one in others):
        # There each URL is the path of its copy, and so the program prints it as it was given.
        paths = {index: os.path.abspath(arguments[index]) for index in outputs}
        os.chdir(copies.directory)
    local = [paths.get(index, one) for index, one in enumerate(arguments)]

    # Only the main thread can handle signals, so the program gets another.
    status: list[int] = []
    thread = threading.Thread(target=lambda: status.append(program(local)), daemon=True)
    thread.start()
    failing = False
    while thread.is_alive():
        thread.join(_REFRESH_SECONDS)
        try:
            if arguments[0] in _FOLLOWING and thread.is_alive():
                copies.refresh()
            failing = False
        except OSError as error:
            if not failing:
                _complain(error)
            failing = True
    if arguments[0] == "combine":
        copies.send_new_files()
    return status[0]


def _with_outputs_apart(arguments: list[str]) -> list[str]:
    """Makes two arguments of `--output=DIR` and of `-oDIR`."""
    apart: list[str] = []
    for one in arguments:
        name, _, value = ("-o", "", one[2:]) if one.startswith("-o") else one.partition("=")
        is_value = bool(apart) and apart[-1] in _TAKE_A_NAME + _TAKE_AN_OUTPUT
        apart += [name, value] if value and name in _TAKE_AN_OUTPUT and not is_value else [one]
    return apart


def _complain(problem: object) -> None:
    text = str(getattr(problem, "strerror", None) or problem).removeprefix("ringscribe: ")
    safe = "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)
    print(f"ringscribe: {safe}", file=sys.stderr)
