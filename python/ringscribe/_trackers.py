"""Tells experiment trackers where a run is, as opening it with TensorBoard's writer would.

A tracker such as wandb puts a subclass in the place of TensorBoard's `EventFileWriter`. Its
constructor notes the directory, and the tracker then follows the event files there.
"""

import sys
from typing import Any

_MODULE = "tensorboard.summary.writer.event_file_writer"


def announce(directory: str) -> None:
    """Runs the constructors of such subclasses, and not TensorBoard's own, which makes a file."""
    hooked: Any = getattr(sys.modules.get(_MODULE), "EventFileWriter", None)
    if not isinstance(hooked, type) or hooked.__module__ == _MODULE:
        return
    for original in hooked.__mro__:
        if original.__module__ == _MODULE:
            idle = type("Idle", (original,), {"__init__": lambda *given, **named: None})
            type("Announcement", (hooked, idle), {})(directory)
            return
