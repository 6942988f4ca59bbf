"""Runs a writer's handlers on the threads that call the writer."""

import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ringscribe._base.callbacks import Callback


class Shed(NamedTuple):
    """Something that a disk budget has removed."""

    what: str
    """What was removed: "media" from the archive at `path`, the whole "archive" at `path`, or
    points from the "previews" in the directory at `path`."""
    path: Path
    size: int


def _shed(text: bytes, _number: int) -> Shed:
    what, size, path = os.fsdecode(text).split(" ", 2)
    return Shed(what, Path(path), int(size))


# For each handler, the function that turns a notice's text and error number into its argument.
ARGUMENTS: dict[str, Callable[[bytes, int], object]] = {
    "on_error": lambda text, number: OSError(number, text.decode(errors="replace")),
    "on_warning": lambda text, _: text.decode(errors="replace"),
    "on_sealed": lambda text, _: Path(os.fsdecode(text)),
    "on_shed": _shed,
}


def callback_for(name: str, handler: Callable[[Any], object]) -> Callback:
    """The runtime calls the result for each notice that it has queued."""
    if not callable(handler):
        raise TypeError(f"ringscribe: the option {name} must be callable, not {handler!r}")

    def deliver(text: bytes, number: int) -> None:
        try:
            handler(ARGUMENTS[name](text, number))
        except Exception:  # Raising it would fail an unrelated recording call.
            print(f"ringscribe: {name} raised an exception", file=sys.stderr)
            traceback.print_exc()

    return Callback(deliver)
