"""Tells experiment trackers where a run is, as opening it with TensorBoard's writer would.

A tracker such as wandb puts a subclass in the place of TensorBoard's `EventFileWriter`. Its
constructor notes the directory, and the tracker then follows the event files there.
"""

import os
import sys
from typing import Any

_MODULE = "tensorboard.summary.writer.event_file_writer"
_announced: set[tuple[type, object, str]] = set()


def announce(directory: str) -> None:
    """Runs the constructors of such subclasses, and not TensorBoard's own, which makes a file."""
    hooked: Any = getattr(sys.modules.get(_MODULE), "EventFileWriter", None)
    if not isinstance(hooked, type) or hooked.__module__ == _MODULE:
        return
    # wandb would read a directory once more for each announcement to one of its runs.
    tracked = getattr(getattr(sys.modules.get("wandb"), "run", None), "id", None)
    if (key := (hooked, tracked, os.path.abspath(directory))) in _announced:
        return
    _announced.add(key)
    for original in hooked.__mro__:
        if original.__module__ == _MODULE:
            idle = type("Idle", (original,), {"__init__": lambda *given, **named: None})
            type("Announcement", (hooked, idle), {})(directory)
            return
